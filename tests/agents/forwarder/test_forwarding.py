import json

import pytest
from google.protobuf.json_format import MessageToDict

from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.tasks import submit
from tests.support.a2a_agent import BINARY, stock_agent
from tests.support.world import eventually


@pytest.mark.parametrize(
    "server",
    [{}, {"streaming": False}, {"binding": "HTTP+JSON"}, {"version": "0.3"}],
    ids=["streaming", "polling", "rest", "0.3"],
)
def test_text_data_files_links_and_questions_go_both_ways(ann, bob, server):
    with stock_agent(**server) as remote:
        bob.add_agent(command=None, a2a=remote.url)
        data = {"n": 3, "id": 2**60 + 1, "links": [{"url": f"{remote.url}/linked"}]}
        ann.write("attachments/full/a.bin", BINARY)
        listed = [{"name": "a.bin", "path": "attachments/full/a.bin"}]
        params = data | {"raw_prompt": "héllo", "attachments": listed}
        ann.drop("full", recipient_id="echo", params=params, sender_id="ann")
        asking = ann.send("ask")
        bob.drain()
        assert bob.show("full").response["result"].items() >= (data | {"text": "HÉLLO"}).items()
        assert (bob.root / "outbox/full/a.bin").read_bytes() == BINARY
        assert "/linked" not in [request.url.path for request in remote.requests]
        assert bob.show(asking).response["result"]["question"] == "Which colour?"

        ann.sync()
        reply = ann.cli("answer", asking, "blue").stdout.strip()
        bob.drain()
        assert bob.show(reply).response["result"] == {"text": "BLUE"}
        asked, replied = [m for m in remote.messages if m.parts[0].text in ("ask", "blue")]
        assert asked.task_id == replied.task_id != asking
        assert (len(remote.messages), remote.canceled) == (3, [])
        spoken = {r.headers.get("a2a-version") for r in remote.requests if r.method == "POST"}
        assert spoken == {server.get("version", "1.0")}


def test_each_ending_reaches_the_bus_without_the_address(ann, bob, remote):
    expected = {
        "fail": (ErrorCode.HANDLER_FAILED, "failed: no paper at http://[address]"),
        "reject": (ErrorCode.REJECTED, "rejected the task: not my job"),
        "login": (ErrorCode.HANDLER_FAILED, "wants someone to sign in"),
    }
    for act in (*expected, "chat"):
        ann.send(act, task_id=act)
    bob.drain()
    for act, (code, words) in expected.items():
        error = bob.show(act).response["error"]
        assert error["code"] == code and words in error["message"]
    assert bob.show("chat").response["result"] == {"text": "hi"}


def test_a_revision_shares_the_context_and_refers_to_its_parent(ann, bob, remote):
    first = ann.send("one")
    bob.drain()
    submit.iterate(bob.bus, first, "two")
    bob.drain()
    one, two = remote.messages
    assert (two.context_id, list(two.reference_task_ids)) == (one.context_id, [one.task_id])
    assert two.parts[0].text == "two"


def test_an_a2a_clients_context_and_metadata_are_carried_on(ann, bob, remote):
    for name, context in ("a", "ours"), ("b", "ours"), ("c", "other"):
        metadata = {"tone": "dry", "urn:a2a-tui:bus:v1": {"to": "echo"}}
        message = {"parts": [{"text": name}], "contextId": context, "metadata": metadata}
        call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
        ann.write(f"inbox/{name}.json", json.dumps(call))
    ann.sync()
    bob.drain()
    contexts = {message.parts[0].text: message.context_id for message in remote.messages}
    assert contexts["a"] == contexts["b"] != contexts["c"]
    assert not {"ours", "other"} & set(contexts.values())
    assert MessageToDict(remote.messages[0].metadata) == {"tone": "dry"}


def test_progress_is_live_and_a_cancel_reaches_the_remote(ann, bob, remote):
    running = ann.send("hold")
    bob.start("work")
    eventually(lambda: remote.messages)
    eventually(lambda: "working: warming up" in bob.cli("logs", running).stdout)
    ann.cli("cancel", running)
    eventually(lambda: remote.canceled == [remote.messages[0].task_id])
    eventually(lambda: bob.state(running) == "canceled")

    asking = ann.send("ask")
    ann.cli("wait", asking)
    ann.cli("cancel", asking)
    eventually(lambda: remote.canceled == [message.task_id for message in remote.messages])


def test_a_timeout_cancels_the_remote_task(ann, bob, remote):
    bob.add_agent(command=None, a2a=remote.url, timeout=15)
    task = ann.send("hold")
    bob.drain()
    assert bob.show(task).response["error"]["code"] == ErrorCode.TIMED_OUT
    assert remote.canceled == [remote.messages[0].task_id]
