"""A steer keeps a task's edits, and what a person does in its worktree joins its branch."""

import pytest

from a2a_tui.admin import code_review
from a2a_tui.admin.review import read_review
from a2a_tui.admin.take_over import visit
from a2a_tui.errors import StateChanged
from a2a_tui.queries.wait import wait
from a2a_tui.tasks.steer import steer
from a2a_tui.tasks.submit import iterate
from tests.support.world import Plain, eventually


def test_a_steer_keeps_the_edits_and_the_title(project, dev, tmp_path):
    project.add_agent()
    script = f"echo one > one.txt\ntouch {tmp_path}/started; sleep 600"
    project.send(script, "t")
    dev.start("work")
    eventually((tmp_path / "started").exists)
    with pytest.raises(StateChanged, match="Steer it"), visit(dev.bus, "t", with_assistant=True):
        pass
    with visit(dev.bus, "t", with_assistant=False) as opened:
        assert "still at work" in opened.greeting

    steer(dev.bus, "t", "echo two > two.txt")

    result = wait(dev.bus, "t", 60).detail.response["result"]
    assert result["changed_files"] == ["one.txt", "two.txt"]
    assert project.git("log", "-1", "--format=%s", result["commit"]) == "echo one > one.txt"


def test_work_by_hand_reaches_review_iterations_and_the_merge(project, dev):
    project.add_agent(check="true")
    project.run("echo agent > agent.txt")
    with visit(dev.bus, "t", with_assistant=True) as opened:
        assert "this is a shell" in opened.greeting
    assert opened.outcome.news == ["Nothing changed on a2a/t."]
    assert code_review.branch(dev.bus, "t").check == "passed"

    with visit(dev.bus, "t", with_assistant=False) as opened:
        Plain(opened.worktree).write("committed.txt", "mine")
        Plain(opened.worktree).commit()
        Plain(opened.worktree).write("loose.txt", "mine")
        with pytest.raises(StateChanged):
            code_review.discard(dev.bus, "t")

    branch = code_review.branch(dev.bus, "t")
    assert (branch.files, branch.check) == (("agent.txt", "committed.txt", "loose.txt"), None)
    assert read_review(dev.bus, "t").check is None
    assert "has not been checked" in branch.warnings[-1]
    assert project.git("log", "-1", "--format=%an", branch.name) == "dev"
    later = iterate(dev.bus, "t", "cat loose.txt committed.txt > seen.txt").id
    assert dev.drain()
    assert project.outcome(later)["changed_files"] == ["seen.txt"]
    code_review.merge(dev.bus, later)
    assert project.read("seen.txt") == "minemine"


@pytest.mark.parametrize("script", ["echo half > half.txt; false", "true"])
def test_a_task_with_no_commit_gets_the_persons(project, dev, tmp_path, monkeypatch, script):
    project.add_agent()
    project.run(script)
    with visit(dev.bus, "t", with_assistant=False):
        pass
    assert code_review.branch(dev.bus, "t").commit is None
    with visit(dev.bus, "t", with_assistant=False) as opened:
        Plain(opened.worktree).git("switch", "-c", "elsewhere")
        Plain(opened.worktree).write("mine.txt", "mine")
    assert "it has left a2a/t" in opened.outcome.news[0]

    (shell := tmp_path / "shell").write_text("#!/bin/sh\ngit switch a2a/t; echo more >> mine.txt\n")
    shell.chmod(0o755)
    monkeypatch.setenv("SHELL", str(shell))
    assert "Your work is on a2a/t" in dev.cli("code", "open", "t").stderr

    later = iterate(dev.bus, "t", "cp mine.txt seen.txt").id
    assert dev.drain()
    assert project.git("show", f"a2a/{later}:seen.txt") == "minemore"
