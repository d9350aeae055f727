"""A2A's own SendMessage call, saved as a file, read as a request of the bus.

The file's name is the task's id. In our metadata, `to` names the agent or `method` a capability;
with neither, the task waits for `assign`. The file is archived unchanged.
"""

import hashlib
from typing import Any

from a2a_tui.protocol import a2a_parts
from a2a_tui.protocol.jsonfile import Invalid
from a2a_tui.protocol.layout import attachment_entry

SENDER = "a2a-client"
UNDATED = "1970-01-01T00:00:00Z"
_METHODS = ("SendMessage", "SendStreamingMessage", "message/send", "message/stream")
_KEPT = ("messageId", "contextId", "metadata")


def is_a2a_call(document: dict[str, Any]) -> bool:
    """Return whether a document is an A2A SendMessage call.

    A request of the bus may use such a method too, for parameters of its own.
    """
    document = _as_rpc(document)
    params = document.get("params")
    message = params.get("message") if isinstance(params, dict) else None
    has_parts = isinstance(message, dict) and "parts" in message
    return document.get("method") in _METHODS and (has_parts or "sender_id" not in document)


def translate(
    document: dict[str, Any], task_id: str, default_method: str
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return the call as a request, and its inline files. The RPC's own `id` is not used."""
    document = _as_rpc(document)
    call = document.get("params")
    message = call.get("message") if isinstance(call, dict) else None
    if not (isinstance(message, dict) and message.get("parts")):
        raise Invalid(f'an A2A {document["method"]} call needs "params.message.parts"')
    if message.get("taskId"):
        raise Invalid('a file cannot continue a task: drop "taskId", or use `a2a-tui answer`')
    content = a2a_parts.read_parts(message["parts"])
    params = content.as_params()
    if content.files:
        params["attachments"] = [
            attachment_entry(task_id, name, hashlib.sha256(data).hexdigest())
            for name, data in content.files.items()
        ]
    ours = a2a_parts.own_metadata(call) | a2a_parts.own_metadata(message)
    references = message.get("referenceTaskIds")
    optional = {
        "a2a": {key: message[key] for key in _KEPT if key in message},
        "recipient_id": ours.get("to"),
        "parent_id": references[0] if isinstance(references, list) and references else None,
    }
    request = {"sender_id": SENDER, "timestamp": UNDATED} | document
    request |= {"id": task_id, "method": ours.get("method", default_method), "params": params}
    return request | {key: value for key, value in optional.items() if value}, content.files


def _as_rpc(document: dict[str, Any]) -> dict[str, Any]:
    """Wrap the body of an HTTP+JSON call, which is the params alone, as JSON-RPC."""
    if "method" in document or not isinstance(document.get("message"), dict):
        return document
    beside = {key: value for key, value in document.items() if key != "message"}
    return beside | {"jsonrpc": "2.0", "method": _METHODS[0], "params": document}
