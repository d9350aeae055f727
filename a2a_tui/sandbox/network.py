"""Give one sandboxed command its proxy, in the way that each mechanism needs."""

import asyncio
import os
import secrets
import socket
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from a2a_tui.sandbox.hosts import Host
from a2a_tui.sandbox.proxy import USER, Proxy

_LAUNCHER = Path(__file__).with_name("listen_inside.py")
_PORT_INSIDE = 61080
"""Above those that the kernel hands out, and unlikely to be wanted by a task's own server."""
_FIRST_UNPRIVILEGED_PORT = 1024


@dataclass(frozen=True)
class Network:
    """What a mechanism must do for the command to reach its hosts."""

    variables: Mapping[str, str]
    launcher: Sequence[str] = ()
    """The words to put before the command, inside the sandbox."""
    read: Sequence[Path] = ()
    """What the launcher must see."""
    reachable: Sequence[Host] = ()
    """The addresses of this machine, with their ports, that the command must be let connect to."""


@contextmanager
def in_own_namespace(
    hosts: Iterable[str], log: Callable[[str], object], folder: Path
) -> Iterator[Network]:
    """Serve a command that has nothing but a loopback of its own, as under bubblewrap.

    The proxy, and each allowed port of this machine, then listens there and nowhere else.
    `folder` is one that only this user can enter, and that the command can write to.
    """
    allowed = [Host.parse(host) for host in hosts]
    direct = _direct(allowed)
    port = next(port for port in count(_PORT_INSIDE) if all(port != h.port for h in direct))
    places: dict[str, Host | None] = {f"127.0.0.1:{port}": None}
    for host in direct:
        for address in [host.name] if host.address else ["127.0.0.1", "::1"]:
            places[f"{address}:{host.port}"] = host
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as door,
        Proxy(allowed, log) as proxy,
    ):
        held = os.open(folder, os.O_PATH)
        try:
            door.bind(f"/proc/self/fd/{held}/proxy")  # A socket's own path must be short.
        finally:
            os.close(held)
        door.listen(1)
        proxy.start(_take_listeners(proxy, door, places))
        python = os.path.realpath(sys.executable)
        yield Network(
            _variables(f"http://127.0.0.1:{port}", allowed),
            launcher=[python, "-I", "-S", str(_LAUNCHER), str(folder), ",".join(places)],
            read=[_LAUNCHER, Path(python), Path(sys.base_prefix, sys.platlibdir)],
        )


@contextmanager
def on_shared_loopback(hosts: Iterable[str], log: Callable[[str], object]) -> Iterator[Network]:
    """Serve a command that shares this machine's network, as under Landlock.

    Anyone here can connect to the proxy, so it asks for a password that only the command has.
    """
    allowed, password = [Host.parse(host) for host in hosts], secrets.token_hex(16)
    with Proxy(allowed, log, password) as proxy:
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        port = listener.getsockname()[1]
        proxy.start(proxy.serve(listener))
        yield Network(
            _variables(f"http://{USER}:{password}@127.0.0.1:{port}", allowed),
            reachable=[
                Host(address, host.port)
                for host in (Host("127.0.0.1", port), *_direct(allowed))
                for address in ([host.name] if host.address else ["127.0.0.1", "::1"])
            ],
        )


def _direct(allowed: Sequence[Host]) -> list[Host]:
    """Return the allowed ports of this machine that are reached without the proxy.

    A low one is not among them, as nothing in a sandbox may listen on it.
    """
    return [h for h in allowed if h.is_loopback and (h.port or 0) >= _FIRST_UNPRIVILEGED_PORT]


def _variables(url: str, allowed: Sequence[Host]) -> dict[str, str]:
    by_proxy = {host.name for host in allowed if host not in _direct(allowed)}
    # A task's own servers are on its loopback, where the proxy would not look for them.
    own = ",".join(name for name in ("localhost", "127.0.0.1", "::1") if name not in by_proxy)
    named = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": own}
    return {
        **named,
        **{name.upper(): value for name, value in named.items()},
        "NODE_USE_ENV_PROXY": "1",
        "YARN_HTTP_PROXY": url,
        "YARN_HTTPS_PROXY": url,
    }


async def _take_listeners(
    proxy: Proxy, door: socket.socket, places: Mapping[str, Host | None]
) -> None:
    """Serve the sockets that the launcher hands over. It comes first, and nobody comes after."""
    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    with door:
        door.setblocking(False)
        line, _ = await loop.sock_accept(door)
    with line:
        loop.add_reader(line, is_readable.set)
        try:
            while await is_readable.wait():
                is_readable.clear()
                try:
                    place, descriptors, *_ = socket.recv_fds(line, 100, 1)
                except BlockingIOError:
                    continue
                if not descriptors:
                    return
                listener = socket.socket(fileno=descriptors[0])
                listener.set_inheritable(False)
                proxy.start(proxy.serve(listener, places[place.decode()]))
        finally:
            loop.remove_reader(line)
