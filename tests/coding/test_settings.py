"""Unusual repositories and commands either work, or are refused as the agent is added."""

import pytest

from a2a_tui.admin import code_review
from a2a_tui.errors import InputError
from tests.support.world import shell


@pytest.mark.parametrize("setting", ["setup", "check"])
def test_shell_syntax_is_refused_unless_it_is_quoted(project, setting):
    for line in ("true && false", "a|b", "a; b", "a 2>log", "echo 'x' || \"y\""):
        with pytest.raises(InputError, match="no shell"):
            project.add_agent(**{setting: line})
    for line in ("sh -c 'a && b'", 'grep "a\\"|b" {files}', r"find . -exec true {} \;"):
        project.add_agent(**{setting: line})
        assert getattr(project.dev.bus.config().agents["coder"].coding, setting) == line


def test_a_branch_in_the_way_of_every_task_is_named(project):
    project.git("branch", "a2a")
    with pytest.raises(InputError, match="rename the branch a2a"):
        project.add_agent()


@pytest.mark.parametrize("shared_checkout", [False, True])
def test_a_sparse_checkout_gains_files_and_loses_none(project, shared_checkout):
    project.git("sparse-checkout", "set", "other")
    project.add_agent(shared_checkout=shared_checkout)
    before = project.state()
    result = project.run("[ ! -e src ]; mkdir new; echo 1 > new/x; echo 2 > a.txt")
    assert result["changed_files"] == project.changes("a2a/t") == ["a.txt", "new/x"]
    assert project.state() == before


def test_a_commit_is_titled_by_the_first_line_and_no_change_is_no_failure(project):
    project.add_agent()
    project.run("\n# Write x\r\n\necho 1 > x")
    project.run("true", "idle")
    project.run("false", "broken")
    assert project.git("log", "-1", "--format=%s", "a2a/t") == "# Write x"
    states = [branch.state for branch in code_review.branches(project.dev.bus)]
    assert states == ["open", "unchanged", "stopped"]


def test_a_check_that_is_not_installed_is_a_warning(project):
    add = ("agent", "add", "coder", "--command", "true", "--repo", project.root, "--check")
    assert "no-lint is not on the PATH" in project.dev.cli(*add, "no-lint {files}").stderr
    assert "warning" not in project.dev.cli(*add, "scripts/lint {files}").stderr


def test_a_hook_that_set_up_installs_names_the_checkout_afterwards(project):
    install = 'echo "$PWD/bin/lint" > "$(git rev-parse --git-common-dir)/hooks/pre-push"'
    project.add_agent(setup=shell(install))
    project.run("true")
    assert (project.root / ".git/hooks/pre-push").read_text() == f"{project.root}/bin/lint\n"


def test_an_unignored_environment_of_set_up_stays_out_whole(project):
    project.add_agent(setup=shell("mkdir .venv; echo 1 > .venv/pyvenv.cfg; echo 1 > .venv/tool"))
    result = project.run("echo 2 > .venv/tool; echo 1 > .venv/new; echo 1 > x")
    assert result["changed_files"] == ["x"]


def test_a_backup_that_a_killed_hook_left_is_taken_out_of_the_stash(project):
    project.write("b.txt", "mine\n")
    project.git("stash")
    before = project.git("stash", "list")
    backup = 'git stash store -m backup "$(git stash create)"; git checkout -q a.txt; exit 1'
    project.write(".git/hooks/pre-commit", f"#!/bin/sh\n{backup}\n")
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    project.add_agent()
    project.run("echo hidden > a.txt; git commit --allow-empty -m x")
    assert project.git("stash", "list") == before
    ref = project.dev.cli("logs", "t").stdout.split()[-1].rstrip(".")
    assert project.git("show", f"{ref}:a.txt") == "hidden"


def test_a_failed_task_is_cleaned_once_an_iteration_has_its_edits(project):
    project.add_agent()
    project.run("echo half > x; false")
    assert "kept a2a/t" in project.dev.cli("code", "clean").stdout
    child = project.dev.cli("iterate", "t", "echo rest >> x").stdout.strip()
    assert project.dev.drain()
    project.dev.cli("code", "merge", child)
    assert "removed a2a/t" in project.dev.cli("code", "clean").stdout
