"""P5."""

import json
import os

import pytest

from a2a_tui.admin import code_review
from a2a_tui.protocol.overlap import is_similar, meeting, scope_of
from a2a_tui.protocol.request import Request
from a2a_tui.worker.change_reporter import Reporter
from a2a_tui.worker.events import BusChanged
from tests.coding.project import OBEYS, Project
from tests.support.world import eventually, request


@pytest.mark.parametrize(
    ("one", "other", "meet"),
    [
        ("src", "src/a.py", True),
        ("./Src\\auth/", "src/auth/a.py", True),
        (".", "docs", True),
        ("src/**/*.py", "src/a.py", True),
        ("src/*.py", "src", True),
        ("*.py", "src/*", True),
        ("app/[id]", "app/[id]/page.tsx", True),
        ("src", "src2", False),
        ("*.py", "*.md", False),
        ("src/*.py", "docs/a.py", False),
    ],
)
def test_which_scopes_meet(one, other, meet):
    one, other = (
        scope_of(Request.model_validate_json(request("t", params={"scope": path})))
        for path in (one, other)
    )
    assert bool(meeting(one, other)) is bool(meeting(other, one)) is meet


def test_which_wordings_are_similar():
    assert not is_similar("Tidy src/app/login.py", "Tidy src/app/export.py")
    assert is_similar("Tidy src/app/login.py", "Tidy the login")
    assert is_similar("Add retries to the payment client", "payment client: retry")
    assert is_similar("Добавить экспорт отчётов в CSV", "экспорт отчёта в csv")
    assert not is_similar("Add a test for the parser", "Add a test for the exporter")


def test_waiting_ends_when_the_other_branch_is_merged(project):
    project.add_agent()
    project.send("echo 1 >> a.txt", "one", ["a.txt"])
    project.send("echo 2 >> a.txt", "two", ["a.txt"])
    project.send("echo 3 >> b.txt", "apart", ["b.txt"])
    found = project.dev.resolve("OVERLAP", "wait")
    assert [action.name for action in found.actions] == ["wait", "run-anyway", "cancel"]
    assert project.dev.drain(jobs=3)
    assert project.dev.states() == {"one": "completed", "two": "submitted", "apart": "completed"}
    assert project.dev.escalations() == []
    assert "the branch a2a/one" in project.dev.show("two").task.problem
    code_review.merge(project.dev.bus, "one")
    assert project.dev.drain()
    assert project.git("show", "a2a/two:a.txt").endswith("1\n2")


def test_a_task_on_another_machine_holds_it_unless_the_repository_differs(world, ann, bob):
    ours, elsewhere = Project(world.root / "ours", ann), Project(world.root / "elsewhere", bob)
    elsewhere.git("commit", "--amend", "-m", "Another project")
    ours.git("clone", "--quiet", ".", "../copy")
    ours.add_agent("anns")
    bob.add_agent("bobs", OBEYS, repo=str(world.root / "copy"))
    elsewhere.add_agent("others")
    ours.send("true", "first", ["src"], to="anns")
    for name in ("bobs", "others"):
        elsewhere.send("echo x > src/x", name, ["src/x"], to=name)
    assert bob.drain()
    assert bob.states() == {"first": "submitted", "bobs": "submitted", "others": "completed"}
    ann.sync()
    ann.resolve("OVERLAP", "run-anyway")
    assert bob.drain() and bob.state("bobs") == "completed"


def test_an_open_pull_request_holds_it(project, world, monkeypatch):
    pull = {"number": 7, "title": "Rework", "headRefName": "x", "files": [{"path": "src/c.txt"}]}
    (gh := world.root / "bin" / "gh").parent.mkdir()
    gh.write_text(f"#!/bin/sh\necho '{json.dumps([pull])}'\n")
    gh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{gh.parent}{os.pathsep}{os.environ['PATH']}")
    project.add_agent()
    project.send("true", "t", ["src"])
    assert "pull request #7" in project.dev.resolve("OVERLAP", "cancel").detail
    assert project.dev.state("t") == "canceled"


def test_running_tasks_show_which_would_really_conflict(project, world):
    project.add_agent()
    for name, line in ("top", 1), ("also-top", 1), ("bottom", 20):
        edit = f"sed -i.bak '{line}s/.*/{name}/' a.txt; rm a.txt.bak"
        project.send(f"{edit}; touch {world.root}/{name}; sleep 600", name)
    project.dev.start("work", "--jobs", "3")
    eventually(lambda: all((world.root / name).exists() for name in ("top", "also-top", "bottom")))
    top = next(branch for branch in project.dev.json("code", "list") if branch["id"] == "top")
    assert (top["state"], top["changed_files"]) == ("running", ["a.txt"])
    assert {met["with"]: (met["files"], met["conflicts"]) for met in top["collisions"]} == {
        "also-top": (["a.txt"], ["a.txt"]),
        "bottom": (["a.txt"], []),
    }


def test_eight_agents_at_once_give_eight_correct_branches(project, world):
    (gate := world.root / "gate").mkdir()
    together = f"touch {gate}/$A2A_TASK_ID; until [ $(ls {gate} | wc -l) = 8 ]; do sleep 0.1; done"
    names = [f"t{number}" for number in range(8)]
    for name in names:
        project.add_agent(name)
        project.send(f"{together}; echo {name} > {name}; echo {name} >> a.txt", name, to=name)
    assert project.dev.drain(jobs=8)
    for name in names:
        assert project.changes(f"a2a/{name}") == ["a.txt", name]
        assert project.git("show", f"a2a/{name}:a.txt").endswith(f"line 20\n{name}")
    assert project.is_clean


def test_a_conflict_is_still_shown_once_the_other_side_is_merged(project):
    project.add_agent()
    for name, file in (("one", "a.txt"), ("two", "a.txt"), ("three", "b.txt")):
        project.run(f"echo {name} > {file}", name)
    project.dev.cli("code", "merge", "one")
    listing = project.dev.cli("code", "list").stdout
    assert listing.splitlines()[4:] == ["two conflicts with main in a.txt"]


def test_the_pushed_copy_of_a_discarded_branch_holds_nothing_back(project, world):
    project.git("init", "--quiet", "--bare", str(remote := world.root / "code.git"))
    project.git("remote", "add", "origin", str(remote))
    project.add_agent(push="origin")
    project.run("echo one > a.txt", "one")
    project.dev.cli("code", "clean")
    project.send("echo two > a.txt", "two", ["a.txt"])
    assert "Overlapping work" in project.dev.cli("escalations").stdout
    project.dev.cli("code", "discard", "one")
    assert project.dev.drain()
    assert project.outcome("two")["changed_files"] == ["a.txt"]


def test_a_console_hears_that_a_merge_changed_what_holds_a_task(project):
    project.add_agent()
    project.run("echo 1 >> a.txt", "one")
    project.run("echo 2 >> b.txt", "two")
    project.send("true", "held", ["a.txt", "b.txt"])
    reporter = Reporter(project.dev.bus, (events := []).append)
    reporter.after_turn(None)
    events.clear()
    code_review.merge(project.dev.bus, "one")
    reporter.after_turn(None)
    assert events == [BusChanged()]
    problem = project.dev.show("held").task.problem
    assert "a2a/two" in problem and "a2a/one" not in problem
