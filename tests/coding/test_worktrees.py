"""P1, P3 and P6."""

import os
import shutil
from pathlib import Path

import pytest

from a2a_tui.admin import code_review
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.tasks.submit import iterate
from tests.coding.project import GIT
from tests.support.world import Plain, eventually, git


def worktree(project, task_id="t"):
    return next(b.worktree for b in code_review.branches(project.dev.bus) if b.task_id == task_id)


def spared(project):
    return {name: cleaned.spared for name, cleaned in code_review.clean_up(project.dev.bus).items()}


def test_p1_a_task_gives_a_branch_and_a_patch_and_leaves_the_checkout_alone(project, world):
    project.write("b.txt", "mine\n")
    before = project.state()
    project.add_agent()
    result = project.run("echo new >> a.txt; git mv src/c.txt d.txt; printf '\\0\\1' > 'é x.bin'")
    assert result["changed_files"] == ["a.txt", "d.txt", "src/c.txt", "é x.bin"]
    assert (result["branch"], result["base"]) == ("a2a/t", project.base)
    assert result["commit"] == project.git("rev-parse", "a2a/t")
    assert project.state() == before
    git(world.root, "clone", "--quiet", "--single-branch", "code", "partner")
    partner = Plain(world.root / "partner")
    partner.git("apply", "--index", str(project.dev.root / "outbox/t/changes.patch"))
    assert partner.git("write-tree") == project.git("rev-parse", "a2a/t^{tree}")


def test_an_agent_that_changed_nothing_is_reported_as_such(project):
    project.add_agent(check="false")
    result = project.run("true")
    assert (result["changed_files"], result["commit"], result["check"]) == ([], None, None)
    assert result["summary"] == "The agent changed nothing."
    assert spared(project) == {"a2a/t": None}


def test_an_iteration_continues_from_its_parent_on_a_branch_of_its_own(project):
    project.add_agent()
    first = project.run("echo one > new.txt")
    child = iterate(project.dev.bus, "t", "echo two >> new.txt; echo x > other.txt").id
    assert project.dev.drain()
    assert project.outcome(child)["base"] == first["commit"] == project.git("rev-parse", "a2a/t")
    assert project.git("show", f"a2a/{child}:new.txt") == "one\ntwo"
    assert "+one" in (project.dev.root / f"outbox/{child}/all-changes.patch").read_text()


def test_a_response_cannot_choose_the_commit_that_is_checked_out(project):
    project.add_agent()
    stranger = project.git("commit-tree", "-m", "Unreviewed", "HEAD^{tree}")
    result = f'{{"commit": "{stranger}", "changed_files": []}}'
    project.dev.add_agent("forger", f"echo '{result}'")
    project.dev.send(to="forger", task_id="p")
    assert project.dev.drain()
    project.dev.drop("t", parent_id="p", recipient_id="coder", params={"raw_prompt": "true"})
    assert project.dev.drain()
    assert "was made elsewhere" in project.outcome("t")["message"]


@pytest.mark.parametrize("task_id", ["a..b", "x.lock", "with space", "taken"])
def test_any_id_gets_a_branch_and_no_branch_is_overwritten(project, task_id):
    project.git("branch", "a2a/taken")
    project.add_agent()
    assert project.changes(project.run("echo x > x", task_id)["branch"]) == ["x"]
    assert project.git("rev-parse", "a2a/taken") == project.base


def test_included_files_and_by_products_are_there_and_never_committed(project):
    project.write(".gitignore", ".env\n")
    project.write(".worktreeinclude", ".env\nlocal/\n")
    project.commit()
    project.write(".env", "KEY=1\n")
    project.write("local/notes", "n\n")
    project.add_agent(setup="cp .env generated.txt")
    script = f"cat generated.txt local/notes > seen; git add -f .env; {GIT} commit -qm oops"
    assert project.run(script)["changed_files"] == ["seen"]
    assert project.git("show", "a2a/t:seen") == "KEY=1\nn"
    assert project.git("log", "--format=", "--name-only", "main..a2a/t") == "seen"


def test_a_failed_set_up_fails_the_task_with_its_output(project):
    project.add_agent(setup="sh -c 'echo no network; exit 3'")
    message = project.run("echo x > x")["message"]
    assert message == "the set-up command exited with status 3. Its log ends:\nno network"


def test_submodules_are_filled_and_go_with_the_worktree(project, world):
    git(world.root, "clone", "--quiet", "code", "library")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "../library", "lib")
    project.commit()
    shutil.rmtree(world.root / "library")
    project.add_agent()
    assert project.run("cp lib/a.txt copy.txt")["changed_files"] == ["copy.txt"]
    assert "submodule" in project.run("echo x >> lib/a.txt; echo y > y", "u")["warnings"][0]
    directory = worktree(project)
    code_review.merge(project.dev.bus, "t")
    outcomes = spared(project)
    assert outcomes["a2a/t"] is None and "the submodule lib" in outcomes["a2a/u"]
    assert not directory.exists()
    with pytest.raises(StateChanged, match="submodule"):
        code_review.discard(project.dev.bus, "u")


