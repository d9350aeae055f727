"""Check who calls and how much they send, and keep a message as its client wrote it."""

import codecs
import hmac
import ipaddress
import json
from contextlib import suppress
from typing import Any

from a2a import types
from a2a.compat.v0_3 import conversions
from a2a.compat.v0_3.types import Message as OldMessage
from a2a.server.context import ServerCallContext
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.utils import errors
from a2a.utils.error_handlers import build_rest_error_payload
from a2a.utils.errors import InvalidParamsError
from google.protobuf.json_format import Error, MessageToDict
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from a2a_tui.gateway.task_view import Json
from a2a_tui.text import one_line, size_in_words

BODY_BYTES = 128 * 2**20
"""The largest attachment fits, in base64."""
BODY = "a2a_tui.body"
"""The key under which a request's scope keeps its body."""
RPC_PATH = "/"
CARD_PATHS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
_JSON_TYPES = ("application/json", "application/a2a+json")
_STATUS_NAMES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED"}
_WRITTEN, _SIZE = "a2a_tui.parts", "a2a_tui.size"


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class _Refusal(Exception):
    def __init__(self, status: int, error: errors.A2AError | str) -> None:
        self.status = status
        self.error = errors.InvalidRequestError(error) if isinstance(error, str) else error


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            self._check_caller(request)
            scope[BODY] = await _body(request)
        except ClientDisconnect:
            return None
        except _Refusal as refusal:
            return await _answer(request, refusal)(scope, receive, send)
        unread = [scope[BODY]]

        async def replay() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        return await self._app(scope, replay, send)

    def _check_caller(self, request: Request) -> None:
        headers = request.headers
        host = headers.get("host", "")
        own_origin = f"{request.scope['scheme']}://{host}"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_foreign or headers.get("origin", own_origin) != own_origin:
            raise _Refusal(403, "requests from other sites' web pages are refused")
        if self._token is None:
            # A page can point its own name at this machine, but cannot hide that name.
            name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
            if not is_loopback(name):
                raise _Refusal(403, "with no token, the Host must be localhost or its address")
        elif request.scope["path"] not in CARD_PATHS:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode("latin-1"), self._token.encode())
            if scheme.lower() != "bearer" or not is_right:
                raise _Refusal(401, "send the gateway's token as `Authorization: Bearer …`")


async def _body(request: Request) -> bytes:
    too_large = _Refusal(413, f"a request's body may be at most {size_in_words(BODY_BYTES)}")
    if int(request.headers.get("content-length", 0)) > BODY_BYTES:
        raise too_large
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > BODY_BYTES:
            raise too_large
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if body and media_type not in _JSON_TYPES:
        raise _Refusal(415, errors.ContentTypeNotSupportedError("send application/json"))
    return bytes(body).removeprefix(codecs.BOM_UTF8)


def _answer(request: Request, refusal: _Refusal) -> JSONResponse:
    status, error = refusal.status, refusal.error
    if request.scope["path"] == RPC_PATH:
        described = {"code": errors.JSON_RPC_ERROR_CODE_MAP[type(error)], "message": error.message}
        body: dict[str, Any] = {"jsonrpc": "2.0", "id": None, "error": described}
    else:
        body = build_rest_error_payload(error)
        body["error"] |= {"code": status, "status": _STATUS_NAMES.get(status, "INVALID_ARGUMENT")}
    return JSONResponse(body, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


class KeepingParts(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context, is_rpc = super().build(request), request.scope["path"] == RPC_PATH
        context.state[_SIZE] = len(request.scope[BODY])
        # A body without parts is for the SDK to refuse, if the call needs any.
        with suppress(KeyError, TypeError, ValueError, RecursionError):
            body = json.loads(request.scope[BODY])
            message = (body["params"] if is_rpc else body)["message"]
            context.state[_WRITTEN] = message["parts"]
            if is_rpc and body["method"] in ("message/send", "message/stream"):
                _check_old(message)
        return context


def is_slow_to_read(context: ServerCallContext) -> bool:
    return bool(context.state[_SIZE] > 16 * 2**20)


def exact_message(parsed: types.Message, context: ServerCallContext) -> Json:
    """Return the message exactly as the client wrote it.

    Protobuf rounds long integers and skips what is not base64, so those come from the body.
    """
    try:
        message: Json = MessageToDict(parsed)
    except (Error, ValueError) as error:
        raise InvalidParamsError(one_line(str(error))) from None
    for part, own in zip(message["parts"], context.state[_WRITTEN], strict=True):
        if "raw" in part:
            part["raw"] = own["raw"] if "raw" in own else own["file"]["bytes"]
        elif "data" in part:
            # 0.3 has only objects, so the SDK wraps other values in one.
            is_wrapped = isinstance(own["data"], dict) and not isinstance(part["data"], dict)
            part["data"] = own["data"]["value"] if is_wrapped else own["data"]
    return message


def _check_old(message: Any) -> None:
    """Refuse a 0.3 message that cannot be converted, which the SDK calls an internal error."""
    try:
        conversions.to_core_message(OldMessage.model_validate(message))
    except (Error, KeyError, ValueError) as error:
        raise InvalidParamsError(one_line(f"the message cannot be read: {error}")) from None
