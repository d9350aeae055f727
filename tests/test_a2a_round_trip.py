"""Stock client, gateway, Ann's clone, a bare remote, Bob's clone, forwarder, stock agent."""

import asyncio
import threading
import time
import uuid

import pytest
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_data_parts, new_data_part

from tests.gateway.serving import serving
from tests.support.a2a_agent import BINARY, stock_agent
from tests.support.world import eventually

State = types.TaskState
LONG_SECONDS = 11


@pytest.fixture
def ends(ann, bob):
    with stock_agent() as remote:
        bob.cli("agent", "add", "echo", "--a2a", remote.url, "--trust", "anyone")
        bob.start("work")
        with serving(ann) as gateway:
            yield gateway.url, remote


def request(text, *parts, **fields):
    message = types.Message(message_id=str(uuid.uuid4()), role=types.Role.ROLE_USER, **fields)
    message.parts.extend([types.Part(text=text), *parts])
    return types.SendMessageRequest(message=message)


async def send(client, *arguments, **fields):
    (answer,) = [event async for event in client.send_message(request(*arguments, **fields))]
    return answer.task


def parts_of(task):
    return [part for artifact in task.artifacts for part in artifact.parts]


async def test_a_file_a_question_and_a_task_that_outlasts_the_clients_timeout(world, ends):
    url, remote = ends
    async with await create_client(url, ClientConfig(streaming=False)) as client:
        file, link = types.Part(raw=BINARY, filename="a.bin"), types.Part(url=f"{remote.url}/x")
        done = await send(client, "héllo", new_data_part({"n": 3}), file, link)
        assert done.status.state == State.TASK_STATE_COMPLETED
        for parts, text in (remote.messages[0].parts, "héllo"), (parts_of(done), "HÉLLO"):
            assert [part.text for part in parts if part.text] == [text]
            assert get_data_parts(parts) == [{"n": 3}]
            assert [(part.filename, part.raw) for part in parts if part.raw] == [("a.bin", BINARY)]
            assert [part.url for part in parts if part.url] == [link.url]
        assert "/x" not in [seen.url.path for seen in remote.requests]
        assert f"outbox/{done.id}/a.bin" in world.paths()

        asked = await send(client, "ask", context_id=done.context_id)
        assert asked.status.state == State.TASK_STATE_INPUT_REQUIRED
        assert asked.status.message.parts[0].text == "Which colour?"
        answered = await send(client, "blue", task_id=asked.id)
        assert (answered.id, parts_of(answered)[0].text) == (asked.id, "BLUE")
        first, question, reply = remote.messages
        assert (question.context_id, reply.task_id) == (first.context_id, question.task_id)

        began, waiting = time.monotonic(), asyncio.create_task(send(client, "hold on"))
        await asyncio.to_thread(eventually, lambda: len(remote.messages) == 4)
        threading.Timer(LONG_SECONDS, remote.release.set).start()
        assert parts_of(await waiting)[0].text == "HOLD ON"
        assert time.monotonic() - began > 10


async def test_a_stream_and_a_cancel(ends):
    url, remote = ends
    async with await create_client(url) as client:
        stream = client.send_message(request("hold"))
        task = (await anext(stream)).task
        await asyncio.to_thread(eventually, lambda: remote.messages)
        await client.cancel_task(types.CancelTaskRequest(id=task.id))
        events = [event async for event in stream]
        assert events[-1].status_update.status.state == State.TASK_STATE_CANCELED
    await asyncio.to_thread(eventually, lambda: remote.canceled == [remote.messages[0].task_id])
