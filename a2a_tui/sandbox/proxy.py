"""The HTTP proxy by which a sandboxed command reaches the hosts that it is allowed.

It runs in a thread of the worker, for one command. `network.py` gives it its listening sockets.
"""

import asyncio
import hmac
import ipaddress
import os
import shlex
import socket
import threading
from base64 import b64encode
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import SplitResult, unquote, urlsplit

import h11

from a2a_tui.sandbox.hosts import WEB_PORTS, Host, may_lead_to
from a2a_tui.text import one_line

USER = "task"
Resolver = Callable[[Host], Awaitable[Sequence[str]]]

_CONNECTIONS = 100
"""How many it serves at once. More must wait, as each takes two of the worker's descriptors."""
_LOGGED_LINES = 50
_HEAD_SECONDS = 30
_CONNECT_SECONDS = 10
_CHUNK_BYTES = 65536
_FOR_ONE_HOP = (b"connection", b"keep-alive", b"upgrade", b"expect", b"te", b"host")


class _Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class _Peer:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def write(self, data: bytes | None) -> None:
        self.writer.write(data or b"")
        await self.writer.drain()

    async def event(self, http: h11.Connection) -> Any:
        while (event := http.next_event()) is h11.NEED_DATA:
            http.receive_data(await self.reader.read(_CHUNK_BYTES))
        return event


async def _resolve(host: Host) -> list[str]:
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


