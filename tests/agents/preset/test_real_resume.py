"""The real programs, steered in mid-turn and then asked for a revision."""

import json
import threading
from pathlib import Path

import pytest

from a2a_tui.queries.live_logs import log_path
from a2a_tui.queries.wait import wait
from a2a_tui.tasks.steer import steer
from a2a_tui.tasks.submit import iterate
from tests.agents.preset.dialects import Dialects
from tests.agents.preset.real_programs import WRITING, coder_settings
from tests.coding.project import Project
from tests.support.assistants import real_assistant
from tests.support.model_server import ModelServer, Reply

STEPS = ("first-wish", "second-wish", "third-wish")


@pytest.mark.parametrize("name", [*WRITING, "aider", "qwen"])
def test_the_model_hears_the_earlier_conversation(world, tmp_path, monkeypatch, name):
    real_assistant(name, home := tmp_path / "user", monkeypatch)
    monkeypatch.setenv("SCRIPTED_KEY", "none")
    dev = world.init_local("dev")
    project = Project(world.root / "code", dev)
    heard, is_stuck, may_go_on = {}, threading.Event(), threading.Event()

    def model(body):
        text = json.dumps(body)
        step = max((n for n, wish in enumerate(STEPS) if wish in text), default=None)
        if step is None or not (body.get("tools") or name == "aider"):
            return "A title"
        is_new, file = step not in heard, f"made-{step}.txt"
        heard.setdefault(step, text)
        if step == 0 and (name == "aider" or not is_new):
            is_stuck.set()
            may_go_on.wait(90)
        if name == "aider":
            return f"Done.\n\n{file}\n```\nhello bus\n```\n"
        if not is_new:
            return "Done."
        # A relative path shows in which directory a resumed session works.
        call = WRITING.get(name, WRITING["gemini"])
        if name == "qwen":
            file = str(next(dev.bus.clone.state.glob("conversations/*/*.cwd")) / file)
        return Reply(tools=[call(file)])

    with ModelServer(model) as server:
        server._server.RequestHandlerClass = Dialects
        settings = coder_settings(server.url, name, home, monkeypatch)
        dev.add_agent("coder", None, repo=str(project.root), **settings)
        first = dev.send(STEPS[0], to="coder")
        dev.start("work")
        assert is_stuck.wait(90), log_path(dev.bus, first).read_text()
        second = steer(dev.bus, first, STEPS[1]).id
        wait(dev.bus, first, 120)
        may_go_on.set()
        third = iterate(dev.bus, second, STEPS[2]).id
        wait(dev.bus, third, 120)

    for task in (second, third):
        print(log := log_path(dev.bus, task).read_text(), project.outcome(task))
        assert f"{name} resumes the conversation" in log
        assert "starts a new conversation" not in log
    kept = [] if name == "aider" else ["made-0.txt"]
    assert project.outcome(second)["changed_files"] == [*kept, "made-1.txt"]
    assert project.outcome(third)["changed_files"] == ["made-2.txt"]
    assert not Path(project.worktree(second), "made-2.txt").exists()
    # The prompt's history has neither tool calls nor, once resumed, the answered steps.
    assert all(file in heard[1] for file in kept)
    assert all(words in heard[2] for words in (*STEPS, *kept, "made-1.txt"))
    assert "Earlier request:\\nsecond-wish" not in heard[2]
    # Both made as many requests. Codex's share of the second is unknown, as the first was cut.
    spent = [
        project.outcome(task).get("usage", {}).get("output_tokens") for task in (second, third)
    ]
    assert name == "aider" or spent[0] in (spent[1], None)
