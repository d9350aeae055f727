"""Send a request that lost its id again, under a new one."""

import hashlib
import uuid

from a2a_tui.bus import moves
from a2a_tui.bus.composing import again
from a2a_tui.bus.decisions import decisions_on
from a2a_tui.bus.messages import read_request
from a2a_tui.bus.snapshot import File
from a2a_tui.git.blob import Blob
from a2a_tui.operations.escalations.case import Ruling
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.protocol.names import is_safe_path
from a2a_tui.protocol.request import Request


def resend(ruling: Ruling, file: File, attachments: dict[str, Blob]) -> None:
    request = read_request(file)
    assert isinstance(request, Request)
    own = f"{attachment_directory(request.id)}/"
    attachments = {**attachments, **{n: Blob.of(data) for n, data in request.inline_files.items()}}
    listed = {a.name: attachments.get(a.path.removeprefix(own)) for a in request.attachments}
    files = {name: blob for name, blob in listed.items() if blob and is_safe_path(name)}
    # Derived and not random, so that the preview names the id that the request then gets.
    seed = f"{file.blob.id}:{len(decisions_on(ruling.draft, request.id))}"
    new_id = uuid.UUID(bytes=hashlib.sha256(seed.encode()).digest()[:16], version=4)
    outgoing = again(ruling.actor, request, file.blob, files, "resend", {}, str(new_id))
    moves.enqueue(ruling.draft, outgoing.id, Blob.of(outgoing.request), outgoing.attachments)
