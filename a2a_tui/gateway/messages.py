"""A client's message, as it wrote it."""

import json
from contextlib import suppress
from typing import Any

from a2a import types
from a2a.server.context import ServerCallContext
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.utils.errors import InvalidParamsError
from google.protobuf.json_format import Error, MessageToDict
from starlette.requests import Request

from a2a_tui.gateway.guard import BODY
from a2a_tui.gateway.views import Json
from a2a_tui.protocol.a2a import data_part


class KeepingBody(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state[BODY] = request.scope[BODY]
        return context


def exact_message(parsed: types.Message, context: ServerCallContext) -> Json:
    """Protobuf has rounded the long integers of data parts, so they come from the body."""
    try:
        message: Json = MessageToDict(parsed)
    except (Error, ValueError) as error:
        raise InvalidParamsError(str(error)) from None
    if any("data" in part for part in message["parts"]):
        with suppress(KeyError, TypeError, ValueError):
            body: Any = json.loads(context.state[BODY])
            written = body.get("params", body)["message"]["parts"]
            for part, own in zip(message["parts"], written, strict=True):
                if "data" in part and data_part(own["data"])["data"] == part["data"]:
                    part["data"] = own["data"]
    return message
