"""P2."""

import shutil
import subprocess

import pytest

from a2a_tui.errors import InputError
from a2a_tui.tasks.submit import iterate
from tests.coding.project import GIT, LINES
from tests.support.world import eventually


def test_the_users_own_edit_to_the_same_file_stays_theirs(project):
    project.write("a.txt", "mine\n" + LINES)
    before = project.state()
    project.add_agent(shared_checkout=True)
    project.run("echo agent >> a.txt; rm b.txt; echo n > new")
    assert project.git("show", "a2a/t:a.txt") == LINES + "agent"
    assert project.changes("a2a/t") == ["a.txt", "b.txt", "new"]
    assert project.state() == before
    clash = project.run("echo all mine > a.txt", "u")
    assert "cannot be told apart from the user's own in a.txt" in clash["message"]
    assert project.state() == before


def test_an_iteration_and_a_failure_give_the_checkout_back(project):
    project.write("b.txt", "mine\n")
    before = project.state()
    project.add_agent(shared_checkout=True)
    project.run("echo one > new")
    child = iterate(project.dev.bus, "t", "echo two >> new").id
    assert project.run("echo half >> a.txt; exit 1", "u")["code"] == -31000
    assert project.git("show", f"a2a/{child}:new") == "one\ntwo"
    assert project.state() == before


def test_two_agents_take_turns(project):
    script = "mkdir ../busy; sleep 0.2; echo x > $A2A_TASK_ID; rmdir ../busy"
    for name in ("one", "two"):
        project.add_agent(name, shared_checkout=True)
        project.send(script, name, to=name)
    assert project.dev.drain(jobs=2)
    assert [project.changes(f"a2a/{name}") for name in ("one", "two")] == [["one"], ["two"]]


def test_a_protected_branch_is_never_committed_to(project):
    project.add_agent(shared_checkout=True)
    assert (
        project.run(f"git switch -q main; echo x >> a.txt; {GIT} commit -am No")["code"] == -31006
    )
    assert project.git("rev-parse", "main") == project.base
    assert [case.kind for case in project.dev.escalations()] == ["BRANCH_CHANGED"]


def test_the_edits_of_a_killed_run_are_left_for_a_person(project):
    project.add_agent(shared_checkout=True)
    project.send("echo x > half; sleep 600", "t")
    worker = project.dev.start("work")
    eventually((project.root / "half").exists)
    worker.kill()
    worker.wait()
    assert project.dev.drain()
    assert "was killed" in project.outcome("t")["message"]
    assert project.git("status", "--short", "--branch") == "## main\n?? half"


@pytest.mark.skipif(not shutil.which("git-crypt"), reason="git-crypt is not installed")
def test_git_crypt_is_recognised_and_its_secrets_stay_encrypted(project):
    subprocess.run(["git-crypt", "init"], cwd=project.root, check=True, capture_output=True)
    project.write(".gitattributes", "secret.txt filter=git-crypt diff=git-crypt\n")
    project.write("secret.txt", "swordfish\n")
    project.commit()
    with pytest.raises(AssertionError, match="git-crypt"):
        project.git("worktree", "add", "../plain-worktree")
    with pytest.raises(InputError, match="--shared-checkout"):
        project.add_agent()
    project.add_agent(shared_checkout=True)
    result = project.run("grep -q swordfish secret.txt; echo marlin >> secret.txt")
    assert result["changed_files"] == ["secret.txt"]
    assert project.git("cat-file", "--filters", "a2a/t:secret.txt") == "swordfish\nmarlin"
    assert b"marlin" not in (project.dev.root / "outbox/t/changes.patch").read_bytes()
    assert project.is_clean and (project.root / "secret.txt").read_text() == "swordfish\n"


def test_the_log_says_where_a_file_saved_during_a_failed_run_is_kept(project):
    project.add_agent(shared_checkout=True)
    project.run("echo mine > saved; false")
    assert not (project.root / "saved").exists()
    project.git("restore", "--source", project.dev.cli("logs", "t").stdout.split()[-1], "saved")
    assert (project.root / "saved").read_text() == "mine\n"
