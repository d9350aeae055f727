"""A2A's operations. The SDK's own handler would miss whatever happens on another machine."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from typing import Any, NoReturn, TypeVar

from a2a import types
from a2a.server.context import ServerCallContext as Context
from a2a.server.events.event_queue import Event
from a2a.server.request_handlers.request_handler import RequestHandler
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields as check_required
from a2a.utils.task import apply_history_length, validate_history_length
from google.protobuf.json_format import ParseDict

from a2a_tui.errors import BusError, InputError
from a2a_tui.gateway.keep_alive import expect_delay
from a2a_tui.gateway.poller import Poller
from a2a_tui.gateway.request_checks import exact_message, is_slow_to_read
from a2a_tui.gateway.service import Service
from a2a_tui.gateway.task_view import Allowance, page_of
from a2a_tui.protocol.task import State
from a2a_tui.text import one_line

T = TypeVar("T")
Seen = tuple[types.Task, State]
_CANCEL_SECONDS = 30


class Handler(RequestHandler):
    def __init__(self, service: Service, poller: Poller) -> None:
        self._service, self._poller = service, poller

    async def on_message_send(
        self, params: types.SendMessageRequest, context: Context
    ) -> types.Task:
        task_id = await self._accept(params, context, streaming=False)
        at_once = params.configuration.return_immediately
        task = await self._until(task_id, lambda state: at_once or _is_settled(state))
        return apply_history_length(task, params.configuration)

    async def on_message_send_stream(
        self, params: types.SendMessageRequest, context: Context
    ) -> AsyncGenerator[Event]:
        task_id = await self._accept(params, context, streaming=True)
        task, state = await self._look(task_id)
        yield apply_history_length(task, params.configuration)
        if _is_settled(state):
            # Clients take a status, not a task, as the end of a stream.
            yield _status_event(task)
            return
        async for event in self._updates(task, _is_settled):
            yield event

    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: Context
    ) -> AsyncGenerator[Event]:
        await self._poller.refresh()
        task, state = await self._look(params.id)
        if state.is_final:
            raise errors.UnsupportedOperationError(f"the task is already {state}")
        yield task
        async for event in self._updates(task, lambda state: state.is_final):
            yield event

    async def on_get_task(self, params: types.GetTaskRequest, context: Context) -> types.Task:
        check_required(params)
        validate_history_length(params)
        await self._poller.refresh()
        return apply_history_length((await self._look(params.id))[0], params)

    async def on_list_tasks(
        self, params: types.ListTasksRequest, context: Context
    ) -> types.ListTasksResponse:
        validate_history_length(params)
        page_of([], params)  # A bad size or token is refused before the response can begin.
        await self._poller.refresh()
        expect_delay()
        return await _in_thread(lambda: page_of(self._service.views(), params))

    async def on_cancel_task(self, params: types.CancelTaskRequest, context: Context) -> types.Task:
        check_required(params)
        await self._poller.refresh()
        await _in_thread(lambda: self._service.check_cancelable(params.id))
        expect_delay()
        await _in_thread(lambda: self._service.cancel(params.id))
        await self._poller.refresh(patience=0)
        with suppress(TimeoutError):
            async with asyncio.timeout(_CANCEL_SECONDS):
                return await self._until(params.id, lambda state: state.is_final)
        return (await self._look(params.id))[0]

    async def _no_push(self, params: Any, context: Context) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push

    async def on_get_extended_agent_card(self, params: Any, context: Context) -> NoReturn:
        raise errors.UnsupportedOperationError("there is no extended card")

    async def _accept(
        self, params: types.SendMessageRequest, context: Context, *, streaming: bool
    ) -> str:
        check_required(params)
        validate_history_length(params.configuration)
        if params.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError
        if is_slow_to_read(context):
            expect_delay(streaming=streaming)
        if params.message.task_id:
            await self._poller.refresh()
        # Refuse now: once the response has begun, it can have no status but 200.
        incoming = await _in_thread(
            lambda: self._service.read(exact_message(params.message, context))
        )
        expect_delay(streaming=streaming)
        task_id = await _in_thread(lambda: self._service.send(incoming))
        await self._poller.refresh(patience=0)  # It delivers what the remote has not taken.
        return task_id

    async def _look(self, task_id: str) -> Seen:
        def look() -> Seen:
            view = self._service.view(task_id)
            return ParseDict(view.task(Allowance()), types.Task()), view.state

        return await _in_thread(look)

    async def _watch(self, task_id: str) -> AsyncGenerator[Seen]:
        """Yield the task now, and after each change to the bus."""
        with self._poller.wanted():
            while True:
                change = self._poller.next_change
                yield await self._look(task_id)
                await change.wait()

    async def _until(self, task_id: str, is_done: Callable[[State], bool]) -> types.Task:
        async with aclosing(self._watch(task_id)) as looks:
            while not is_done((seen := await anext(looks))[1]):
                pass
        return seen[0]

    async def _updates(
        self, told: types.Task, is_done: Callable[[State], bool]
    ) -> AsyncGenerator[Event]:
        async with aclosing(self._watch(told.id)) as looks:
            async for task, state in looks:
                for artifact in task.artifacts:
                    yield types.TaskArtifactUpdateEvent(
                        task_id=task.id,
                        context_id=task.context_id,
                        artifact=artifact,
                        last_chunk=True,
                    )
                before, now = told.status, task.status
                if (before.state, before.message) != (now.state, now.message):
                    yield _status_event(told := task)
                if is_done(state):
                    return


def _is_settled(state: State) -> bool:
    return state.is_final or state is State.INPUT_REQUIRED


def _status_event(task: types.Task) -> types.TaskStatusUpdateEvent:
    return types.TaskStatusUpdateEvent(
        task_id=task.id, context_id=task.context_id, status=task.status
    )


async def _in_thread(call: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(call)
    except InputError as error:
        raise errors.InvalidParamsError(one_line(str(error), 600)) from None
    except (BusError, OSError) as error:
        raise errors.InternalError(one_line(str(error), 600)) from None
