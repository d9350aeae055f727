"""Read a file of the bus as a request, a response or another model."""

from functools import lru_cache

from a2a_tui.bus.snapshot import File, message_bytes
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.jsonfile import Invalid, M
from a2a_tui.protocol.request import Request, parse_request
from a2a_tui.protocol.response import Response, parse_response

_CACHED_BYTES = 16_384


def load_if_valid(model: type[M], blob: Blob | None) -> M | None:
    try:
        return jsonfile.load(model, message_bytes(blob)) if blob else None
    except Invalid:
        return None


def read_request(file: File) -> Request | str:
    """The request, or why it is invalid."""
    is_small = file.blob.size() <= _CACHED_BYTES
    return (_parsed_request if is_small else _parsed_request.__wrapped__)(file.name, file.blob)


def read_response(task_id: str, file: File) -> Response | str:
    try:
        return parse_response(task_id, file.name, message_bytes(file.blob))
    except Invalid as error:
        return str(error)


@lru_cache(maxsize=4096)
def _parsed_request(name: str, blob: Blob) -> Request | str:
    try:
        return parse_request(name, message_bytes(blob))
    except Invalid as error:
        return str(error)
