"""Qwen Code from npm, against a scripted model."""

import pytest

from tests.agents.preset.real_programs import qwen_pointed_at
from tests.support.assistants import envelope, outcome, real_assistant
from tests.support.model_server import ModelServer, Reply
from tests.support.world import eventually


@pytest.mark.parametrize("action", ["allow-once", "deny"])
def test_it_writes_a_file_only_with_permission(ann, tmp_path, monkeypatch, action):
    real_assistant("qwen", tmp_path / "user", monkeypatch)

    def model(body):
        if not body.get("tools") or any(m["role"] == "tool" for m in body["messages"]):
            return "That is all."
        (run,) = ann.bus.runs.all()
        path = ann.bus.runs.scratch(run.nonce) / "output" / "hello.txt"
        return Reply(tools=[("write_file", {"file_path": str(path), "content": "hello bus\n"})])

    with ModelServer(model) as server:
        ann.add_agent("coder", None, **qwen_pointed_at(server.url, monkeypatch))
        task = ann.send("Write hello.txt", to="coder")
        worker = ann.start("work", "--once")
        eventually(lambda: ann.escalations() or worker.poll() is not None)
        (request,) = ann.escalations()
        assert "+hello bus" in request.sides[0].text
        ann.resolve("PERMISSION", action)
        assert worker.wait(120) == 0
    assert outcome(ann, task)["result"]["usage"] == {"input_tokens": 2000, "output_tokens": 100}
    is_allowed = action == "allow-once"
    assert envelope(ann) == ({"hello.txt": "hello bus"} if is_allowed else {})
    assert ("refused_permissions" in outcome(ann, task)["result"]) != is_allowed
