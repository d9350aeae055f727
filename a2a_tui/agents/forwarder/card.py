"""Read an Agent Card, and learn from it where to call and how to present the key."""

import os
from collections.abc import Generator
from dataclasses import dataclass, field
from urllib.parse import quote_plus

import httpx
from a2a.client.card_resolver import parse_agent_card
from a2a.types import AgentCard
from google.protobuf.json_format import ParseError

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.protocol import jsonfile
from a2a_tui.text import one_line

BINDINGS = ["JSONRPC", "HTTP+JSON"]
BUSY = (429, 502, 503, 504)
_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")


class OutOfReach(TaskFailed):
    """Another try may succeed."""


class RateLimited(OutOfReach):
    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


@dataclass(frozen=True)
class Address:
    url: str
    key_env: str | None
    key: str = field(repr=False)

    @classmethod
    def of(cls, url: str, key_env: str | None) -> "Address":
        key = os.environ.get(key_env, "").strip() if key_env else ""
        return cls(url, key_env, key)

    def is_origin_of(self, url: httpx.URL) -> bool:
        own = httpx.URL(self.url)
        return (url.scheme, url.host, url.port) == (own.scheme, own.host, own.port)

    def hide(self, text: str) -> str:
        """Return the remote's words about itself without its secrets, to go on the bus."""
        for spelling in (self.key, quote_plus(self.key)) if self.key else ():
            text = text.replace(spelling, "[key]")
        return text.replace(httpx.URL(self.url).netloc.decode(), "[address]")

    def refusal(self, status: int) -> str:
        hint = f"check ${self.key_env}" if self.key_env else "name its key with --key-env"
        return f"the A2A agent answered HTTP {status}" + (f": {hint}" * (status in (401, 403)))


class Key(httpx.Auth):
    """Presents the key as the card asks, and only to the configured origin."""

    def __init__(self, address: Address, card: AgentCard | None = None) -> None:
        self._address = address
        self._place, self._name, self._prefix = _scheme(card or AgentCard())

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if (key := self._address.key) and self._address.is_origin_of(request.url):
            if self._place == "query":
                request.url = request.url.copy_set_param(self._name, key)
            elif self._place == "cookie":
                request.headers["Cookie"] = f"{self._name}={key}"
            else:
                request.headers[self._name] = self._prefix + key
        yield request


async def read_card(address: Address) -> AgentCard:
    """Return the Agent Card, with only the interfaces that we can and may call."""
    if address.key_env and not address.key:
        raise TaskFailed(f"the variable {address.key_env}, which holds the agent's key, is not set")
    if not (address.key.isascii() and address.key.isprintable()):
        raise TaskFailed(f"the key in {address.key_env} holds characters that HTTP cannot carry")
    try:
        card = parse_agent_card(jsonfile.load_object(await _download(address)))
        usable = [i for i in card.supported_interfaces if i.protocol_binding in BINDINGS]
        near = [i for i in usable if address.is_origin_of(httpx.URL(i.url))]
    except (jsonfile.Invalid, ParseError, httpx.InvalidURL) as error:
        problem = one_line(address.hide(str(error)), 300)
        raise TaskFailed(f"what it serves is no Agent Card: {problem}") from None
    if not usable:
        raise TaskFailed("its Agent Card lists no JSON-RPC or HTTP+JSON interface")
    if address.key and not near:
        raise TaskFailed(
            "its Agent Card names another scheme, host or port, where the key is not sent."
            " If you trust that address, give it to --a2a"
        )
    if not address.key and card.security_requirements and all(_required(card)):
        raise TaskFailed("its Agent Card asks for a key: name the variable with --key-env")
    del card.supported_interfaces[:]
    card.supported_interfaces.extend(near or usable)
    return card


async def _download(address: Address) -> bytes:
    base = address.url.rstrip("/")
    try:
        async with httpx.AsyncClient(timeout=15) as http:
            for url in [base] if base.endswith(".json") else [base + path for path in _PATHS]:
                status, body = await _get(http, url, httpx.Auth())
                if status in (401, 403) and address.key:
                    status, body = await _get(http, url, Key(address))
                if status != 404:
                    break
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = address.hide(str(error)) or type(error).__name__
        raise OutOfReach(f"cannot reach the A2A agent: {cause}") from None
    if status == 200:
        return body
    problem = "there is no Agent Card" if status == 404 else address.refusal(status)
    problem += ", a redirect, which is not followed" * (300 <= status < 400)
    if status == 429:
        raise RateLimited(problem)
    raise (OutOfReach if status in BUSY else TaskFailed)(problem)


async def _get(http: httpx.AsyncClient, url: str, auth: httpx.Auth) -> tuple[int, bytes]:
    body = bytearray()
    async with http.stream("GET", url, auth=auth) as response:
        async for chunk in response.aiter_bytes():
            body += chunk
            jsonfile.check_size(len(body))
    return response.status_code, bytes(body)


def _required(card: AgentCard) -> list[list[str]]:
    """Return the sets of security schemes of which any one will do."""
    return [sorted(requirement.schemes) for requirement in card.security_requirements]


def _scheme(card: AgentCard) -> tuple[str, str, str]:
    """Return where the key goes, under which name, and after what.

    OAuth tokens are bearer tokens.
    """
    required = [name for names in _required(card) for name in names]
    for name in required or sorted(card.security_schemes):
        scheme = card.security_schemes.get(name)
        kind = scheme.WhichOneof("scheme") if scheme else None
        if scheme and kind == "api_key_security_scheme":
            key = scheme.api_key_security_scheme
            return key.location.lower(), key.name, ""
        if scheme and kind == "http_auth_security_scheme":
            word = scheme.http_auth_security_scheme.scheme.capitalize() or "Bearer"
            return "header", "Authorization", f"{word} "
        if kind in ("oauth2_security_scheme", "open_id_connect_security_scheme"):
            break
    return "header", "Authorization", "Bearer "
