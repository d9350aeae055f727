"""The bus holds everything, so any gateway can stand in for any other."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gateway.serving import AGENT, serving, stored
from tests.support.world import eventually


def state(gateway, task_id):
    return gateway.task(task_id)["status"]["state"].removeprefix("TASK_STATE_")


def test_a_kill_in_the_middle_of_a_task_loses_nothing(world, ann, bob, tmp_path):
    bob.add_agent("echo", AGENT)
    bob.start("work")
    text = f"until {tmp_path}/go"
    with serving(ann) as first:
        task_id = first.send(text, messageId="once")["id"]
        eventually(lambda: state(first, task_id) == "WORKING")
    with serving(world.join("cat")) as second:
        assert state(second, task_id) == "WORKING"
        (tmp_path / "go").touch()
        done = second.send(text, wait=True, messageId="once")
    assert (done["id"], done["artifacts"][0]["parts"]) == (task_id, [{"text": "released"}])
    assert world.subjects().count(f"Send {task_id}") == 1


def test_repeats_that_race_make_one_task(world, gateway):
    ids = [*["same"] * 4, *"abcd"]
    with ThreadPoolExecutor(8) as pool:
        tasks = list(pool.map(lambda id: gateway.send(messageId=id)["id"], ids))
    assert len(set(tasks[:4])) == 1
    sends = [subject for subject in world.subjects() if subject.startswith("Send ")]
    assert sorted(sends) == sorted(f"Send {id}" for id in set(tasks))
    assert len(sends) == 5

    seen, token = [], ""
    for _ in range(3):
        page = gateway.call("ListTasks", pageSize=2, pageToken=token)["result"]
        seen, token = [*seen, *(task["id"] for task in page["tasks"])], page["nextPageToken"]
    assert (seen, token, page["totalSize"]) == (gateway.listed(), "", 5)
    assert gateway.listed(contextId=tasks[0]) == tasks[:1]


def test_a_repeated_reply_does_not_answer_the_next_question(gateway, bob):
    task_id = gateway.send("ask")["id"]
    bob.drain()
    eventually(lambda: state(gateway, task_id) == "INPUT_REQUIRED")
    gateway.send("ask", taskId=task_id, messageId="reply")
    bob.drain()
    eventually(lambda: state(gateway, task_id) == "INPUT_REQUIRED")
    again = gateway.send("ask", taskId=task_id, messageId="reply")
    assert again["status"]["state"] == "TASK_STATE_INPUT_REQUIRED"
    assert len(again["history"]) == 4
    canceled = gateway.call("CancelTask", id=task_id)["result"]
    assert (canceled["status"]["state"], len(canceled["history"])) == ("TASK_STATE_CANCELED", 4)


def test_a_send_outlives_a_remote_that_is_down_and_a_kill(world, ann, bob):
    bob.add_agent("echo", AGENT)
    with serving(ann) as first:
        world.go_down()
        task = first.send(messageId="offline")
        assert "not yet taken" in task["status"]["message"]["parts"][0]["text"]
        assert first.send(messageId="offline")["id"] == task["id"]
    world.come_up()
    with serving(ann):
        eventually(lambda: f"inbox/{task['id']}.json" in world.paths())
    assert stored(world, task["id"])["origin"] == {"sender_id": "gateway", "via": "gateway"}


def test_a_subtasks_question_reaches_the_client(gateway, bob):
    bob.start("work")
    asked = gateway.send("delegate", wait=True)
    assert asked["status"]["message"]["parts"] == [{"text": "Which one?"}]
    done = gateway.send("blue", wait=True, taskId=asked["id"])
    (subtask,) = done["artifacts"][0]["parts"][1]["data"]["params"]["results"]
    assert subtask["result"]["text"] == "BLUE"
    assert gateway.listed() == [asked["id"]]


def test_a_client_learns_why_a_subtask_does_not_start(ann):
    delegation = '{"status": "delegated", "tasks": [{"to": "wary", "text": "x"}]}'
    ann.add_agent("echo", f"echo '{delegation}'")
    ann.add_agent("wary", trust=[])
    with serving(ann) as gateway:
        task_id = gateway.send()["id"]
        ann.drain()
        status = gateway.task(task_id)["status"]
    assert status["state"] == "TASK_STATE_WORKING"
    assert "whom wary does not trust" in status["message"]["parts"][0]["text"]


@pytest.mark.parametrize("trusted", [[], ["gateway"], ["gateway:gateway"], ["anyone"]])
def test_serve_says_so_if_its_clients_will_wait_for_approval(ann, capfd, trusted):
    ann.add_agent("echo", trust=trusted)
    with serving(ann) as gateway:
        is_locked = "message" in gateway.send()["status"]
    assert ("for your approval" in capfd.readouterr().err) == is_locked == (not trusted)
