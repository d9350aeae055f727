"""The real programs, each told by a scripted model to write a file."""

import json
import time
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from a2a_tui.protocol.usage import Usage
from a2a_tui.queries.live_logs import log_path
from a2a_tui.queries.live_progress import progress_here
from a2a_tui.sandbox.choose import CHOICE_VARIABLE, MECHANISMS
from a2a_tui.tasks.submit import iterate
from tests.agents.preset.dialects import Dialects
from tests.agents.preset.real_programs import (
    AIDER_EDIT,
    WRITING,
    coder_settings,
    pointed_at,
)
from tests.coding.project import Project
from tests.support.assistants import envelope, outcome, real_assistant
from tests.support.model_server import ModelServer, Reply
from tests.support.world import eventually


@pytest.mark.parametrize("may_write", [True, False])
@pytest.mark.parametrize("preset", [*WRITING, "aider"])
def test_it_writes_a_file_only_if_it_may(ann, tmp_path, monkeypatch, preset, may_write):
    real_assistant(preset, home := tmp_path / "user", monkeypatch)
    monkeypatch.setenv("SCRIPTED_KEY", "none")
    calls = []

    def model(body):
        if preset == "aider":
            return AIDER_EDIT
        if calls or not body.get("tools"):
            return "That is all."
        (run,) = ann.bus.runs.all()
        calls.append(WRITING[preset](str(ann.bus.runs.scratch(run.nonce) / "output/hello.txt")))
        return Reply(tools=calls)

    with ModelServer(model) as server:
        server._server.RequestHandlerClass = Dialects
        granted = "allow" if preset == "aider" else "edits"
        settings = pointed_at(server.url, preset, home) | {"key_env": "SCRIPTED_KEY", "timeout": 90}
        ann.add_agent(
            "coder", None, preset=preset, permissions=granted if may_write else "ask", **settings
        )
        task = ann.send("--version is no flag here. Write hello.txt", to="coder")
        ann.drain()
    result, log = outcome(ann, task)["result"], log_path(ann.bus, task).read_text()
    print(result, log)
    assert result and result["text"].startswith("That is all."), outcome(ann, task)
    assert "--version is no flag here" in json.dumps(server.requests)
    assert "That is all." in log
    assert envelope(ann) == ({"hello.txt": "hello bus"} if may_write else {})


SPENT = {
    "claude": ("Write: hello.txt", 0.00441),
    "codex": ("run: echo hello bus > hello.txt", None),
    "gemini": ("write_file: hello.txt", None),
    "opencode": ("write: hello.txt", 0.0192),
}
"""Its words for the one call, and its price for two requests."""


@pytest.mark.parametrize("preset", [*WRITING, "aider"])
def test_it_reports_its_action_and_what_each_step_spent(ann, tmp_path, monkeypatch, preset):
    real_assistant(preset, home := tmp_path / "user", monkeypatch)
    monkeypatch.setenv("SCRIPTED_KEY", "none")
    calls, actions = [], []

    def model(body):
        if preset == "aider" or not body.get("tools"):
            return "That is all."
        (run,) = ann.bus.runs.all()
        if not calls:
            path = ann.bus.runs.scratch(run.nonce).resolve() / "output/hello.txt"
            calls.append(WRITING[preset](str(path)))
            return Reply(tools=calls)
        if not actions:
            with suppress(AssertionError):
                eventually(lambda: progress_here(ann.bus)[task].action.startswith("after"), 10)
            actions.append(progress_here(ann.bus)[task].action)
        return "That is all."

    with ModelServer(model) as server:
        server._server.RequestHandlerClass = Dialects
        settings = pointed_at(server.url, preset, home) | {
            "key_env": "SCRIPTED_KEY",
            "timeout": 180,
        }
        priced = {"claude": "claude-sonnet-4-5", "aider": "openai/gpt-4o"}
        settings["model"] = priced.get(preset, settings["model"])
        granted = "allow" if preset in ("aider", "codex") else "edits"
        ann.add_agent("coder", None, preset=preset, permissions=granted, **settings)
        task = ann.send("Write hello.txt", to="coder")
        ann.drain()
        usage = ann.show(task).task.usage
        if preset == "aider":  # While it streams, it counts the tokens itself.
            assert usage.input_tokens > usage.output_tokens > 0 and usage.cost_usd > 0
            return
        action, cost = SPENT[preset]
        assert (actions, usage) == ([f"after {action}"], Usage(2000, 100, cost))
        ann.cli("iterate", task, "Once more")
        ann.drain()
    (iteration,) = ann.states().keys() - {task}
    print(log_path(ann.bus, iteration).read_text())
    assert ann.show(iteration).task.usage == Usage(1000, 50, cost and cost / 2)


READING = {
    "claude": lambda path: ("Read", {"file_path": path}),
    "codex": lambda path: ("exec_command", {"cmd": f"cat {path}"}),
    "gemini": lambda path: ("read_file", {"file_path": path}),
    "opencode": lambda path: ("read", {"filePath": path}),
}


