"""Five accidents of agents in one checkout: each first with plain git, and then prevented."""

import subprocess

import pytest

from a2a_tui.tasks.submit import send
from tests.coding.project import GIT, Project


@pytest.fixture
def plain(world):
    return Project(world.root / "plain", None)


def sh(project, script):
    return subprocess.run(["sh", "-ec", script], cwd=project.root, capture_output=True).returncode


def meet(world, me, other):
    """Script for two agents that must be running at the same moment."""
    return f"touch {world.root}/{me}; until test -e {world.root}/{other}; do sleep 0.02; done"


def test_committing_onto_another_agents_branch(plain, project, world):
    sh(plain, f"git switch -c one; git switch -c two; echo 1 > one; git add .; {GIT} commit -m 1")
    assert (plain.changes("one"), plain.changes("two")) == ([], ["one"])

    project.add_agent()
    for me, other in ("one", "two"), ("two", "one"):
        work = f"echo 1 > {me}; git add .; {GIT} commit -qm 1"
        project.send(f"{meet(world, me, other)}; {work}", me)
    assert project.dev.drain(jobs=2)
    assert (project.changes("a2a/one"), project.changes("a2a/two")) == (["one"], ["two"])


def test_orphaning_commits_by_deleting_a_branch(plain, project):
    sh(plain, f"git switch -c one; echo 1 > one; git add .; {GIT} commit -m 1; git switch main")
    lost = plain.git("rev-parse", "one")
    sh(plain, "git branch -D one")
    assert lost not in plain.git("rev-list", "--all")

    project.add_agent()
    kept = project.run("echo 1 > one", "one")["commit"]
    # The second agent deletes the first one's branch, and then loses its own while it runs.
    delete = "git update-ref -d refs/heads/a2a"
    project.run(
        f"{delete}/one; echo 2 > two; git add .; {GIT} commit -qm Mine; {delete}/two", "two"
    )
    assert project.git("branch", "--list", "a2a/one") == ""
    assert kept in project.git("rev-list", "--all")
    assert project.git("log", "--format=%s", "a2a/two") == "Mine\nBegin"


@pytest.mark.parametrize("shared_checkout", [False, True])
def test_sweeping_up_anothers_staged_files(plain, project, shared_checkout):
    others = "echo 1 > staged; git add staged; echo 2 >> b.txt; echo 3 > untracked"
    agent = f"echo x >> a.txt; git add -A; {GIT} commit -qm Mine"
    sh(plain, f"{others}; {agent}")
    assert plain.changes("HEAD") == ["a.txt", "b.txt", "staged", "untracked"]

    sh(project, others)
    before = project.state()
    project.add_agent(shared_checkout=shared_checkout)
    project.run(agent)
    assert project.git("log", "--format=", "--name-only", "main..a2a/t") == "a.txt"
    assert project.state() == before


def test_building_one_feature_twice(plain, project):
    for name in ("one", "two"):
        work = f"echo {name} > src/login; git add .; {GIT} commit -m Login"
        assert sh(plain, f"git switch -c {name} main; {work}") == 0
    assert sh(plain, "git merge one") != 0

    project.add_agent(script="echo $A2A_TASK_ID > src/login")
    project.send("Add a login form with rate limiting", "one", ["src"])
    again = "Implement rate limiting for the login form"
    assert "reads like the queued task one" in send(project.dev.bus, again, to="coder").notice
    project.send(again, "two", ["src/login"])
    assert project.dev.drain()
    assert (project.dev.state("one"), project.dev.state("two")) == ("completed", "submitted")
    assert [(case.kind, case.task_id) for case in project.dev.escalations()] == [("OVERLAP", "two")]


@pytest.mark.parametrize("shared_checkout", [False, True])
def test_being_blocked_by_anothers_unfinished_code(plain, project, shared_checkout):
    for each in (plain, project):
        each.write(".git/hooks/pre-commit", "#!/bin/sh\n! grep -r UNFINISHED --exclude-dir=.git .")
        (each.root / ".git/hooks/pre-commit").chmod(0o755)
        each.write("b.txt", "UNFINISHED\n")
    assert sh(plain, f"echo x >> a.txt; {GIT} commit -m Mine a.txt") != 0

    project.add_agent(shared_checkout=shared_checkout, check="sh -c '! grep UNFINISHED {files}'")
    assert project.run("echo x >> a.txt")["check"] == {
        "passed": True,
        "files": ["a.txt"],
        "output": "",
    }
    assert (project.root / "b.txt").read_text() == "UNFINISHED\n"
