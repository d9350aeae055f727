import json
import socket
from multiprocessing.connection import wait

from tests.gateway.serving import stored
from tests.support.world import eventually

OURS = "urn:a2a-tui:bus:v1"


def test_the_card_claims_what_works(gateway):
    response = gateway.get("/.well-known/agent-card.json")
    card = response.json()
    assert (card["name"], card["description"]) == ("echo", "Shouts")
    assert [skill["id"] for skill in card["skills"]] == ["shout"]
    assert {face["url"] for face in card["supportedInterfaces"]} == {gateway.url}
    assert card["capabilities"]["pushNotifications"] is False
    assert not {"url", "securitySchemes"} & card.keys()
    unchanged = {"A2A-Version": "1.0", "If-None-Match": response.headers["ETag"]}
    assert gateway.get("/.well-known/agent-card.json", unchanged).status_code == 304
    assert gateway.get("/.well-known/agent.json", {}).json()["url"] == gateway.url


def test_parts_arrive_exactly_and_no_url_is_fetched(world, gateway, bob):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        link = {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/a.csv", "filename": "a.csv"}
        file = {"raw": "-_8", "filename": "../../.git/config"}
        parts = [{"text": "hi"}, {"data": {"n": 2**53 + 1}}, link, file]
        task_id = gateway.send(parts=parts, metadata={OURS: {"method": "shout"}})["id"]
        request = stored(world, task_id)
        bob.drain()
        task = eventually(lambda: "artifacts" in (seen := gateway.task(task_id)) and seen)
        assert wait([listener], 0) == []
    assert (request["method"], request["recipient_id"]) == ("shout", "echo")
    assert (request["params"]["n"], request["params"]["links"]) == (2**53 + 1, [link])
    result, returned = task["artifacts"]
    exact = json.loads(result["parts"][1]["metadata"][OURS]["json"])["data"]
    assert exact["params"]["n"] == 2**53 + 1
    assert (returned["name"], returned["parts"][0]["raw"]) == ("config", "+/8=")
    assert link in task["history"][0]["parts"]

    revision = gateway.send("louder", referenceTaskIds=["unknown", task_id])
    assert revision["contextId"] == task["contextId"]
    assert stored(world, revision["id"])["parent_id"] == task_id


def test_an_answer_that_protobuf_cannot_hold_is_still_delivered(world, gateway):
    task_id = gateway.send()["id"]
    deep = json.loads('{"a":' * 80 + "1" + "}" * 80)
    result = {"text": "\ud800", "deep": deep, "wide": 10**400, "links": [{"url": "x:\ud800"}]}
    plain = world.plain_clone()
    plain.answer(task_id)
    response = {"jsonrpc": "2.0", "id": task_id, "result": result}
    plain.write(f"outbox/res_{task_id}.json", json.dumps(response))
    plain.push()
    task = eventually(lambda: "artifacts" in (seen := gateway.task(task_id)) and seen)
    text, data, link = task["artifacts"][0]["parts"]
    assert (text, link) == ({"text": "?"}, {"url": "x:?"})
    assert json.loads(data["metadata"][OURS]["json"])["data"] == {"deep": deep, "wide": 10**400}
    assert gateway.listed(includeArtifacts=True) == [task_id]


def test_files_past_a_responses_limit_are_named_and_not_loaded(world, gateway):
    task_ids = [gateway.send()["id"] for _ in range(2)]
    plain = world.plain_clone()
    for task_id in task_ids:
        plain.answer(task_id)
        plain.write(f"outbox/{task_id}/a.bin", bytes(48 * 2**20))
        plain.write(f"outbox/{task_id}/b.bin", bytes(48 * 2**20))
        plain.write(f"outbox/{task_id}/c.txt", "small")
    plain.push()
    task = eventually(lambda: "artifacts" in (seen := gateway.task(task_ids[0])) and seen)
    _, first, second, small = (artifact["parts"][0] for artifact in task["artifacts"])
    assert (len(first["raw"]), small["raw"]) == (64 * 2**20, "c21hbGw=")
    assert f"outbox/{task_ids[0]}/b.bin" in second["text"]
    page = gateway.call("ListTasks", includeArtifacts=True)["result"]["tasks"]
    parts = [artifact["parts"][0] for task in page for artifact in task["artifacts"]]
    assert sorted(part["filename"] for part in parts if "raw" in part) == [
        "a.bin",
        "c.txt",
        "c.txt",
    ]


def test_version_0_3(gateway, bob):
    def call(method, **params):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return gateway.post(headers={"A2A-Version": "0.3"}, json=body)

    def message(id, *parts):
        return {"kind": "message", "messageId": id, "role": "user", "parts": parts}

    def file(encoded):
        return {"kind": "file", "file": {"bytes": encoded, "name": "a.bin"}}

    bob.start("work")
    parts = {"kind": "text", "text": "hi"}, {"kind": "data", "data": {"n": 1}}, file("+/8=")
    done = call("message/send", message=message("m1", *parts)).json()["result"]
    assert done["status"]["state"] == "completed"
    assert done["artifacts"][0]["parts"][1]["data"]["params"]["n"] == 1
    assert done["artifacts"][1]["parts"][0]["file"]["bytes"] == "+/8="
    assert call("tasks/get", id=done["id"]).json()["result"] == done
    assert call("tasks/cancel", id=done["id"]).json()["error"]["code"] == -32002
    for broken in ("a", "!!!!"):
        refused = call("message/send", message=message("m2", file(broken))).json()
        assert refused["error"]["code"] == -32602

    lines = call("message/stream", message=message("m3", parts[0])).text.splitlines()
    events = [json.loads(line[5:])["result"] for line in lines if line.startswith("data:")]
    assert events[0]["kind"] == "task"
    assert (events[-1]["status"]["state"], events[-1]["final"]) == ("completed", True)
