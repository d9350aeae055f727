"""Put the routes together, and listen."""

import logging
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from a2a.server.routes import create_jsonrpc_routes, create_rest_routes
from starlette.applications import Starlette
from starlette.routing import Route

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.errors import BusError, InputError
from a2a_tui.gateway.card import card_routes, find_agent
from a2a_tui.gateway.desk import Desk
from a2a_tui.gateway.guard import RPC_PATH, Guard, is_loopback
from a2a_tui.gateway.handler import Handler
from a2a_tui.gateway.keep_alive import KeepAlive
from a2a_tui.gateway.messages import KeepingParts
from a2a_tui.gateway.poller import Poller
from a2a_tui.protocol.names import checked_id
from a2a_tui.text import one_line

TOKEN_VARIABLE = "A2A_TUI_TOKEN"


def serve(
    bus: Bus,
    agent: str,
    name: str,
    address: tuple[str, int],
    token: str | None,
    announce: Callable[[str], None],
) -> None:
    """Until a signal ends it. `announce` gets the URL once connections are accepted."""
    host, port = address
    if checked_id(name, "name").casefold() == bus.me.casefold():
        raise InputError(f"{name} is your own name, and carries your trust; give another with --as")
    if not (token or is_loopback(host)):
        raise InputError(f"'{host}' is not loopback, so it needs a token: set {TOKEN_VARIABLE}")
    with suppress(BusError):  # The agent may be newer than this clone.
        transact(bus, carry_only, patience=5)
    poller = Poller(bus)
    handler = Handler(Desk(bus, agent, name), poller)
    routes = [
        *card_routes(bus, find_agent(bus, agent), needs_token=bool(token)),
        *create_jsonrpc_routes(handler, RPC_PATH, KeepingParts(), enable_v0_3_compat=True),
        # The rest repeat these under any first segment, for tenants.
        *(r for r in create_rest_routes(handler, KeepingParts()) if isinstance(r, Route)),
    ]
    app = Guard(KeepAlive(Starlette(routes=routes, lifespan=lambda _: poller.running())), token)
    config = uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1)
    log = logging.StreamHandler()
    log.setFormatter(_OneLine())
    logging.basicConfig(level=logging.WARNING, handlers=[log])
    with _listen(host, port) as listener:
        shown = f"[{host}]" if ":" in host else host
        announce(f"http://{shown}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


class _OneLine(logging.Formatter):
    """The SDK logs a client's own words, and a traceback for each of its mistakes."""

    def format(self, record: logging.LogRecord) -> str:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        return one_line(record.getMessage() + cause, 400)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from None
