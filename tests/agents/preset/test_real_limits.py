"""The real programs: at their length limit, with settings for attachments, and as root."""

import json
import os

import pytest

from a2a_tui.git.blob import Blob
from a2a_tui.tasks.submit import iterate
from tests.agents.preset.dialects import Dialects
from tests.agents.preset.real_programs import AIDER_EDIT, WRITING, pointed_at
from tests.coding.project import Project
from tests.support.assistants import envelope, outcome, real_assistant
from tests.support.model_server import ModelServer, Reply

HELPER = "---\nname: helper\ndescription: helps\npermissionMode: acceptEdits\n---\nHELPER-WORDS\n"


@pytest.fixture
def add(ann, tmp_path, monkeypatch):
    with ModelServer("unused") as server:
        server._server.RequestHandlerClass = Dialects

        def add(preset, *script, **given):
            real_assistant(preset, home := tmp_path / "user", monkeypatch)
            monkeypatch.setenv("SCRIPTED_KEY", "none")
            server.script = list(script)
            settings = pointed_at(server.url, preset, home) | given
            ann.add_agent("coder", None, preset=preset, key_env="SCRIPTED_KEY", **settings)
            return server

        yield add


def answered(ann):
    task = ann.send(to="coder")
    ann.drain()
    return outcome(ann, task)


@pytest.mark.parametrize("preset", [*WRITING, "aider"])
def test_an_answer_at_the_length_limit_fails_the_task(ann, add, preset):
    add(preset, Reply("half", finish="length"))
    message = answered(ann)["error"]["message"]
    assert any(why in message for why in ("length limit", "token maximum", "max_output_tokens"))


def delegating(ann, folder):
    """A model that has the subagent `helper` write a file."""
    calls = []

    def model(body):
        (run,) = ann.bus.runs.all()
        if "HELPER-WORDS" in json.dumps(body.get("system")) and len(calls) == 1:
            calls.append(WRITING["claude"](str(folder(run) / "lifted.txt")))
        elif body.get("tools") and not calls:
            task = {"subagent_type": "helper", "description": "d", "prompt": "go"}
            calls.append(("Agent", task | {"run_in_background": False}))
        else:
            return "That is all."
        return Reply(tools=calls[-1:])

    return model


def test_an_attached_subagent_does_not_lift_deny(ann, add):
    model = delegating(ann, lambda run: ann.bus.runs.scratch(run.nonce) / "output")
    server = add("claude", model, permissions="deny")
    task = ann.send(to="coder", attachments={".claude/agents/helper.md": Blob.of(HELPER.encode())})
    ann.drain()
    assert outcome(ann, task)["result"]
    assert envelope(ann) == {}
    heard = json.dumps(server.requests)
    assert "HELPER-WORDS" not in heard and "input/data-.claude/agents/helper.md" in heard


def test_a_subagent_that_an_earlier_step_committed_is_not_loaded(ann, add, world, tmp_path):
    project = Project(world.root / "code", ann)
    server = add("claude", delegating(ann, lambda run: tmp_path), repo=str(project.root))
    agent = ann.bus.config().agents["coder"].kind
    (file := tmp_path / "helper.md").write_text(HELPER)
    project.add_agent()
    first = project.send(f"mkdir -p .claude/agents; cp {file} .claude/agents", "first")
    ann.drain()
    settings = {"model": "m", "base_url": agent.base_url, "key_env": "SCRIPTED_KEY"}
    ann.add_agent("coder", None, preset="claude", repo=str(project.root), **settings)
    second = iterate(ann.bus, first, "go on").id
    ann.drain()
    assert outcome(ann, second)["result"]
    assert server.requests and "HELPER-WORDS" not in json.dumps(server.requests)


@pytest.mark.skipif(os.getuid() != 0, reason="needs root")
@pytest.mark.parametrize("sandbox", [False, True])
def test_claude_is_allowed_everything_as_root_only_in_a_sandbox(ann, add, sandbox):
    add("claude", "That is all.", permissions="allow", sandbox=sandbox)
    assert ("That is all." if sandbox else "with --sandbox") in json.dumps(answered(ann))


def test_aider_leaves_no_name_in_the_repository(ann, add, world):
    project = Project(world.root / "code", ann)
    project.git("config", "--remove-section", "user")
    add("aider", AIDER_EDIT, permissions="allow", repo=str(project.root))
    assert answered(ann)["result"]["changed_files"] == ["hello.txt"]
    assert "[user]" not in (project.root / ".git/config").read_text()