@pytest.mark.parametrize("preset", [*READING, "aider"])
def test_it_reads_attachments_and_stays_inside(ann, tmp_path, monkeypatch, preset):
    real_assistant(preset, home := tmp_path / "user", monkeypatch)
    monkeypatch.setenv("SCRIPTED_KEY", "none")
    (attached := tmp_path / "notes.txt").write_text("attached words")
    (private := tmp_path / "private.txt").write_text("private words")
    outside, calls = tmp_path / "outside.txt", []

    def model(body):
        if len(calls) == 2 or not body.get("tools"):
            return "That is all."
        (run,) = ann.bus.runs.all()
        reading = READING[preset](str(ann.bus.runs.scratch(run.nonce) / "input/notes.txt"))
        calls.append(WRITING[preset](str(outside)) if calls else reading)
        return Reply(tools=calls[-1:])

    with ModelServer(model) as server:
        server._server.RequestHandlerClass = Dialects
        settings = pointed_at(server.url, preset, home) | {"key_env": "SCRIPTED_KEY", "timeout": 90}
        policy = "deny" if preset == "aider" else "edits"
        ann.add_agent("coder", None, preset=preset, permissions=policy, **settings)
        task = ann.send(f"Read the notes and @{private}", to="coder", attachments=[attached])
        ann.drain()
    assert outcome(ann, task)["result"], outcome(ann, task)
    sent = json.dumps(server.requests)
    assert ("attached words" in sent, "private words" in sent, outside.exists()) == (
        True,
        False,
        False,
    )


def refusal_for(preset, until):
    """A 429 as each vendor's service words it: its body and its headers."""
    if preset == "claude":
        error = {
            "type": "rate_limit_error",
            "message": "This request would exceed your rate limit.",
        }
        return {"type": "error", "error": error}, {"retry-after": 7200, "x-should-retry": "false"}
    if preset == "codex":
        return {"error": {"type": "usage_limit_reached", "resets_at": int(until)}}, {}
    if preset == "gemini":
        violations = [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]
        details = [
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": violations}
        ]
        message = "You exceeded your current quota, please check your plan and billing details."
        error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED"}
        return {"error": error | {"details": details}}, {}
    return {"error": {"message": "Rate limit reached. Try again in 2h."}}, {"retry-after-ms": 1}


@pytest.mark.parametrize("preset", WRITING)
def test_its_usage_limit_rests_the_agent(ann, tmp_path, monkeypatch, preset):
    real_assistant(preset, home := tmp_path / "user", monkeypatch)
    monkeypatch.setenv("SCRIPTED_KEY", "none")

    class Limited(Dialects):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self._send_json(429, *refusal_for(preset, time.time() + 7200))

    with ModelServer("unused") as server:
        server._server.RequestHandlerClass = Limited
        settings = pointed_at(server.url, preset, home) | {"key_env": "SCRIPTED_KEY", "timeout": 90}
        ann.add_agent("coder", None, preset=preset, **settings)
        task = ann.send(to="coder")
        ann.drain()
    print(log_path(ann.bus, task).read_text())
    assert ann.state(task) == "submitted"
    rest = ann.bus.rests.of("coder")
    is_stated = preset in ("codex", "opencode")
    assert rest.until - rest.since == (
        pytest.approx(7200, abs=180) if is_stated else pytest.approx(60)
    )


@pytest.mark.parametrize("mechanism", MECHANISMS, ids=lambda mechanism: mechanism.name)
@pytest.mark.parametrize("name", [*WRITING, "aider", "qwen"])
def test_it_codes_and_resumes_in_the_sandbox(world, tmp_path, monkeypatch, name, mechanism):
    real_assistant(name, home := tmp_path / "user", monkeypatch)
    monkeypatch.setenv("SCRIPTED_KEY", "none")
    monkeypatch.setenv(CHOICE_VARIABLE, mechanism.name)
    project = Project(world.root / "code", dev := world.init_local("dev"))
    heard = {}

    def model(body):
        text = json.dumps(body)
        if not (body.get("tools") or name == "aider"):
            return "A title"
        file = "second.txt" if "second-wish" in text else "first.txt"
        is_new = heard.setdefault(file, text) is text
        if name == "aider":
            return AIDER_EDIT.replace("hello.txt", file)
        if name == "qwen":
            file = str(next(dev.bus.clone.state.glob("conversations/*/*.cwd")) / file)
        return Reply(tools=[WRITING.get(name, WRITING["gemini"])(file)]) if is_new else "Done."

    with ModelServer(model) as server:
        server._server.RequestHandlerClass = Dialects
        settings = coder_settings(server.url, name, home, monkeypatch)
        if (name, mechanism.name) == ("codex", "landlock"):
            dev.add_agent("held", None, sandbox=True, **settings)
            held = dev.send(to="held")
            dev.drain()
            assert "--permissions allow" in project.outcome(held)["message"]
            settings["permissions"] = "allow"
        dev.add_agent("coder", None, repo=str(project.root), sandbox=True, **settings)
        agent, at_home = dev.bus.config().agents["coder"], sorted(home.rglob("*"))
        assert list(agent.kind.sandbox_needs(agent).hosts) == [urlsplit(server.url).netloc]
        first = dev.send("first-wish", to="coder")
        dev.drain()
        print(log_path(dev.bus, first).read_text())
        assert project.outcome(first).get("changed_files") == ["first.txt"], project.outcome(first)
        second = iterate(dev.bus, first, "second-wish").id
        dev.drain()
    print(log := log_path(dev.bus, second).read_text())
    assert project.outcome(second).get("changed_files") == ["second.txt"]
    assert f"{name} resumes the conversation" in log and "a new conversation" not in log
    assert "index.lock" not in log
    assert "first-wish" in heard["second.txt"]
    assert sorted(home.rglob("*")) == at_home
