"""Choosing the sandbox, and being told what an agent can reach."""

import json
import shlex

import pytest

from a2a_tui.agents.describe_reach import EVERYTHING, why_no_sandbox
from a2a_tui.sandbox.choose import CHOICE_VARIABLE
from a2a_tui.sandbox.tool_access import access_for, toolchain_variables
from tests.coding.project import Project
from tests.tui.driving import console

can_confine = pytest.mark.skipif(bool(why_no_sandbox()), reason="this machine cannot confine")


def sandboxes(participant):
    return {row["agent_id"]: row["sandbox"] for row in participant.json("agent", "list")}


@can_confine
def test_the_warnings_give_a_command_that_confines_the_agent_and_keeps_its_settings(ann, tmp_path):
    added = ann.cli("agent", "add", "echo", "--command", "cat", "--trust", "bob", "--jobs", "3")
    for done in (added, ann.cli("agent", "trust", "echo"), doctor := ann.cli("doctor")):
        (warning,) = [line for line in done.stderr.splitlines() if "warning:" in line]
        assert "echo runs tasks from bob with no sandbox" in warning
        assert "warning:" not in done.stdout
    assert "warning:" not in ann.cli("agent", "add", "me", "--person", "--trust", "bob").stderr
    assert sandboxes(ann)["echo"] is None

    ann.world.cli(*shlex.split(warning.partition("To confine it: a2a-tui ")[2]))
    assert f"sandbox: {sandboxes(ann)['echo']} works here" in doctor.stdout
    assert "warning:" not in ann.cli("doctor").stderr

    confine = ("agent", "sandbox", "echo")
    ann.cli(*confine, "--allow-host", "a.example", "--allow-read", tmp_path, "--memory", "1G")
    said = ann.cli(*confine, "--allow-host", "b.example", "--allow-host", "a.example").stdout
    assert f"the hosts a.example, b.example; {tmp_path} to read" in said
    for bad in (["--memory", "lots"], ["--allow-read", "gone"], ["--off", "--memory", "1G"]):
        ann.cli(*confine, *bad, status=2)
    ann.cli("agent", "sandbox", "me", status=2)
    agent = ann.bus.config().agents["echo"]
    assert (agent.memory, agent.jobs, agent.trust) == ("1G", 3, ["bob"])
    assert "into the bus" in ann.cli(*confine, "--allow-write", ann.root, status=2).stderr
    again = ann.cli("agent", "add", "echo", "--command", "cat").stderr
    assert "echo had a sandbox and now has none" in again
    ann.world.cli(*shlex.split(again.partition("To confine it: a2a-tui ")[2]))
    ann.cli("agent", "trust", "echo", "bob")
    assert ann.bus.config().agents["echo"].model_copy(update={"jobs": 3}) == agent
    assert "no network" in ann.cli(*confine, "--reset", "--memory", "1G").stdout
    assert "with no sandbox" in ann.cli(*confine, "--off").stderr
    assert sandboxes(ann)["echo"] is None


def test_an_agent_in_a_shared_checkout_is_told_how_to_get_a_sandbox(ann, tmp_path):
    Project(tmp_path / "shop", ann).add_agent("coder", shared_checkout=True, trust=["bob"])
    how = "add it again with --sandbox in place of --shared-checkout"
    assert how in ann.cli("agent", "sandbox", "coder", status=2).stderr
    assert how in ann.cli("agent", "trust", "coder").stderr


async def test_with_no_mechanism_only_the_person_turns_the_sandbox_off(ann, monkeypatch):
    ann.add_agent()
    monkeypatch.setenv(CHOICE_VARIABLE, "missing")
    assert "no mechanism works here" in ann.cli("doctor").stdout
    assert "runs no task" in ann.cli("agent", "sandbox", "echo").stderr
    checks = json.loads(ann.cli("doctor", "--json", status=1).stdout)["checks"]
    assert [check["name"] for check in checks if not check["ok"]] == ["agent echo"]
    assert sandboxes(ann)["echo"] == "unavailable"
    async with console(ann.bus, (80, 24)) as me:
        await me.press("a")
        await me.sees_on_one_line("echo", "✗ sandbox")
        await me.press("n", "x", "tab", "tab", *"cat", "enter")
        await me.sees("No sandbox works here", "press ← to turn")
        assert "x" not in ann.bus.config().agents
        await me.press("left")
        await me.sees("● off", EVERYTHING)
        await me.press("enter")
        await me.sees("x is added")
    assert not ann.bus.config().agents["x"].sandbox


@can_confine
async def test_approvals_say_what_the_agent_can_reach_as_its_sandbox_changes(ann, bob):
    ann.add_agent(trust=[], paused=True)
    bob.sync()
    first = bob.send("One")
    bob.send("Two")
    ann.sync()
    case = next(case for case in ann.escalations() if case.task_id == first)
    assert f"echo can reach {EVERYTHING}." in case.detail
    assert EVERYTHING in ann.cli("resolve", case.id, "--action", "approve", "--dry-run").stdout
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("1 needs you (c)")
        await me.press("c")
        await me.sees(f"echo can reach {EVERYTHING}.")
        await me.press("escape", "a")
        await me.sees("echo", "Runs")
        await me.press("down")
        await me.sees("Reaches everything")
        await me.press("s")
        await me.sees("Put it in the sandbox?")
        await me.press("y")
        await me.sees("confined by", "Reaches only its sandbox")
        await me.press("escape")
        me.app.main.reload()
        await me.press("c")
        await me.sees("echo can reach only its sandbox: the task's files; no network.")
        await me.press("y")
        await me.sees("Decide?", "• echo can reach only its sandbox")


def test_a_toolchain_in_the_home_is_let_in_without_its_credentials(tmp_path, monkeypatch):
    for name in (".cargo/bin/cargo", ".rustup/settings.toml", "sdk/go/bin/go", "sdk/go/pkg/tool"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}/.cargo/bin:{tmp_path}/sdk/go/bin")
    hosts, read = access_for(["env A=1 cargo test", "sh -c 'make&&go vet'", "echo npm", "x '"])
    assert hosts == ("index.crates.io", "static.crates.io", "proxy.golang.org", "sum.golang.org")
    assert read == (str(tmp_path / ".rustup"), str(tmp_path / "sdk/go"))
    assert toolchain_variables(read) == {"RUSTUP_HOME": read[0]}
    assert access_for(["sh -c 'python3 -m venv v && v/bin/pip install x'"]).hosts[0] == "pypi.org"