def test_a_worktree_that_vanishes_fails_the_task_with_that_reason(project):
    project.add_agent()
    assert "worktree vanished" in project.run('rm -rf "$PWD"')["message"]
    assert spared(project) == {"a2a/t": None}


@pytest.mark.parametrize("switch", ["git switch -qc other", "git switch -q --detach"])
def test_p3_a_changed_branch_commits_nothing_and_is_escalated(project, switch):
    project.add_agent()
    assert project.run(f"{switch}; echo x > x")["code"] == -31006
    assert project.git("rev-list", "--all", "--count") == "1"
    assert (worktree(project) / "x").exists()
    project.dev.resolve("BRANCH_CHANGED", "retry")
    assert sorted(project.dev.states().values()) == ["failed", "submitted"]
    assert project.dev.escalations() == []


def test_an_agent_cannot_move_a_protected_branch_or_the_stash(project):
    project.git("branch", "release/1")
    project.write("b.txt", "stashed\n")
    project.git("stash")
    stash = project.git("rev-parse", "stash")
    project.add_agent(protect=["release/*"])
    result = project.run(
        f"echo x >> a.txt; ! {GIT} stash || exit 1; {GIT} commit -qam Mine\n"
        "for b in main release/1; do ! git update-ref refs/heads/$b HEAD || exit 1; done\n"
        'git init -q -b main "$A2A_INPUT_DIR/own"; '
        f'{GIT} -C "$A2A_INPUT_DIR/own" commit -q --allow-empty -m Allowed; git stash drop || true'
    )
    assert project.git("log", "--format=%s", "a2a/t") == "Mine\nBegin"
    assert project.git("rev-parse", "main", "release/1").split() == [project.base] * 2
    assert project.git("rev-parse", result["warnings"][0].split()[-1].rstrip(".")) == stash


def test_p6_a_refused_push_and_lost_state_leave_the_work_in_place(project, world):
    project.git("remote", "add", "origin", os.path.relpath(world.remote, project.root))
    hook = world.hook("pre-receive", "echo closed for today; exit 1")
    project.add_agent(push="origin")
    assert "closed for today" in project.run("echo x > x")["warnings"][0]
    hook.unlink()
    project.run("echo y > y", "pushed")
    assert git(world.remote, "show", "a2a/pushed:y") == "y"
    shutil.rmtree(project.dev.bus.clone.state)
    said = project.dev.cli("code", "clean").stdout.splitlines()
    assert said == ["kept a2a/t: its commits are neither merged nor pushed", "removed a2a/pushed"]
    assert (worktree(project) / "x").exists()


def test_a_killed_run_is_spared_and_then_starts_afresh_with_its_edits_kept(project, world):
    project.add_agent()
    again = world.root / "again"
    project.send(f"echo x >> x; test -e {again} || {{ touch {again}; sleep 600; }}", "t")
    worker = project.dev.start("work")
    eventually(again.exists)
    assert spared(project) == {"a2a/t": "its task has not finished"}
    worker.kill()
    worker.wait()
    assert spared(project) == {"a2a/t": "its task has not finished"}
    assert project.dev.drain()
    assert project.git("show", "a2a/t:x") == "x"
    kept = project.git("for-each-ref", "--format=%(refname)", "refs/a2a/kept")
    assert project.git("show", f"{kept}:x") == "x"


def test_merge_refuses_a_conflict_and_discard_keeps_the_work(project):
    project.add_agent()
    project.run("echo one > a.txt", "one")
    commit = project.run("echo two > a.txt", "two")["commit"]
    assert "+two" in project.dev.cli("code", "diff", "two").stdout
    project.dev.cli("code", "merge", "one")
    assert (
        "conflicts with main in a.txt" in project.dev.cli("code", "merge", "two", status=1).stderr
    )
    assert project.is_clean and (project.root / "a.txt").read_text() == "one\n"
    project.dev.cli("code", "discard", "two")
    assert project.git("branch", "--list", "a2a/two") == ""
    assert project.git("rev-parse", "refs/a2a/tasks/two") == commit
    assert [(b["id"], b["state"]) for b in project.dev.json("code", "list")] == [("one", "merged")]


def test_a_squash_counts_as_merged(project):
    project.add_agent()
    project.run("echo x > x")
    project.git("merge", "--squash", "a2a/t")
    project.commit("Squashed")
    assert spared(project) == {"a2a/t": None}


def test_a_repository_that_is_gone_fails_its_tasks_alone(project):
    with pytest.raises(InputError, match="not a checkout"):
        project.dev.add_agent(repo=str(Path(project.root.parent, "none")))
    project.add_agent()
    shutil.rmtree(project.root)
    assert "git failed in the code repository" in project.run("true")["message"]
