"""The routes, the Agent Card and the listening socket."""

import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from email.utils import formatdate
from typing import Any

import uvicorn
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes import create_jsonrpc_routes, create_rest_routes
from a2a.types import AgentCard
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from a2a_tui import __version__
from a2a_tui.agents.manifests import AgentInfo, list_agents
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.errors import BusError, InputError
from a2a_tui.gateway.handler import Handler
from a2a_tui.gateway.keep_alive import KeepAlive
from a2a_tui.gateway.poller import Poller
from a2a_tui.gateway.request_checks import CARD_PATHS, RPC_PATH, Guard, KeepingParts, is_loopback
from a2a_tui.gateway.service import Service
from a2a_tui.gateway.task_view import Json, as_unicode
from a2a_tui.protocol.a2a_parts import EXTENSION
from a2a_tui.protocol.request import DEFAULT_METHOD
from a2a_tui.protocol.safe_names import checked_id, digest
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
    """Serve until a signal comes. `announce` gets the URL once connections are accepted."""
    host, port = address
    if checked_id(name, "name").casefold() == bus.me.casefold():
        raise InputError(f"{name} is your own name, and carries your trust; give another with --as")
    if not (token or is_loopback(host)):
        raise InputError(f"'{host}' is not loopback, so it needs a token: set {TOKEN_VARIABLE}")
    with suppress(BusError):  # The agent may be newer than this clone.
        transact(bus, carry_only, patience=5)
    poller = Poller(bus)
    handler = Handler(Service(bus, agent, name), poller)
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


def find_agent(bus: Bus, name: str) -> AgentInfo:
    agents = {agent.id: agent for agent in list_agents(bus)}
    if name not in agents:
        known = one_line(", ".join(agents), 400) or "none"
        raise InputError(f"no agent named {one_line(name, 60)} is on this bus. It has: {known}")
    return agents[name]


def card_routes(bus: Bus, first_seen: AgentInfo, *, needs_token: bool) -> list[Route]:
    def card(request: Request) -> Response:
        # Its tasks can still be read after its manifest is gone.
        agent = next((a for a in list_agents(bus) if a.id == first_seen.id), first_seen)
        body = _card(agent, str(request.base_url).rstrip("/"), needs_token)
        if request.headers.get("a2a-version", "0.3").startswith("0."):
            body = agent_card_to_dict(ParseDict(body, AgentCard()))  # Adds the fields of 0.3.
        tag, tip = f'"{digest(repr(body))}"', bus.branch.tip()
        headers = {"ETag": tag, "Cache-Control": "max-age=60", "Vary": "A2A-Version"}
        if tip:
            headers["Last-Modified"] = formatdate(bus.repository.commit(tip).time, usegmt=True)
        if tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        return JSONResponse(body, headers=headers)

    return [Route(path, card) for path in CARD_PATHS]


def _card(agent: AgentInfo, url: str, needs_token: bool) -> Any:
    about = agent.description or agent.role or f"{agent.id}, an agent on a task bus"
    methods = [name for name in agent.capabilities if name.strip() and not {"*", "?"} & set(name)]
    extension = {"uri": EXTENSION, "description": "In a message's metadata, `method` picks a skill"}
    card: Json = {
        "name": agent.id,
        "description": about,
        "version": __version__,
        "supportedInterfaces": [
            {"url": url, "protocolBinding": binding, "protocolVersion": version}
            for binding, version in (("JSONRPC", "1.0"), ("HTTP+JSON", "1.0"), ("JSONRPC", "0.3"))
        ],
        "capabilities": {"streaming": True, "pushNotifications": False, "extensions": [extension]},
        "defaultInputModes": ["text/plain", "application/json", "*/*"],
        "defaultOutputModes": ["text/plain", "application/json", "*/*"],
        "skills": [
            {"id": method, "name": method, "description": about, "tags": [agent.id]}
            for method in dict.fromkeys(methods or [DEFAULT_METHOD])
        ],
    }
    if needs_token:
        card["securitySchemes"] = {"bearer": {"httpAuthSecurityScheme": {"scheme": "bearer"}}}
        card["securityRequirements"] = [{"schemes": {"bearer": {}}}]
    return as_unicode(card)