class Proxy:
    """Serves inside a `with` block, at the end of which every connection is closed."""

    def __init__(
        self,
        allowed: Iterable[Host],
        log: Callable[[str], object],
        password: str = "",
        resolve: Resolver = _resolve,
    ) -> None:
        self._allowed, self._log, self._resolve = list(allowed), log, resolve
        self._authorization = _basic(USER, password) if password else b""
        self._said: set[str] = set()
        self._free = asyncio.Semaphore(_CONNECTIONS)
        self._tasks: set[asyncio.Task[None]] = set()

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._ending = self._loop.create_future()
        self._thread = threading.Thread(target=self._run, name="proxy", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._ending.set_result, None)
        self._thread.join()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        """Run a coroutine in the proxy's thread, until the proxy ends."""
        self._loop.call_soon_threadsafe(self._spawn, work)

    async def serve(self, listener: socket.socket, target: Host | None = None) -> None:
        """Answer proxy requests on a socket, or else join each connection to `target`."""
        with listener:
            listener.setblocking(False)
            while True:
                await self._free.acquire()
                try:
                    line, _ = await self._loop.sock_accept(listener)
                except OSError:  # Out of descriptors, for now.
                    self._free.release()
                    await asyncio.sleep(0.1)
                else:
                    self._spawn(self._attend(line, target))

    def _run(self) -> None:
        # Unlike asyncio.run, this does not wait for a name lookup that hangs.
        self._loop.run_until_complete(self._until_the_end())
        self._loop.close()

    async def _until_the_end(self) -> None:
        await self._ending
        while tasks := [task for task in self._tasks if not task.done()]:
            await asyncio.sleep(0)  # One that has not begun would not close its socket.
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _attend(self, line: socket.socket, target: Host | None) -> None:
        with suppress(OSError, h11.ProtocolError), line, ExitStack() as held:
            held.callback(self._free.release)
            client = await _peer(held, sock=line)
            try:
                if target:
                    await _join(client, await self._connect(target, held))
                else:
                    await self._answer(client, held)
            except _Refusal as refusal:
                if not target:
                    await client.write(_response_for(refusal))

    async def _answer(self, client: _Peer, held: ExitStack) -> None:
        http = h11.Connection(h11.SERVER)
        try:
            request = await asyncio.wait_for(client.event(http), _HEAD_SECONDS)
        except h11.RemoteProtocolError:
            raise _Refusal(400, "this is an HTTP proxy, and that was no HTTP request") from None
        if not isinstance(request, h11.Request):
            return
        host = self._admit(request)
        is_tunnel = request.method == b"CONNECT"
        upstream = self._upstream(host, "https" if is_tunnel else "http")
        server = await (self._reach(upstream, held) if upstream else self._connect(host, held))
        if not is_tunnel:
            await _forward(client, http, _onward(request, host, upstream), server)
            return
        early = await self._tunnel(server, host, upstream) if upstream else b""
        await client.write(b"HTTP/1.1 200 Connection established\r\n\r\n" + early)
        await server.write(http.trailing_data[0])
        await _join(client, server)

    def _admit(self, request: h11.Request) -> Host:
        given = dict(request.headers).get(b"proxy-authorization", b"")
        if self._authorization and not hmac.compare_digest(given, self._authorization):
            raise _Refusal(407, "this proxy serves one task, which has its password in HTTP_PROXY")
        target, host = request.target.decode(errors="replace"), None
        if request.method == b"CONNECT":
            with suppress(ValueError):
                host = Host.parse(target)
        elif target.lower().startswith("http://"):
            host = Host.of_url(target)
        if host is None or host.port is None or "*" in host.name:
            raise _Refusal(400, "ask for CONNECT HOST:PORT, or for a whole http:// address")
        if not any(allowed.covers(host) for allowed in self._allowed):
            wanted = Host(host.name) if host.port in WEB_PORTS.values() else host
            raise self._refuse(403, f"the sandbox refused {wanted}. {_how_to_allow(wanted)}")
        return host

    async def _connect(self, host: Host, held: ExitStack) -> _Peer:
        """Connect to an address that was checked. A second lookup could give another."""
        try:
            found = await self._resolve(host)
            if not (usable := [one for one in found if may_lead_to(self._allowed, host, one)]):
                with_port = [*self._allowed, host]
                is_enough = may_lead_to(with_port, host, found[0])
                advice = _how_to_allow(host if is_enough else Host(found[0], host.port))
                why = f"it leads to the private address {found[0]}"
                raise self._refuse(403, f"the sandbox refused {host.name}: {why}. {advice}")
            for address in usable[:-1]:
                with suppress(OSError):
                    return await _peer(held, host=address, port=host.port)
            return await _peer(held, host=usable[-1], port=host.port)
        except OSError as error:
            raise self._refuse(502, f"{host} is allowed, but {_unreachable(error)}") from None

    def _upstream(self, host: Host, scheme: str) -> SplitResult | None:
        """Return the proxy that the worker itself would use for a host."""
        url = _variable(f"{scheme}_proxy") or _variable("all_proxy")
        if not url or host.is_loopback or _is_exempt(host, _variable("no_proxy")):
            return None
        url = url if "://" in url else f"http://{url}"
        if Host.of_url(url) is None:
            problem = "the sandbox can only go through an http:// or https:// proxy"
            raise self._refuse(502, f"{problem}. Set {scheme}_proxy to one where the worker runs")
        return urlsplit(url)

    async def _reach(self, upstream: SplitResult, held: ExitStack) -> _Peer:
        port, is_secure = upstream.port or WEB_PORTS[upstream.scheme], upstream.scheme == "https"
        try:
            return await _peer(held, host=upstream.hostname, port=port, ssl=is_secure or None)
        except OSError as error:
            raise self._refuse(502, f"the worker's own proxy {_unreachable(error)}") from None

    async def _tunnel(self, server: _Peer, host: Host, upstream: SplitResult) -> bytes:
        """Ask the worker's own proxy for a tunnel. Return what has already come through it."""
        http, headers = h11.Connection(h11.CLIENT), [("Host", str(host)), *_sign_in(upstream)]
        await server.write(
            http.send(h11.Request(method="CONNECT", target=str(host), headers=headers))
        )
        status = getattr(await server.event(http), "status_code", 502)
        if status // 100 != 2:
            raise self._refuse(502, f"the worker's own proxy answered {status} for {host}")
        return http.trailing_data[0]

    def _refuse(self, status: int, message: str) -> _Refusal:
        """Return a refusal, which the log gets the first time."""
        if message not in self._said and len(self._said) <= _LOGGED_LINES:
            self._said.add(message)
            is_last = len(self._said) > _LOGGED_LINES
            with suppress(OSError):  # A full disk costs the log, not the task.
                self._log("further refused hosts are not listed" if is_last else message)
        return _Refusal(status, message)


def _how_to_allow(host: Host) -> str:
    return f"To allow it, give the agent --allow-host {shlex.quote(str(host))}"


def _unreachable(error: OSError) -> str:
    return f"cannot be reached: {one_line(error.strerror or str(error) or 'no answer')}"


def _response_for(refusal: _Refusal) -> bytes:
    body = f"a2a-tui: {refusal}\n".encode()
    head = [
        f"HTTP/1.1 {refusal.status} {HTTPStatus(refusal.status).phrase}",
        *(['Proxy-Authenticate: Basic realm="a2a-tui"'] if refusal.status == 407 else []),
        *("Content-Type: text/plain", f"Content-Length: {len(body)}", "Connection: close"),
    ]
    return "\r\n".join([*head, "", ""]).encode() + body


