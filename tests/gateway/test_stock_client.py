import asyncio

import pytest
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.utils.errors import TaskNotCancelableError, UnsupportedOperationError
from google.protobuf.json_format import ParseDict

from tests.gateway.serving import message

State = types.TaskState
BINARY = bytes(range(256)) * 40


def request(text, *parts, **fields):
    built = ParseDict({"message": message(text, **fields)}, types.SendMessageRequest())
    built.message.parts.extend(parts)
    return built


async def connect(gateway, binding="JSONRPC", streaming=False):
    config = ClientConfig(streaming=streaming, supported_protocol_bindings=[binding])
    return await create_client(gateway.url, config)


async def send(client, *arguments, **fields):
    return [event async for event in client.send_message(request(*arguments, **fields))]


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
async def test_files_questions_and_failures(gateway, bob, binding):
    bob.start("work")
    async with await connect(gateway, binding) as client:
        (done,) = await send(client, "hi", types.Part(raw=BINARY, filename="a.bin"))
        result, file = done.task.artifacts
        assert done.task.status.state == State.TASK_STATE_COMPLETED
        assert result.parts[0].text == "HI"
        assert (file.parts[0].filename, file.parts[0].raw) == ("a.bin", BINARY)
        with pytest.raises(TaskNotCancelableError):
            await client.cancel_task(types.CancelTaskRequest(id=done.task.id))
        with pytest.raises(UnsupportedOperationError):
            await send(client, "more", taskId=done.task.id)

        (asked,) = await send(client, "ask")
        assert asked.task.status.state == State.TASK_STATE_INPUT_REQUIRED
        assert asked.task.status.message.parts[0].text == "Which one?"
        (answered,) = await send(client, "blue", taskId=asked.task.id)
        assert (answered.task.id, answered.task.context_id) == (asked.task.id, asked.task.id)
        assert answered.task.artifacts[0].parts[0].text == "BLUE"
        assert [m.parts[0].text for m in answered.task.history] == ["ask", "Which one?", "blue"]
        short = await client.get_task(types.GetTaskRequest(id=asked.task.id, history_length=1))
        assert [m.parts[0].text for m in short.history] == ["blue"]

        (failed,) = await send(client, "fail")
        assert failed.task.status.state == State.TASK_STATE_FAILED
        assert "out of paper" in failed.task.status.message.parts[0].text


async def test_clients_outlast_their_timeout_of_five_seconds(gateway, bob, tmp_path):
    bob.start("work", "--jobs", "4")
    ways = [(b, streaming) for b in ("JSONRPC", "HTTP+JSON") for streaming in (False, True)]
    clients = [await connect(gateway, *way) for way in ways]
    waiting = asyncio.gather(*(send(client, f"until {tmp_path}/go") for client in clients))
    while len(await asyncio.to_thread(gateway.listed, status="TASK_STATE_WORKING")) < 4:
        assert not waiting.done(), waiting.result()
    await asyncio.sleep(6)  # The silence is what is tested.
    (tmp_path / "go").touch()

    for client, (_, streaming), events in zip(clients, ways, await waiting, strict=True):
        await client.close()
        if streaming:
            assert events[0].HasField("task")
            assert events[-2].artifact_update.artifact.parts[0].text == "released"
            assert events[-1].status_update.status.state == State.TASK_STATE_COMPLETED
        else:
            assert events[0].task.artifacts[0].parts[0].text == "released"


async def test_a_subscriber_sees_a_running_task_canceled(gateway, bob, tmp_path):
    task_id = gateway.send(f"until {tmp_path}/never")["id"]
    async with await connect(gateway, streaming=True) as client:
        events = client.subscribe(types.SubscribeToTaskRequest(id=task_id))
        assert (await anext(events)).task.status.state == State.TASK_STATE_SUBMITTED
        bob.start("work")
        assert (await anext(events)).status_update.status.state == State.TASK_STATE_WORKING
        canceled = await client.cancel_task(types.CancelTaskRequest(id=task_id))
        rest = [event.status_update.status.state async for event in events]
    assert canceled.status.state == rest[-1] == State.TASK_STATE_CANCELED
