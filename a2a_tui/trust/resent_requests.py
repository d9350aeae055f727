"""Whether a request that a decision sent again still says what its sender wrote."""

import re

from a2a_tui.bus.snapshot import File
from a2a_tui.bus.task_record import read_request
from a2a_tui.git.blob import FILE
from a2a_tui.git.repository import Repository
from a2a_tui.protocol.request import Request


def original_of(repository: Repository, request: Request) -> tuple[File, Request] | None:
    """Return the request that a resent one names as its source, if the repository has it."""
    blob_id = request.origin_part("source_blob") or ""
    if not (request.is_resent and re.fullmatch("[0-9a-f]{40}", blob_id)):
        return None
    file = File(f"{request.origin_part('source_id')}.json", repository.blob(blob_id, FILE))
    original = read_request(file) if repository.has(blob_id) else None
    return (file, original) if isinstance(original, Request) else None


def repeats(request: Request, original: Request) -> bool:
    """Whether the two differ in nothing but what sending again must change."""
    return _words(request) == _words(original)


def _words(request: Request) -> object:
    fields = request.model_dump(exclude={"id", "sender_id", "timestamp", "origin"})
    listed = fields["params"].pop("attachments", None)
    files = sorted((file.name, file.sha256 or "") for file in request.attachments)
    given = {key: value for key, value in fields.items() if value is not None}
    return request.first_sender, given, files, len(listed) if type(listed) is list else listed
