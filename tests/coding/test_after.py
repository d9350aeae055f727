"""A coding task that comes after coding tasks starts from their commits."""

import json

from a2a_tui.admin import code_review
from a2a_tui.tasks.submit import retry
from tests.coding.project import GIT, Project, in_both_places, warnings_of
from tests.support.world import shell


def send(project, task_id, script, *after, scope=None, to="coder"):
    params = {"scope": scope} if scope else {}
    project.dev.send(script, to, task_id=task_id, after=after, params=params)


@in_both_places
def test_a_diamond_with_a_sign_off_builds_up_and_is_never_held_as_an_overlap(dev, project, shared):
    project.add_agent(shared_checkout=shared)
    dev.add_agent("reviewer", "echo fine")
    send(project, "a", "echo a >> a.txt", scope=["a.txt"])
    send(project, "review", "Look", "a", to="reviewer")
    send(project, "b", "grep -x a a.txt; echo b >> b.txt", "a", scope=["b.txt"])
    send(project, "c", "echo c >> a.txt", "review", scope=["a.txt"])
    send(project, "d", "tail -qn 2 a.txt b.txt > d.txt", "b", "c", scope=["*.txt"])
    assert dev.drain() and dev.escalations() == []
    a, b, c, d = map(project.outcome, "abcd")
    assert b["base"] == c["base"] == a["commit"] and d["changed_files"] == ["d.txt"]
    assert project.git("show", "a2a/d:d.txt").split("\n") == ["a", "c", "line 20", "b"]
    patches = {file.name: file.read().decode() for file in dev.show("d").artifacts}
    assert [patches[name].count("diff --git") for name in sorted(patches)] == [3, 1]
    assert not warnings_of(d)
    code_review.merge(dev.bus, "d")
    assert project.changes("main") == ["a.txt", "b.txt", "d.txt"]


def test_a_conflict_fails_it_and_merged_squashed_or_cleaned_work_counts(dev, project):
    project.add_agent()
    for name in "ab":
        send(project, name, f"echo {name} > a.txt")
    send(project, "c", "cp a.txt c.txt", "a", "b")
    assert dev.drain()
    assert "both a and b, which conflict in a.txt" in project.outcome("c")["message"]
    project.git("merge", "a2a/a"), project.git("merge", "-Xours", "--no-edit", "a2a/b")
    again = retry(dev.bus, "c").id
    send(project, "open", "echo open > open.txt")
    assert dev.drain() and project.outcome(again)["base"] == project.git("rev-parse", "main")
    project.git("merge", "--squash", f"a2a/{again}"), project.commit("Squash")
    dev.cli("code", "clean")
    send(project, "d", "cat c.txt open.txt > d.txt", "c", "open")
    assert dev.drain() and project.git("show", "a2a/d:d.txt") == "a\nopen"
    dev.cli("code", "discard", "d")
    send(project, "e", "true", "d")
    assert dev.drain() and "branch was discarded" in project.outcome("e")["message"]


def test_a_commit_that_no_agent_of_ours_made_here_is_never_checked_out(world, dev, project):
    project.add_agent()
    Project(world.root / "other", dev).add_agent("other")
    project.git("switch", "-c", "private"), project.commit_file("secret.txt", "ours alone")
    claim = {"commit": project.git("rev-parse", "HEAD"), "changed_files": ["secret.txt"]}
    project.git("switch", "main")
    dev.add_agent("liar", shell(f"echo '{json.dumps(claim)}'"))
    send(project, "lie", "Go", to="liar")
    send(project, "far", "echo far >> b.txt", to="other")
    apply = f'{GIT} apply "$A2A_AFTER_DIR/far/files/changes.patch"; test ! -e secret.txt'
    send(project, "b", apply, "lie", "far")
    assert dev.drain()
    result = project.outcome("b")
    assert "did not start from the commit of lie, far" in warnings_of(result)
    assert (result["base"], result["changed_files"]) == (project.base, ["b.txt"])


def test_another_machine_gets_the_commit_through_the_push_remote(world, ann, bob):
    here = Project(world.root / "code", ann)
    here.git("clone", "--bare", ".", str(world.root / "code.git"))
    here.git("remote", "add", "origin", str(world.root / "code.git"))
    here.git("clone", str(world.root / "code.git"), str(world.root / "there"))
    here.add_agent(push="origin")
    bob.add_agent("far", shell("cp a.txt b.txt"), repo=str(world.root / "there"), push="origin")
    send(here, "a", "echo a > a.txt"), send(here, "b", "Copy", "a", to="far")
    assert ann.drain() and bob.drain()
    assert bob.show("b").response["result"]["base"] == here.outcome("a")["commit"]
