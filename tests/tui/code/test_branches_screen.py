import pytest

from a2a_tui.admin import code_review
from a2a_tui.coding.branch_ledger import Ledger
from a2a_tui.coding.git_checkout import GitCheckout
from tests.coding.project import Project
from tests.tui.driving import console


@pytest.fixture
def project(world):
    return Project(world.root / "code", world.init_local("dev"))


async def test_a_failed_check_is_seen_and_sent_back_from_the_board(project):
    script = 'if [ -z "$A2A_CONTEXT_DIR" ]; then echo BAD > x; else echo good > x; fi'
    project.add_agent(script=script, check="sh -c '! grep -H ^BAD \"$@\"' sh {files}")
    project.run("Write x")
    async with console(project.dev.bus, (140, 50)) as me:
        await me.sees("Branch  a2a/t", "x:BAD", "A x  +1", "Press F")
        await me.sees_on_one_line("Write x", "check failed")
        await me.press("F")
        await me.sees("The check passed", "M x  +1 −1")
        await me.press("B")
        await me.sees("└ Make the check pass", "It continues t.")
        await me.press("g")
        await me.sees("merging that merges both", "x:BAD")
        assert "Press F" not in me.screen()
        await me.press("m")
        await me.sees("Its check failed.", "is not part of this merge")


async def test_what_the_agent_said_is_shown_as_prose(project):
    project.add_agent(script="echo 1 > x; printf 'I **wrote** x.\\n\\nNothing else.'")
    project.run("Write x")
    async with console(project.dev.bus, (140, 50)) as me:
        await me.sees("I wrote x.", "Nothing else.", "Branch  a2a/t")
        assert '"text"' not in me.screen()


async def test_a_shell_a_merge_a_clean_up_and_a_discard(project, tmp_path, monkeypatch):
    (shell := tmp_path / "shell").write_text("#!/bin/sh\necho mine > by-hand\n")
    shell.chmod(0o700)
    monkeypatch.setenv("SHELL", str(shell))
    project.add_agent()
    project.run("echo one > x", "one")
    project.run("echo two > y", "two")
    async with console(project.dev.bus, (80, 24)) as me:
        await me.sees("echo two")
        await me.press("B")
        await me.sees("2 here")
        await me.press("g")
        await me.sees("A x  +1", "Clean", "Back")
        await me.press("m")
        await me.sees("a2a/one goes into main")
        assert not (project.root / "x").exists()
        await me.press("enter")
        await me.sees("a2a/one is merged into main")
        assert (project.root / "x").read_text() == "one\n"
        await me.press("j", "t")
        await me.sees("Your work is on a2a/two")
        await me.press("C")
        await me.sees("Goes (1)", "Spared, as its commits are neither")
        await me.press("enter")
        await me.sees("1 here")
        await me.press("x")
        await me.sees("Discard this branch?")
        await me.press("enter")
        await me.sees("No branches here")
    assert project.git("show", "refs/a2a/tasks/two:by-hand") == "mine"


async def test_a_task_is_steered_and_then_taken_over_from_the_board(project, tmp_path, monkeypatch):
    (shell := tmp_path / "shell").write_text("#!/bin/sh\necho mine > by-hand\n")
    shell.chmod(0o700)
    monkeypatch.setenv("SHELL", str(shell))
    project.add_agent(check="true")
    project.send(f"echo 1 > x; touch {tmp_path}/started; sleep 600", "t")
    async with console(project.dev.bus) as me:
        await me.until((tmp_path / "started").exists)
        await me.sees("● echo 1")
        await me.press("2", "I")
        await me.sees("Steer", "goes on from its edits")
        await me.paste("touch y")
        await me.press("enter")
        await me.sees("Changed 2 files", "steered")
        await me.press("O")
        await me.sees("Your work is on", "changed by hand since")
        assert "✓ passed" not in me.screen()
        await me.press("B")
        await me.sees("2 here")
        await me.sees("└ echo 1", "It goes on from t, which was steered.")
        await me.press("g")
        await me.sees("It stopped: ", "It goes on as ")
        await me.sees_on_one_line("echo 1", " t ", "steered")


async def test_running_tasks_that_would_conflict_are_shown_live(project, tmp_path):
    project.add_agent(jobs=2)
    wait = f"until [ -e {tmp_path}/%s ]; do sleep 0.1; done"
    project.send(f"echo one > a.txt; {wait % 'more'}; echo later > z; {wait % 'end'}", "one")
    project.send(f"echo two > a.txt; {wait % 'end'}", "two")
    async with console(project.dev.bus, (100, 60)) as me:
        await me.sees("would conflict in a.txt (B)")
        await me.press("B")
        await me.sees("2 running", "Conflicts with")
        me.app.screen.query_one("#branches").select("a2a/one")
        (tmp_path / "more").touch()
        await me.sees("A z  +1")
        (tmp_path / "end").touch()
        await me.sees("0 running")
        await me.press("escape")
        await me.no_longer_sees("would conflict")


async def test_a_task_that_starts_under_the_view_appears_while_it_runs(project, tmp_path):
    project.add_agent()
    async with console(project.dev.bus, (80, 24)) as me:
        await me.press("B")
        await me.sees("No branches here")
        with Ledger(GitCheckout(project.root)).changing():  # Claimed, but with no worktree yet.
            project.send(f"echo live > x; until [ -e {tmp_path}/end ]; do sleep 0.1; done", "t")
            await me.until(lambda: any(t.holder for t in me.app.main.board.overview.open_tasks))
            await me.pilot.pause(0.3)
        await me.sees("1 running", "A x  +1")
        await me.press("d")
        await me.sees("working", "1 + live")
        await me.press("escape")
        (tmp_path / "end").touch()
        await me.sees("0 running")


async def test_the_forms_take_a_repository_and_a_scope(project):
    bus = project.dev.bus
    async with console(bus, (80, 24)) as me:
        await me.press("N", *"dev", "tab", "tab", *"true")
        me.app.screen.query_one("#repo").focus()
        await me.pilot.pause()
        await me.paste(str(project.root))
        await me.sees("Set-up")
        me.do_without_a_missing_sandbox()
        await me.press("tab", "tab", "tab", *"ls", "enter")
        await me.sees("dev is added")
        agent = bus.config().agents["dev"]
        assert (agent.repo, agent.coding.check, agent.coding.shared_checkout) == (
            str(project.root),
            "ls",
            False,
        )
        await me.until(lambda: any(a.codes for a in me.app.main.board.overview.agents))
        await me.press("s")
        await me.sees("Scope")
        me.app.screen.query_one("#text").focus()
        await me.press("x", "tab", "tab", *"src, 'a b'", "enter")
        await me.until(lambda: me.app.main.board.selected)
        request = project.dev.show(me.app.main.board.selected.id).request
        assert request["params"]["scope"] == ["src", "a b"]


async def test_a_tasks_page_and_show_tell_of_a_merge_and_a_discard(project):
    project.add_agent()
    project.run("echo one > x", "one")
    async with console(project.dev.bus, (140, 50)) as me:
        await me.sees("Branch  a2a/one")
        assert "Its branch was" not in me.screen()
        await me.press("B")
        await me.sees("1 here")
        await me.press("x")
        await me.sees("Discard this branch?")
        await me.press("enter")
        await me.sees("No branches here")
        await me.press("escape")
        await me.sees("Its branch was discarded")
    project.run("echo two > y", "two")
    code_review.merge(project.dev.bus, "two")
    assert "branch:      merged into main\n" in project.dev.cli("show", "two").stdout
