"""A command works as it was typed, or `agent add` says why it will not."""

import shlex

import pytest

from a2a_tui.admin.agents import agent_from
from a2a_tui.errors import InputError


@pytest.mark.parametrize("kind", ["command", "acp"])
def test_a_pipe_is_refused_unless_a_shell_gets_it(kind):
    with pytest.raises(InputError, match="no shell"):
        agent_from({kind: "date | wc"})
    assert getattr(agent_from({kind: "sh -c 'date | wc'"}).kind, kind) == "sh -c 'date | wc'"


@pytest.mark.parametrize(
    ("typed", "repo", "stored"),
    [
        ("./plan.py", None, "HERE/plan.py"),
        ("plan.py", None, "HERE/plan.py"),
        ("~/plan.py", None, "HERE/plan.py"),
        ("python plan.py", "code", "python HERE/plan.py"),
        ("python -u plan.py", None, "python -u HERE/plan.py"),
        ("uv run plan.py", "code", "uv run HERE/plan.py"),
        ("ruff format plan.py", ".", "ruff format plan.py"),
        ("cat absent.py", None, "cat absent.py"),
    ],
)
def test_a_script_is_found_from_any_directory(tmp_path, monkeypatch, typed, repo, stored):
    (tmp_path / "plan.py").touch()
    (tmp_path / "cat").touch()  # The program on the PATH is the one that is meant.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    words = shlex.split(agent_from({"command": typed, "repo": repo}).kind.command)
    assert words == [word.replace("HERE", str(tmp_path)) for word in stored.split()]


def test_a_key_that_is_not_set_is_a_warning(world, monkeypatch):
    dev = world.init_local("dev")
    add = ("agent", "add", "m", "--model", "m", "--base-url", "http://127.0.0.1:1/v1")
    assert "ITS_KEY is not set" in dev.cli(*add, "--key-env", "ITS_KEY").stderr
    monkeypatch.setenv("ITS_KEY", "sesame")
    assert "warning" not in dev.cli(*add, "--key-env", "ITS_KEY").stderr
