"""Build a request."""

from collections.abc import Mapping, Sequence
from typing import Any

from a2a_tui.bus.snapshot import File
from a2a_tui.bus.task_record import read_request
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.layout import attachment_entry
from a2a_tui.protocol.request import Request, origin
from a2a_tui.protocol.safe_names import new_id


@dataclass(frozen=True)
class Outgoing:
    id: str
    request: bytes
    attachments: Mapping[str, Blob]
    parsed: Request | None = None
    """In the clear, even if `request` is sealed."""
    clear: "Outgoing | None" = None
    """If it is sealed, what it was before."""
    quoted: Sequence[str] = ()
    """The tasks whose answers it repeats."""

    @property
    def readable(self) -> tuple[Blob, Mapping[str, Blob]]:
        """Its message and its files in the clear, as they are scanned for secrets."""
        clear = self.clear or self
        return Blob.of(clear.request), clear.attachments

    @property
    def batch(self) -> str | None:
        return self.parsed.batch if self.parsed else None


def compose(
    sender: str, fields: Mapping[str, Any], files: Mapping[str, Blob], task_id: str | None = None
) -> Outgoing:
    task_id = task_id or new_id()
    params = dict(fields["params"])
    if files:
        params["attachments"] = [
            attachment_entry(task_id, name, blob.sha256()) for name, blob in files.items()
        ]
    document = {"jsonrpc": "2.0", "method": fields["method"], "params": params}
    # Tasks are shown and started by their times, and a batch has many in each millisecond.
    now = jsonfile.now("microseconds") if fields.get("batch") else jsonfile.now()
    document |= {"id": task_id, "sender_id": sender, "timestamp": now}
    document |= {k: v for k, v in fields.items() if k not in document and v is not None}
    document.setdefault("origin", origin(sender, "direct"))
    data = jsonfile.dump(document)
    # Read as it will be on the bus, so that it is parsed only once.
    if isinstance(parsed := read_request(File(f"{task_id}.json", Blob.of(data))), str):
        raise jsonfile.Invalid(parsed)
    return Outgoing(task_id, data, files, parsed)


def again(
    sender: str,
    request: Request,
    source: Blob,
    files: Mapping[str, Blob],
    via: str,
    extra: Mapping[str, Any],
    task_id: str | None = None,
) -> Outgoing:
    """Compose the same request under a new id. Its words stay those of its first sender."""
    inherited = {"origin": origin(request.first_sender, via, request.id, source.id)}
    return compose(sender, request.model_dump() | inherited | dict(extra), files, task_id)
