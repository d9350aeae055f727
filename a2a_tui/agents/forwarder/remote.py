"""Calls to the remote agent, in JSON, with patience for an outage and errors fit for the bus."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar

import httpx
from a2a.client import Client, ClientConfig, ClientFactory
from a2a.types import CancelTaskRequest, GetTaskRequest, SendMessageRequest
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from a2a_tui.agents.forwarder.card import (
    BINDINGS,
    BUSY,
    Address,
    Key,
    OutOfReach,
    RateLimited,
    read_card,
)
from a2a_tui.agents.forwarder.kind import ForwarderKind
from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.usage_limits import is_permanent, retry_after
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.text import one_line

Json = dict[str, Any]
T = TypeVar("T")
_CALL_SECONDS = 120
_BAD_INPUT = (errors.InvalidParamsError, errors.ContentTypeNotSupportedError)


class Unconfirmed(OutOfReach):
    """The call may or may not have arrived."""


async def _read_if_limited(response: httpx.Response) -> None:
    """Read why a call got a 429, which the SDK leaves unread if it asked for a stream."""
    if response.status_code == 429:
        await asyncio.wait_for(response.aread(), _CALL_SECONDS)


class Remote:
    _client: Client

    def __init__(self, agent: AgentConfig, log: Callable[[str], None]) -> None:
        kind = ForwarderKind.of(agent)
        self.address = Address.of(kind.a2a, agent.key_env)
        self._patience, self._log = kind.retry_seconds(), log

    @asynccontextmanager
    async def connected(self) -> AsyncIterator["Remote"]:
        card = await self.patiently(lambda: read_card(self.address))
        # A send may be silent for as long as its task takes.
        timeout = httpx.Timeout(30, read=None)
        auth, hooks = Key(self.address, card), {"response": [_read_if_limited]}
        async with httpx.AsyncClient(auth=auth, timeout=timeout, event_hooks=hooks) as http:
            config = ClientConfig(
                polling=not card.capabilities.streaming,
                httpx_client=http,
                supported_protocol_bindings=list(BINDINGS),
            )
            with self._explained():
                self._client = ClientFactory(config).create(card)
            yield self

    def log(self, line: str) -> None:
        self._log(self.address.hide(line))

    async def send(self, message: Json, on_event: Callable[[Json], bool]) -> None:
        """Send a message, and pass on each StreamResponse until there is no more or `on_event` has
        had enough."""
        with self._explained():
            request = ParseDict({"message": message}, SendMessageRequest())
            async for event in self._client.send_message(request):
                if on_event(MessageToDict(event)):
                    return

    async def get(self, task_id: str, history: int = 0) -> Json:
        request = GetTaskRequest(id=task_id, history_length=history)
        return await self.patiently(lambda: self._call(self._client.get_task(request)))

    async def cancel(self, task_id: str) -> None:
        await self._call(self._client.cancel_task(CancelTaskRequest(id=task_id)))

    async def patiently(self, attempt: Callable[[], Awaitable[T]]) -> T:
        deadline, pause = time.monotonic() + self._patience, 0.25
        while True:
            try:
                return await attempt()
            except OutOfReach as outage:
                asked = (outage.seconds or 0) if isinstance(outage, RateLimited) else 0
                if time.monotonic() + max(asked, 0) >= deadline:
                    raise
                self.log(f"{outage}; trying again")
            await asyncio.sleep(max(pause, asked))
            pause = min(2 * pause, 5)

    async def _call(self, call: Awaitable[Any]) -> Json:
        with self._explained():
            return dict(MessageToDict(await asyncio.wait_for(call, _CALL_SECONDS)))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn a failed call into an error of our own.

        The libraries' own messages quote the URL.
        """
        try:
            yield
        except (errors.A2AError, httpx.HTTPError, ParseError, ValueError, TimeoutError) as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> TaskFailed:
        cause = error.__cause__ or error
        if isinstance(cause, httpx.HTTPStatusError) and "Client" in type(error).__name__:
            status = cause.response.status_code
            if status == 429 and is_permanent(said := cause.response.text):
                said = one_line(self.address.hide(said), 600)
                message = f"{self.address.refusal(status)}, and waiting would not help: {said}"
                return TaskFailed(message, ErrorCode.LIMIT_REACHED)
            if status == 429:
                return RateLimited(
                    self.address.refusal(status), retry_after(cause.response.headers)
                )
            kind = OutOfReach if status == 503 else Unconfirmed
            return (kind if status in BUSY else TaskFailed)(self.address.refusal(status))
        if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout):
            return OutOfReach("cannot reach the A2A agent")
        if isinstance(cause, httpx.TransportError) or isinstance(error, TimeoutError):
            return Unconfirmed("the connection to the A2A agent broke")
        if isinstance(error, errors.TaskNotFoundError):
            return TaskFailed("the A2A agent no longer knows the task; a retry starts it anew")
        code = (
            ErrorCode.INVALID_PARAMS if isinstance(error, _BAD_INPUT) else ErrorCode.HANDLER_FAILED
        )
        said = one_line(self.address.hide(str(error)), 2000)
        return TaskFailed(f"the call to the A2A agent failed: {said}", code)
