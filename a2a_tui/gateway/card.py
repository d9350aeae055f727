"""The Agent Card, from the manifest as it stands."""

from email.utils import formatdate
from typing import Any

from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.types import AgentCard
from google.protobuf.json_format import ParseDict
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from a2a_tui import __version__
from a2a_tui.bus.bus import Bus
from a2a_tui.errors import InputError
from a2a_tui.gateway.guard import CARD_PATHS
from a2a_tui.gateway.views import Json, as_unicode
from a2a_tui.operations.agents import AgentInfo, list_agents
from a2a_tui.protocol.a2a import EXTENSION
from a2a_tui.protocol.names import digest
from a2a_tui.protocol.request import DEFAULT_METHOD
from a2a_tui.text import one_line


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
