"""A client's message, as it wrote it."""

import json
from contextlib import suppress
from typing import Any

from a2a import types
from a2a.compat.v0_3 import conversions
from a2a.compat.v0_3.types import Message as OldMessage
from a2a.server.context import ServerCallContext
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.utils.errors import InvalidParamsError
from google.protobuf.json_format import Error, MessageToDict
from starlette.requests import Request

from a2a_tui.gateway.guard import BODY, RPC_PATH
from a2a_tui.gateway.views import Json
from a2a_tui.text import one_line

_WRITTEN, _SIZE = "a2a_tui.parts", "a2a_tui.size"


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
    """Protobuf rounds long integers and skips what is not base64, so those come from the body."""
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
    """The SDK would report a 0.3 message that it cannot convert as an internal error."""
    try:
        conversions.to_core_message(OldMessage.model_validate(message))
    except (Error, KeyError, ValueError) as error:
        raise InvalidParamsError(one_line(f"the message cannot be read: {error}")) from None
