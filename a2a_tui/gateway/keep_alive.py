"""Stock clients give up after 5 s of silence, and a task may take hours."""

import asyncio
from contextvars import ContextVar

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_INTERVAL = 2.0
_JSON, _A2A_JSON, _EVENTS = "application/json", "application/a2a+json", "text/event-stream"
_current: ContextVar["_Response"] = ContextVar("response")


def expect_delay(*, streaming: bool = False) -> None:
    """Let the response begin, with status 200, before its content is known."""
    response = _current.get()
    response.media_type = _EVENTS if streaming else response.json_type


class KeepAlive:
    """Middleware that keeps a slow response alive, and ends the work of a client that has left."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        response = _Response(send, Headers(scope=scope))
        _current.set(response)
        inbound: asyncio.Queue[Message] = asyncio.Queue()
        work = asyncio.ensure_future(self._app(scope, inbound.get, response.send))

        async def listen() -> None:
            while (message := await receive())["type"] != "http.disconnect":
                inbound.put_nowait(message)
            work.cancel()

        listening = asyncio.create_task(listen())
        try:
            while not (await asyncio.wait([work], timeout=_INTERVAL))[0]:
                await response.fill_silence()
        finally:
            listening.cancel()
            work.cancel()
        return None if work.cancelled() else work.result()


class _Response:
    def __init__(self, send: Send, asked: Headers) -> None:
        self._send, self._lock = send, asyncio.Lock()
        named = asked.get("accept", "") + asked.get("content-type", "")
        self.json_type = _A2A_JSON if _A2A_JSON in named else _JSON
        self.media_type: str | None = None
        self._has_begun = self._has_ended = self._is_error_in_stream = False

    async def send(self, message: Message) -> None:
        async with self._lock:
            if message["type"] == "http.response.start":
                return await self._start(message)
            if self._is_error_in_stream:
                message["body"] = b"event: error\ndata: " + message["body"] + b"\n\n"
            self._has_ended = not message.get("more_body")
            return await self._send(message)

    async def fill_silence(self) -> None:
        """Send filler: a comment in a stream, or white space before JSON."""
        async with self._lock:
            if self.media_type is None or self._has_ended:
                return
            if not self._has_begun:
                self._has_begun, headers = True, [(b"content-type", self.media_type.encode())]
                await self._send({"type": "http.response.start", "status": 200, "headers": headers})
            filler = b": waiting\n\n" if self.media_type == _EVENTS else b" "
            await self._send({"type": "http.response.body", "body": filler, "more_body": True})

    async def _start(self, message: Message) -> None:
        headers = MutableHeaders(scope=message)
        is_stream = headers.get("content-type", "").startswith(_EVENTS)
        if self._has_begun:
            self._is_error_in_stream = self.media_type == _EVENTS and not is_stream
            return
        if headers.get("content-type") == _A2A_JSON:
            headers["content-type"] = self.json_type
        self._has_begun, self.media_type = True, _EVENTS if is_stream else None
        await self._send(message)
