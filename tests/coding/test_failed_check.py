"""A failed check is never shown as a success."""

from a2a_tui.mcp.tool_output import task_view
from a2a_tui.queries.batches import read_batch
from a2a_tui.queries.wait import follow
from tests.tui.driving import console

CHECK = "sh -c '! grep -H ^BAD \"$@\"' sh {files}"


async def test_every_view_says_so_and_what_comes_after_is_checked_on_those_files(project):
    dev = project.dev
    project.add_agent(check=CHECK)
    dev.send("echo BAD > x", "coder", task_id="bad", batch="graph")
    dev.send("echo fine > y", "coder", task_id="next", batch="graph", after=["bad"])
    dev.send("echo BAD > z", "coder", task_id="lone", batch="flat")
    assert "finished bad: check failed; `a2a-tui code fix bad`" in dev.cli("work", "--drain").stderr
    assert project.outcome("next")["check"]["files"] == ["x", "y"]
    for command in ("tree", "list", "show bad", "wait bad"):
        said = dev.cli(*command.split()).stdout
        assert "check failed" in said and "completed" not in said, command
    waited = dev.cli("wait", "--batch", "graph")
    assert "0/2 completed · 2 check failed" in waited.stderr and "completed" not in waited.stdout
    assert {(row["state"], row["check_failed"]) for row in dev.json("list")} == {
        ("completed", True)
    }
    assert task_view(follow(dev.bus, "bad"))["check_failed"] is True

    async with console(dev.bus, (160, 45)) as me:
        await me.sees_on_one_line("flat", "0/1", "1 check failed")
        await me.sees_on_one_line("graph", "0/2", "2 check failed")
        for key, sign in (("G", "x, check failed)"), ("enter", "▾"), ("G", "after  ✗")):
            await me.press(key)
            await me.sees(sign)
            assert "✓" not in me.screen()
        await me.press("a")
        await me.sees("coder", "Pause")
        assert "✓" not in me.screen()

    dev.send("echo good > x", "coder", task_id="mend", after=["next"])
    assert dev.drain() and project.outcome("mend")["check"]["passed"]

    in_vain = dev.cli("iterate", "lone", "true").stdout.strip()
    assert dev.drain() and read_batch(dev.bus, "flat").progress == "0/1 completed · 1 check failed"
    dev.cli("iterate", in_vain, "echo good > z")
    assert dev.drain() and read_batch(dev.bus, "flat").progress == "1/1 completed"
    assert "check failed" in dev.cli("wait", "lone").stdout
    async with console(dev.bus, (160, 45)) as me:
        await me.sees_on_one_line("flat", "1/1")
