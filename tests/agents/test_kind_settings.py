import subprocess
import sys
import tomllib
from argparse import ArgumentParser

import pytest

from a2a_tui.admin.agents import agent_from, cautions, complete
from a2a_tui.cli.commands.agent import declare_agent
from a2a_tui.local.agent_kinds import KINDS, Kind, kind_named
from a2a_tui.local.config import AgentConfig, Config, dump_config
from a2a_tui.local.tomlfile import parse_toml

CODING = {"repo": "/code", "repo_id": "1", "base": "dev", "check": "make", "protect": ["x"]}
STORED = [
    ({"command": "cat", "trust": ["bob"], "key_env": "K", **CODING}, "command", []),
    ({"command": "cat", "permissions": "deny"}, "command", ["permissions"]),
    ({"command": "cat", "options": {"a": "b"}}, "command", ["options"]),
    ({"person": True, "instructions": "Hi", "env": ["A"]}, "person", ["instructions", "env"]),
    ({"model": "m", "base_url": "http://h", "options": {"a": "1"}}, "model", []),
    ({"model": "m", "permissions": "allow"}, "model", ["permissions"]),
    ({"builtin": "data_analyst", "model": "m", "instructions": "Hi"}, "builtin", []),
    ({"builtin": "data_analyst", "instructions": "Hi"}, "builtin", ["instructions"]),
    ({"preset": "claude", "model": "m", "permissions": "edits"}, "preset", []),
    ({"plugin": "p", "model": "m", "base_url": "http://h"}, "plugin", []),
    ({"acp": "agent", "permissions": "deny", "timeout": 5.0}, "acp", []),
    ({"a2a": "http://h", "permissions": "deny"}, "a2a", ["permissions"]),
]


@pytest.mark.parametrize(("flat", "kind", "ignored"), STORED)
def test_a_flat_table_is_typed_by_kind_and_written_back_whole(flat, kind, ignored):
    config = Config(name="ann", agents={"a": flat})
    agent = config.agents["a"]
    assert type(agent.kind) is kind_named(kind)
    assert agent.ignored_settings() == ignored
    assert tomllib.loads(dump_config(config).decode())["agents"]["a"] == flat
    assert parse_toml(Config, dump_config(config)) == config
    assert AgentConfig.model_validate_json(*agent.as_variable().values()) == agent


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('command = "cat"\ncolour = 1', "agents.a.colour: there is no such setting"),
        ('command = "cat"\nkind = "command"', "agents.a.kind: there is no such setting"),
        ('command = "cat"\npermissions = "some"', "agents.a.permissions: Input should be"),
        ('command = ""', "agents.a.command: is empty"),
        ('command = "cat"\nmodel = "m"', "exactly one of"),
        ("person = false", "exactly one of"),
        ('command = "cat"\ncheck = "make"', "check needs a repo"),
        ('person = true\nrepo = "/code"', "a person agent does not edit files"),
    ],
)
def test_a_bad_table_is_refused_by_its_flat_name(table, said):
    with pytest.raises(ValueError, match=said):
        parse_toml(Config, f"[agents.a]\n{table}".encode())


def test_add_and_doctor_warn_of_a_setting_that_has_no_effect(ann):
    warning = "--permissions has no effect on a command agent"
    added = ann.cli("agent", "add", "echo", "--command", "cat", "--permissions", "deny")
    assert f"warning: {warning}" in added.stderr
    assert ann.bus.config().agents["echo"].of_other_kinds == {"permissions": "deny"}
    assert f"warning: {warning}" in ann.cli("doctor").stdout
    assert "warning" not in ann.cli("agent", "add", "echo", "--command", "cat").stderr


class ParrotKind(Kind):
    name = "parrot"
    about = "Repeats a word"

    parrot: str


def test_a_line_in_the_registry_adds_a_kind(monkeypatch):
    monkeypatch.setitem(KINDS, "parrot", f"{__name__}:ParrotKind")
    declare_agent(parser := ArgumentParser())
    arguments = parser.parse_args(["add", "polly", "--parrot", "hello"])
    agent = complete("polly", agent_from(vars(arguments)))
    assert (agent.kind, list(cautions(agent))) == (ParrotKind(parrot="hello"), [])
    assert agent.kind.handler_command()[-2:] == ["-m", "tests.agents"]


def test_declaring_every_kind_imports_nothing_heavy():
    code = (
        "import sys; from a2a_tui.local.agent_kinds import *; import a2a_tui.local.config\n"
        "before = set(sys.modules)\n"
        "assert all(kind_named(name).name == name for name in KINDS)\n"
        "print(*set(sys.modules) - before)"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "a2a_tui.agents.forwarder.kind" in imported
    assert not {"asyncio", "duckdb", "openai", "httpx", "acp", "a2a"} & set(imported)
