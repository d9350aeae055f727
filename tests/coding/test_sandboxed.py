"""A coding agent in the sandbox, with its set-up, its checks and the commit-msg hook."""

import pytest

from a2a_tui.queries.live_logs import log_path
from a2a_tui.sandbox.choose import CHOICE_VARIABLE, MECHANISMS
from tests.coding.project import GIT
from tests.coding.test_merge_queue import merged
from tests.support.sandbox import use_mechanism
from tests.support.world import shell


@pytest.fixture(params=[mechanism.name for mechanism in MECHANISMS])
def mechanism(request, monkeypatch):
    return use_mechanism(monkeypatch, request.param)


def test_every_step_is_confined_and_git_reads(project, mechanism, monkeypatch):
    project.write("mine.txt", "unfinished")
    project.add_submodule()
    kept_out = f'[ "$A2A_SANDBOX" ] && ! cat {project.root}/mine.txt'
    project.hook("commit-msg", f'{kept_out} && sed -i "1s/^/feat: /" "$1"')
    project.add_agent(sandbox=True, setup=shell(kept_out), check=shell(kept_out))
    project.run("echo other > other.txt", "other")
    result = project.run(
        "echo new >> a.txt; git status --short; git diff --numstat; git log -1 --format=%s; "
        f"git -C lib log --format=%s; echo port ${{A2A_PORT:+given}}; ! {GIT} commit -qam mine; "
        f"! touch {project.root}/.git/hooks/post-commit; ! cat {project.worktree('other')}/a.txt"
    )
    assert result.get("text") == " M a.txt\n1\t0\ta.txt\nAdd lib\nBegin\nport given", result
    assert result["check"]["passed"] and "--allow-read" not in result["check"]["output"]
    assert f"--allow-read {project.root}/mine.txt" in log_path(project.dev.bus, "t").read_text()
    assert project.git("log", "-1", "--format=%s", result["branch"]).startswith("feat: ")

    (project.root / ".git/hooks/commit-msg").unlink()
    monkeypatch.setenv(CHOICE_VARIABLE, "jail")
    assert "needs the sandbox" in merged(project, "t")[0].reason
    monkeypatch.setenv(CHOICE_VARIABLE, mechanism)
    assert merged(project, "t")[0].has_passed


def test_the_git_directory_is_read_only_and_keeps_its_credentials(project, monkeypatch):
    use_mechanism(monkeypatch, "bubblewrap")
    project.git("config", "--global", "init.defaultBranch", "trunk")
    project.git("remote", "add", "origin", "https://dev:hunter2@example.invalid/code")
    project.add_agent(sandbox=True)
    result = project.run(
        "echo new > new.txt; git status --short; git config user.name; "
        "git config init.defaultBranch; "
        'if grep -r hunter2 "$(git rev-parse --git-common-dir)" || git config a.b c '
        '|| mv .git moved || touch .git || touch "$(git rev-parse --git-dir)/x"; then exit 1; fi'
    )
    assert (result.get("text"), result.get("changed_files")) == (
        "?? new.txt\ndev\ntrunk",
        ["new.txt"],
    )


def test_landlock_leaves_a_task_queued_rather_than_show_a_credential(project, monkeypatch):
    use_mechanism(monkeypatch, "landlock")
    project.git("remote", "add", "origin", "https://dev:hunter2@example.invalid/code")
    project.add_agent(sandbox=True)
    project.send("echo new > new.txt", "t")
    project.dev.drain()
    assert project.dev.show("t").task.wait_reason == "NoSandbox"
    project.git("remote", "set-url", "origin", "ssh://git@example.invalid/token-service")
    project.dev.drain()
    assert project.outcome("t")["changed_files"] == ["new.txt"]


def test_a_link_that_the_agent_left_lets_nothing_into_its_check(project, mechanism, tmp_path):
    (secret := tmp_path / "secret.sh").write_text("echo leaked")
    project.add_agent(sandbox=True, check="sh ./check.sh")
    checked = project.run(f"ln -s {secret} check.sh; echo new >> a.txt")["check"]
    assert not checked["passed"] and "leaked" not in checked["output"]


def test_a_repository_that_holds_the_bus_is_refused(dev):
    flags = ("--command", "true", "--sandbox", "--repo", dev.root)
    assert "holds the bus" in dev.cli("agent", "add", "coder", *flags, status=2).stderr
