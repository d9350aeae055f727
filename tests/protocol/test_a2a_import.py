import json

import pytest

from a2a_tui.protocol.a2a_parts import EXTENSION
from a2a_tui.protocol.jsonfile import Invalid
from a2a_tui.protocol.request import parse_request
from a2a_tui.queries import task_files
from a2a_tui.tasks import submit
from tests.support.world import shell

PARTS = {
    "SendMessage": [{"text": "Count"}, {"data": {"n": 3}}, {"raw": "AP8=", "filename": "a.bin"}],
    "message/send": [
        {"kind": "text", "text": "Count"},
        {"kind": "data", "data": {"n": 3}},
        {"kind": "file", "file": {"bytes": "AP8=", "name": "a.bin"}},
    ],
}
ECHO = shell('cp "$A2A_INPUT_DIR"/a.bin "$A2A_OUTPUT_DIR"; cat')


def call(method="SendMessage", **fields):
    message = {"messageId": "m", "parts": PARTS[method]} | fields
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}})


def test_dropped_calls_are_listed_answered_and_left_unchanged(world, ann, bob, tmp_path):
    bob.add_agent(command=ECHO, capabilities=["count"])
    calls = {
        "new": call(metadata={EXTENSION: {"to": "echo"}}),
        "2": call("message/send", metadata={EXTENSION: {"method": "count"}}),
        "loose": call(),
    }
    for name, text in calls.items():
        ann.write(f"inbox/{name}.json", text)
    ann.sync()
    (tmp_path / "sent.json").write_text(calls["new"])
    submit.send_files(ann.bus, [tmp_path / "sent.json"])
    bob.drain()
    assert (bob.state("loose"), bob.show("loose").task.title) == ("submitted", "Count")
    bob.cli("assign", "loose", "echo")
    again = submit.retry(bob.bus, "new").id
    bob.drain()
    for name in (*calls, "sent", again):
        seen = bob.show(name).response["result"]
        assert (seen["id"], seen["params"]["raw_prompt"], seen["params"]["n"]) == (name, "Count", 3)
        assert (bob.root / f"outbox/{name}/a.bin").read_bytes() == b"\0\xff"
    assert {name: world.read(f"archive/{name}.json") for name in calls} == calls
    (inline,) = [f for f in task_files.files_of(bob.bus, "new") if "attachments/" in f.path]
    assert b"".join(inline.pieces()) == b"\0\xff"


def test_calls_pushed_with_plain_git_run_and_a_bad_one_stops_nothing(world, bob):
    bob.add_agent(command=ECHO)
    bob.add_agent("guarded", ECHO, trust=[])
    good = json.loads(call(metadata={EXTENSION: {"to": "echo"}}))
    plain = world.plain_clone()
    plain.write("inbox/bad.json", call(parts=[{"raw": "?"}]))
    plain.write("inbox/windows.json", "\ufeff" + json.dumps(good, indent=2).replace("\n", "\r\n"))
    plain.write("inbox/rest.json", json.dumps(good["params"]))
    beside = {"recipient_id": "echo", "sender_id": "cy", "timestamp": "2026-05-20T12:00:00Z"}
    plain.write("inbox/named.json", json.dumps(json.loads(call()) | beside))
    plain.write("inbox/held.json", call(metadata={EXTENSION: {"to": "guarded"}}))
    plain.push()
    bob.drain()
    for name in ("windows", "rest", "named"):
        assert (bob.root / f"outbox/{name}/a.bin").read_bytes() == b"\0\xff"
    assert (bob.show("named").task.sender_id, bob.show("rest").task.timestamp) == ("cy", None)
    assert (bob.state("bad"), bob.state("held")) == ("invalid", "submitted")
    assert "1970-01-01" not in bob.cli("escalations").stdout

    bob.resolve("APPROVAL", "approve")
    bob.drain()
    assert (bob.root / "outbox/held/a.bin").read_bytes() == b"\0\xff"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"parts": []}, "parts"), ({"parts": [{"raw": "?"}]}, "base64"), ({"taskId": "t"}, "answer")],
)
def test_a_bad_call_names_its_fault(fields, cause):
    with pytest.raises(Invalid, match=cause):
        parse_request("x.json", call(**fields).encode())
