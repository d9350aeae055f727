import codecs
import json

from tests.gateway.serving import message

JSON = {"Content-Type": "application/json"}
BAD_MESSAGES = [
    message(parts=[]),
    message(parts=[{}]),
    message(parts=[{"raw": "!!!!"}]),
    message(parts=[{"text": 5}]),
    message(parts=[{"text": "x" * 9 * 2**20}]),
    message(parts=[{"data": {"n": 10**400}}]),
    message(parts=[{"data": json.loads("[" * 150 + "]" * 150)}]),
    message(parts=[{"raw": "", "filename": f"{n}.txt"} for n in range(2001)]),
    message(messageId=""),
    message(metadata={"urn:a2a-tui:bus:v1": {"method": 5}}),
]


def test_json_rpc_codes(gateway, world):
    before = world.subjects()
    assert gateway.post(headers=JSON, content=b"{").json()["error"]["code"] == -32700
    assert gateway.post(json={"method": "GetTask"}).json()["error"]["code"] == -32600
    assert gateway.code("Dance") == -32601
    assert [gateway.code("SendMessage", message=m) for m in BAD_MESSAGES] == [-32602] * 10
    assert gateway.code("ListTasks", pageToken="made up") == -32602
    assert gateway.code("ListTasks", pageSize=0) == -32602
    for method in ("GetTask", "CancelTask", "SubscribeToTask"):
        assert gateway.code(method, id="../config/a2a-environment") == -32001
    assert gateway.code("SendMessage", message=message(taskId="unknown")) == -32001
    assert gateway.code("ListTaskPushNotificationConfigs", taskId="any") == -32003
    push = {"taskPushNotificationConfig": {"url": gateway.url}}
    assert gateway.code("SendMessage", message=message(), configuration=push) == -32003
    assert gateway.code("GetExtendedAgentCard") == -32004
    call = {"jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {}}
    assert gateway.post(headers={"A2A-Version": "9.0"}, json=call).json()["error"]["code"] == -32009
    assert world.subjects() == before

    task_id = gateway.send()["id"]
    assert gateway.code("SendMessage", message=message(taskId=task_id)) == -32004
    assert gateway.code("SendMessage", message=message(taskId=task_id, contextId="x")) == -32602
    canceled = gateway.call("CancelTask", id=task_id)["result"]
    assert canceled["status"]["state"] == "TASK_STATE_CANCELED"
    assert gateway.code("CancelTask", id=task_id) == -32002
    assert gateway.code("SubscribeToTask", id=task_id) == -32004


def test_http_statuses(gateway):
    sent = [gateway.post("/message:send", json={"message": m}) for m in BAD_MESSAGES]
    assert [response.status_code for response in sent] == [400] * 10
    assert gateway.post("/message:stream", JSON, content=b"\xff{").status_code == 400
    assert gateway.get("/tasks?pageSize=many").status_code == 400
    missing = gateway.get("/tasks/unknown")
    assert missing.status_code == 404
    assert missing.json()["error"]["details"][0]["reason"] == "TASK_NOT_FOUND"

    body = json.dumps({"message": message(), "configuration": {"returnImmediately": True}})
    with_bom = gateway.post("/message:send", JSON, content=codecs.BOM_UTF8 + body.encode())
    assert with_bom.json()["task"]["status"]["state"] == "TASK_STATE_SUBMITTED"


def test_other_tasks_of_the_bus_do_not_exist_for_a_client(gateway, ann):
    private = ann.send("between us")
    own = gateway.send()["id"]
    assert gateway.listed() == [own]
    assert gateway.code("GetTask", id=private) == gateway.code("CancelTask", id=private) == -32001
    assert gateway.code("GetTask", id=own[:8]) == -32001
