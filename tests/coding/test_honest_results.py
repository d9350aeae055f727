"""A result says what is unfinished, and holds the task's own changes and no others."""

import pytest

from a2a_tui.admin import code_review
from a2a_tui.tasks.submit import iterate
from tests.coding.project import GIT, LINES, in_both_places, warnings_of
from tests.support.world import eventually

MARKERS = r"printf '<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n'"
CLASH = f"# Catch up\necho agent > a.txt; {GIT} commit -qam Mine"


@pytest.fixture
def newer(project):
    """A branch that is ahead of main, in a.txt and in a file of its own."""
    project.git("switch", "-c", "newer")
    project.write("a.txt", "theirs\n")
    project.write("theirs.txt", "theirs\n")
    project.commit("Move on")
    project.git("switch", "main")
    return project.git("rev-parse", "newer")


def main_moves(project):
    """A command by which the user brings main up to that branch during a run."""
    return f"env -i git -C {project.root} merge -q newer"


@in_both_places
@pytest.mark.parametrize("verb", ["merge", "rebase", "cherry-pick", "merge --squash"])
def test_stopping_among_conflicts_fails_and_says_where(project, newer, verb, shared):
    project.add_agent(shared_checkout=shared)
    before = project.git("status"), project.files()
    outcome = project.run(f"{CLASH}; {GIT} {verb} newer || true; echo precious > note")
    assert "a.txt" in outcome.get("message", ""), outcome
    assert (project.git("status"), project.files()) == before
    code_review.discard(project.dev.bus, "t")
    assert project.refs_holding("precious") and project.refs_holding("agent")


def test_a_conflict_that_has_no_markers_fails_too(project, newer):
    project.add_agent()
    outcome = project.run(f"git rm -q a.txt; {GIT} commit -qm Gone; {GIT} merge newer || true")
    assert "a.txt" in outcome.get("message", ""), outcome


def test_a_rebase_that_stopped_without_a_conflict_is_no_clean_result(project):
    project.add_agent()
    outcome = project.run(
        f"for n in 1 2; do echo step-$n > $n; git add $n; {GIT} commit -qm $n; done\n"
        f"{GIT} rebase --exec false main || true"
    )
    assert "rebase" in (outcome.get("message") or warnings_of(outcome))
    assert project.refs_holding("step-2")


@in_both_places
@pytest.mark.parametrize("staging", ["git add a.txt", ""], ids=["staged", "unstaged"])
def test_a_settled_merge_is_committed_with_both_parents(project, newer, staging, shared):
    project.add_agent(shared_checkout=shared)
    before = project.git("status"), project.files()
    result = project.run(f"{CLASH}; {GIT} merge newer || true; echo both > a.txt; {staging}")
    assert project.git("rev-parse", f"{result['commit']}^2") == newer
    assert project.git("show", "a2a/t:a.txt") == "both"
    assert (project.git("status"), project.files()) == before
    project.git("merge", "newer")
    code_review.merge(project.dev.bus, "t")
    code_review.clean_up(project.dev.bus)
    assert project.read("a.txt") == "both\n" and project.git("branch", "--list", "a2a/*") == ""


def test_a_merge_settled_wholly_in_the_agents_favour_still_has_both_parents(project, newer):
    project.add_agent()
    result = project.run(f"{CLASH}; {GIT} merge --no-commit -s ours newer")
    assert project.git("rev-parse", f"{result['commit']}^2") == newer


@in_both_places
def test_new_conflict_markers_are_a_warning_and_what_only_looks_like_them_is_not(project, shared):
    project.commit_file("sample", "<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n")
    project.add_agent(shared_checkout=shared)
    result = project.run(
        f"{MARKERS} > 'src/é x'; git add -A; {GIT} commit -qm Merged; {MARKERS} > b.txt\n"
        r"echo more >> sample; printf 'Heading\n=======\n' > guide.rst"
    )
    said = warnings_of(result)
    assert "src/é x" in said and "b.txt" in said
    assert "sample" not in said and "guide.rst" not in said