async def _peer(held: ExitStack, **where: Any) -> _Peer:
    async with asyncio.timeout(_CONNECT_SECONDS):
        reader, writer = await asyncio.open_connection(**where)
    held.callback(lambda: writer.transport.abort())  # This keeps the writer alive until then.
    # A write then returns once all is sent, so the abort loses nothing. TLS has no such mark.
    if not where.get("ssl"):
        writer.transport.set_write_buffer_limits(0)
    return _Peer(reader, writer)


async def _join(client: _Peer, server: _Peer) -> None:
    """Copy both ways, until both have ended or one breaks."""

    async def copy(source: _Peer, sink: _Peer) -> None:
        while chunk := await source.reader.read(_CHUNK_BYTES):
            await sink.write(chunk)
        if sink.writer.can_write_eof():
            sink.writer.write_eof()
        else:
            sink.writer.close()

    with suppress(ExceptionGroup):
        async with asyncio.TaskGroup() as both:
            both.create_task(copy(client, server))
            both.create_task(copy(server, client))


async def _forward(
    client: _Peer, inward: h11.Connection, request: h11.Request, server: _Peer
) -> None:
    """Pass on one request and its response, as they come. A second one could name another host."""
    outward = h11.Connection(h11.CLIENT)

    async def upload() -> None:
        with suppress(OSError, h11.LocalProtocolError):  # A server may answer early and hang up.
            while inward.their_state is h11.SEND_BODY:
                await server.write(outward.send(await client.event(inward)))
            await client.reader.read(1)
            server.writer.transport.abort()  # The client has gone, so a model can stop.

    await server.write(outward.send(request))
    if inward.they_are_waiting_for_100_continue:
        await client.write(inward.send(h11.InformationalResponse(status_code=100, headers=[])))
    with suppress(ExceptionGroup):
        async with asyncio.TaskGroup() as both:
            uploading = both.create_task(upload())
            while inward.our_state in (h11.SEND_RESPONSE, h11.SEND_BODY):
                event = await server.event(outward)
                if isinstance(event, h11.Response):
                    status, headers = event.status_code, _end_to_end(event)
                    event = h11.Response(status_code=status, reason=event.reason, headers=headers)
                if not isinstance(event, h11.InformationalResponse):
                    await client.write(inward.send(event))
            uploading.cancel()


def _onward(request: h11.Request, host: Host, upstream: SplitResult | None) -> h11.Request:
    """Return a request as it is passed on, naming nothing but the host that was admitted."""
    url, authority = urlsplit(request.target.decode()), str(host).removesuffix(":80")
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    headers = [(b"Host", authority.encode()), *_end_to_end(request)]
    if upstream:
        path, headers = f"http://{authority}{path}", headers + _sign_in(upstream)
    return h11.Request(method=request.method, target=path, headers=headers)


def _end_to_end(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    dropped: tuple[bytes, ...] = _FOR_ONE_HOP
    if b"transfer-encoding" in dict(message.headers):
        dropped += (b"content-length",)  # With both, the next hop might see two messages.
    return [
        (name, value)
        for name, value in message.headers.raw_items()
        if name.lower() not in dropped and not name.lower().startswith(b"proxy-")
    ] + [(b"Connection", b"close")]


def _sign_in(upstream: SplitResult) -> list[tuple[Any, Any]]:
    if not upstream.username:
        return []
    user, password = unquote(upstream.username), unquote(upstream.password or "")
    return [(b"Proxy-Authorization", _basic(user, password))]


def _basic(user: str, password: str) -> bytes:
    return b"Basic " + b64encode(f"{user}:{password}".encode())


def _variable(name: str) -> str:
    return (os.environ.get(name) or os.environ.get(name.upper(), "")).strip()


def _is_exempt(host: Host, no_proxy: str) -> bool:
    """Return whether NO_PROXY names a host: by itself, by its domain or by its network."""
    for entry in no_proxy.lower().replace(",", " ").split():
        domain = entry.lstrip("*.")
        if entry == "*" or any(f".{name}".endswith(f".{domain}") for name in (host.name, host)):
            return True
        with suppress(ValueError):
            if host.address and host.address in ipaddress.ip_network(entry, strict=False):
                return True
    return False
