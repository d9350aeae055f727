"""A task leaves no lock or folder behind, and a repository that moves keeps its branches."""

import os
import shutil
import subprocess

import pytest

from a2a_tui.admin import code_review
from tests.coding.project import GIT, Project, in_both_places
from tests.support.world import PROGRAM, git


@pytest.fixture
def as_a_user(project):
    """Runs a2a-tui bound by file permissions, which root is not."""
    prefix = []
    if os.geteuid() == 0:
        prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
        if not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode:
            pytest.skip("root cannot give up its right to ignore permissions here")

    def run(*arguments):
        command = [*prefix, *PROGRAM, "--bus", project.dev.root, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def locks(project):
    """Git's own, which stay in the way until someone removes them."""
    patterns = ("**/index.lock", "**/HEAD.lock", "refs/**/*.lock")
    return [path.name for pattern in patterns for path in (project.root / ".git").glob(pattern)]


@in_both_places
@pytest.mark.parametrize("ending", ["true", "kill -9 $$"], ids=["ends", "dies"])
def test_the_locks_of_the_agents_git_cost_nothing(project, shared, ending):
    project.add_agent(shared_checkout=shared)
    before = project.state()
    outcome = project.run(
        "echo precious > x; for f in index HEAD refs/heads/$A2A_BRANCH; do\n"
        f'touch "$(git rev-parse --git-path $f).lock"; done; {ending}'
    )
    assert outcome.get("changed_files") == (["x"] if ending == "true" else None), outcome
    assert project.state() == before and locks(project) == []
    code_review.discard(project.dev.bus, "t")
    assert project.git("branch", "--list", "a2a/*") == "" and project.refs_holding("precious")


@in_both_places
def test_a_lock_of_the_users_git_is_not_taken_away(project, shared):
    project.add_agent(shared_checkout=shared)
    project.write(".git/index.lock", "")
    outcome = project.run("echo x > x")
    assert shared or outcome["changed_files"] == ["x"]
    assert locks(project) == ["index.lock"] and not (project.root / "x").exists()


@pytest.mark.parametrize("verb", [("clean",), ("discard", "t")], ids=["clean", "discard"])
def test_read_only_folders_are_removed(project, world, as_a_user, verb):
    project.commit_file(".gitignore", ".cache/\n")
    (outside := world.root / "store").mkdir(mode=0o555)
    project.add_agent()
    project.run(
        f"mkdir -p .cache/mod/pkg .cache/shut; echo x > .cache/mod/pkg/x; echo x > src/x\n"
        f"ln -s {outside} .cache/mod/store; chmod -R a-w .cache src; chmod 0 .cache/shut"
    )
    worktree = project.worktree()
    code_review.merge(project.dev.bus, "t")
    as_a_user("code", *verb)
    assert not worktree.exists() and len(project.git("worktree", "list").splitlines()) == 1
    assert outside.stat().st_mode & 0o777 == 0o555


@in_both_places
def test_files_that_the_agent_made_unreadable_are_not_lost(project, as_a_user, shared):
    before = project.state()
    project.add_agent(shared_checkout=shared)
    project.send(
        "mkdir shut fixed; echo one-copy > shut/x; echo other-copy > fixed/y; echo third-copy > z\n"
        "chmod 0 shut z; chmod a-w fixed",
        "t",
    )
    as_a_user("work", "--drain")
    assert project.state() == before
    as_a_user("code", "discard", "t")
    assert all(map(project.refs_holding, ["one-copy", "other-copy", "third-copy"]))


def test_a_pipe_in_the_worktree_stops_nothing(project):
    project.add_agent()
    assert project.run("mkfifo server.pipe; echo x > x")["changed_files"] == ["x"]
    worktree = project.worktree()
    code_review.merge(project.dev.bus, "t")
    code_review.clean_up(project.dev.bus)
    assert not worktree.exists()


def test_a_worktree_that_git_has_forgotten_is_removed_without_loss(project):
    project.add_agent()
    project.run("echo x > x")
    worktree = project.worktree()
    (worktree / "note").write_text("by-hand\n")
    shutil.rmtree(project.root / ".git/worktrees")
    code_review.discard(project.dev.bus, "t")
    assert project.refs_holding("by-hand") and not worktree.exists()


def test_a_worktree_that_the_user_deleted_or_locked(project):
    project.add_agent()
    for task_id in ("deleted", "locked"):
        project.run(f"echo x > {task_id}", task_id)
        code_review.merge(project.dev.bus, task_id)
    shutil.rmtree(project.worktree("deleted"))
    project.git("worktree", "lock", str(locked := project.worktree("locked")))
    said = project.dev.cli("code", "clean").stdout
    assert "removed a2a/deleted" in said and "kept a2a/locked" in said
    assert (locked / "locked").exists() and len(project.git("worktree", "list").splitlines()) == 2


@pytest.mark.parametrize("with_submodule", [False, True])
def test_a_repository_that_was_moved_keeps_its_branches(project, with_submodule):
    if with_submodule:
        project.add_submodule()
    project.add_agent()
    project.run("echo x > x")
    project.run("echo y > y", "u")
    worktrees = [project.worktree(task_id) for task_id in "tu"]
    (worktrees[1] / "note").write_text("by-hand\n")
    project.root = project.root.rename(project.root.with_name("new name"))
    project.add_agent()
    assert [branch.state for branch in code_review.branches(project.dev.bus)] == ["open", "open"]
    assert b"+x" in code_review.diff(project.dev.bus, "t")
    code_review.merge(project.dev.bus, "t")
    code_review.clean_up(project.dev.bus)
    assert project.read("x") == "x\n" and [path.exists() for path in worktrees] == [False, True]
    code_review.discard(project.dev.bus, "u")
    assert project.refs_holding("by-hand") and not worktrees[1].exists()
    assert project.run(f"echo z > z; git add z; {GIT} commit -qm Z", "v")["changed_files"] == ["z"]


def test_a_copy_of_the_repository_never_touches_the_originals_worktrees(project):
    project.add_agent()
    project.run("echo x > x")
    project.run("echo y > y", "u")
    worktrees = [project.worktree(task_id) for task_id in "tu"]
    original = project.root
    project.root = shutil.copytree(original, original.with_name("copy"), symlinks=True)
    project.add_agent()
    code_review.merge(project.dev.bus, "t")
    code_review.clean_up(project.dev.bus)
    code_review.discard(project.dev.bus, "u")
    for worktree in worktrees:
        assert git(worktree, "rev-parse", "--git-common-dir") == str(original / ".git")
        assert git(worktree, "status", "--porcelain") == ""
    assert git(original, "rev-parse", "main") == project.base


def test_a_fresh_clone_in_the_same_place_spares_the_old_worktree(project):
    project.add_agent()
    project.run("echo only-copy > x; exit 1")
    worktree = project.worktree()
    shutil.rmtree(project.root)
    fresh = Project(project.root, project.dev)
    assert fresh.run("echo y > y", "u")["changed_files"] == ["y"]
    code_review.discard(fresh.dev.bus, "u")
    code_review.clean_up(fresh.dev.bus)
    assert (worktree / "x").read_text() == "only-copy\n"