def test_a_base_that_moved_is_a_warning(project, newer):
    project.add_agent()
    result = project.run(f"echo x > x; {main_moves(project)}")
    assert result["changed_files"] == ["x"] and "main" in warnings_of(result)
    assert warnings_of(project.run("echo y > y", "u")) == ""


@pytest.mark.parametrize("verb", ["merge", "merge --no-commit", "rebase"])
def test_what_came_from_a_newer_main_is_not_the_tasks_change(project, newer, verb):
    project.add_agent(check='sh -c \'test "$*" = "b.txt x"\' sh {files}')
    result = project.run(
        f"echo x > x; git add x; {GIT} commit -qm Mine; {main_moves(project)}\n"
        f"{GIT} {verb} main; echo more >> b.txt"
    )
    assert result["changed_files"] == ["b.txt", "x"] and result["check"]["passed"]
    assert list(code_review.branches(project.dev.bus)[0].files) == ["b.txt", "x"]
    assert b"theirs" not in code_review.diff(project.dev.bus, "t")
    project.git("apply", "--index", str(project.dev.root / "outbox/t/changes.patch"))
    assert project.git("write-tree") == project.git("rev-parse", "a2a/t^{tree}")


def test_an_agent_that_only_caught_up_with_main_changed_nothing(project, newer):
    project.add_agent()
    assert project.run(f"{main_moves(project)}; git merge -q main")["changed_files"] == []


@in_both_places
@pytest.mark.parametrize("verb", ["merge", "rebase"])
def test_an_iteration_that_catches_up_with_main_reports_its_own_step(project, newer, verb, shared):
    project.add_agent(shared_checkout=shared)
    project.run("echo one > one")
    project.git("merge", "newer")
    child = iterate(project.dev.bus, "t", f"{GIT} {verb} main; echo two > two").id
    assert project.dev.drain()
    outcome = project.outcome(child)
    assert outcome.get("changed_files") == ["two"], outcome
    whole = (project.dev.root / f"outbox/{child}/all-changes.patch").read_text()
    assert "+one" in whole and "+two" in whole and "theirs" not in whole


@in_both_places
def test_an_iteration_on_a_failed_task_starts_from_its_edits(project, shared):
    project.write("mine", "mine\n")
    before = project.state(), project.files()
    project.add_agent(shared_checkout=shared)
    project.run(f"echo 1 >> a.txt; {GIT} commit -qam One; rm b.txt; echo half > new; exit 1")
    second = iterate(project.dev.bus, "t", "echo more >> new; exit 1").id
    assert project.dev.drain()
    third = iterate(project.dev.bus, second, "echo done >> new").id
    assert project.dev.drain()
    assert project.outcome(third)["changed_files"] == ["a.txt", "b.txt", "new"]
    assert (project.state(), project.files()) == before
    code_review.merge(project.dev.bus, third)
    assert (project.read("a.txt"), project.read("new")) == (LINES + "1\n", "half\nmore\ndone\n")


@in_both_places
def test_an_iteration_on_a_canceled_task_starts_from_its_edits(project, world, shared):
    project.add_agent(shared_checkout=shared)
    project.send(f"echo half > new; touch {world.root}/begun; sleep 600", "t")
    worker = project.dev.start("work", "--drain")
    eventually((world.root / "begun").exists)
    project.dev.cli("cancel", "t")
    worker.wait(60)
    child = iterate(project.dev.bus, "t", "grep -q half new; echo x > x").id
    assert project.dev.drain()
    assert project.outcome(child).get("changed_files") == ["new", "x"]


def test_the_edits_of_a_failed_task_carry_no_included_file_or_by_product(project):
    project.commit_file(".worktreeinclude", "token\n")
    project.write("token", "secret\n")
    project.add_agent(setup="touch generated")
    project.run("echo half > new; exit 1")
    child = iterate(project.dev.bus, "t", "test -e token").id
    assert project.dev.drain()
    assert project.outcome(child)["changed_files"] == ["new"]
    assert project.git("log", "--format=", "--name-only", f"main..a2a/{child}") == "new"
