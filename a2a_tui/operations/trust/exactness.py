"""Exactly what an agent would read for a task."""

import hashlib

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import View
from a2a_tui.bus.record import Record
from a2a_tui.git.blob import Blob
from a2a_tui.operations.lookup import ancestors
from a2a_tui.protocol import limits


def exact_bytes(bus: Bus, view: View, record: Record) -> str:
    """What an approval is bound to: the request, every file that it lists, and its context."""
    hashes = [_sha256(blob) if blob else "absent" for blob in _asked(record)]
    hashes += [id for earlier in ancestors(bus, view, record) for id in blob_ids(earlier)]
    return hashlib.sha256(" ".join(hashes).encode(errors="backslashreplace")).hexdigest()


def blob_ids(record: Record) -> list[str]:
    """Of a task's request, attachments, answer and envelope."""
    blobs = [*_asked(record), record.response_file.blob if record.response_file else None]
    envelope = (f"{name}:{blob.id}" for name, blob in sorted(record.envelope.items()))
    return [*(blob.id if blob else "absent" for blob in blobs), *envelope]


def _asked(record: Record) -> list[Blob | None]:
    listed = record.request.attachments if record.request else []
    request = record.request_file.blob if record.request_file else None
    return [request, *(record.files.blob(attachment.path) for attachment in listed)]


def _sha256(blob: Blob) -> str:
    is_readable = blob.is_regular and blob.size() <= limits.FILE_BYTES
    return hashlib.sha256(blob.read()).hexdigest() if is_readable else blob.id
