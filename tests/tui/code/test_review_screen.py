import pytest

from a2a_tui.admin.review import add_comment
from a2a_tui.errors import InputError
from a2a_tui.local.review_comments import ReviewComments
from tests.coding.project import Project
from tests.tui.driving import console

EDITS = """if [ -z "$A2A_CONTEXT_DIR" ]
then sed -i 's/^line 2$/second/' a.txt; echo new > z.txt; else echo revised >> b.txt; fi"""


async def test_comments_outlive_the_console_go_back_and_the_line_is_merged(world):
    project = Project(world.root / "code", world.init_local("dev"))
    project.add_agent(script=EDITS, check="true")
    project.run("Name the lines")
    bus = project.dev.bus
    async with console(bus, (80, 24)) as me:
        await me.sees("Press d to review")
        await me.press("d")
        await me.sees("Name the lines · coder", "✓ check passed · merges cleanly · 2 files +2 −1")
        await me.press("c")
        await me.sees("a.txt, removed line 2")
        await me.press("escape", "I")
        await me.sees("nothing to steer")
        await me.press("g", "n", "v", "j", "c", *"Why", "enter")
        await me.sees("▌ line 2: Why")
        await me.press("k", "c", *"Gone", "escape", "c", "enter")
        await me.sees("▌ removed line 2: Gone", "2 comments")
    async with console(bus, (160, 45)) as me:
        await me.press("B")
        await me.sees("1 here")
        await me.press("enter")
        await me.sees_on_one_line("2 - line 2", "2 + second")
        await me.press("C", "x")
        await me.sees("Delete this comment?")
        await me.press("enter")
        await me.no_longer_sees("Gone")
        await me.press("C", "enter", "question_mark", "enter")
        await me.sees("▌ line 2: Why?")
        await me.press("F")
        await me.sees("Sent back, with 1 review comment.", "2 here", "0 running")
        assert not ReviewComments(bus.clone.state).on(["t"])
        await me.press("G", "d")
        await me.sees("Name the lines", "3 files", "merges cleanly")
        await me.press("tab", "G")
        await me.sees("3 of 3")
        await me.press("w")
        await me.sees("this step alone", "1 file +1", "21 + revised")
        await me.press("m")
        await me.sees("goes into main", "Name the lines → Address 1 review comment")
        await me.press("enter")
        await me.sees("Branches · ")
        await me.until((project.root / "z.txt").exists)
        await me.sees_on_one_line("Address 1", "merged")
        await me.press("m")
        await me.sees("It is already merged into main.")


async def test_a_partner_reviews_and_comments_from_the_patch_alone(world, ann, bob):
    project = Project(world.root / "code", ann)
    project.add_agent(script=EDITS)
    project.run("Name the lines")
    bob.sync()
    with pytest.raises(InputError, match="does not show line 15 of"):
        add_comment(bob.bus, "t", "a.txt:15", "Far")
    add_comment(bob.bus, "t", "a.txt:2", "[b]Why[/b]")
    async with console(bob.bus, (80, 24), read_only=True) as me:
        await me.sees("Press d to review")
        await me.press("d")
        await me.sees("patch only · 2 files +2 −1", "2 + second", "▌ line 2: [b]Why[/b]")
        await me.press("F")
        await me.sees("read-only, so that key")
    child = bob.cli("code", "fix", "t").stdout.strip()
    assert "+second\n\n[b]Why" in bob.show(child).request["params"]["raw_prompt"]
