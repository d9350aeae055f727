"""Whose signature stands behind a request, an answer or a decision."""

from collections.abc import Container
from dataclasses import dataclass

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.keyring import Signer
from a2a_tui.bus.record import Record
from a2a_tui.bus.snapshot import Files, Snapshot
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.names import path_key
from a2a_tui.protocol.request import Request
from a2a_tui.text import one_line

_OF_REQUESTS = (Place.INBOX, Place.PROCESSING, Place.ARCHIVE, Place.RIVAL)
_OF_ANSWERS = (Place.RESPONSE, Place.RIVAL)


@dataclass(frozen=True)
class Source:
    signer: Signer
    files: Files | None = None
    """The bus as it was signed."""


class Provenance:
    """Bytes are judged by the first commit that held them, so moving them lends no trust."""

    def __init__(self, bus: Bus, view: Draft | Snapshot) -> None:
        self._bus, self._view = bus, view
        self._tip = view.tip if isinstance(view, Draft) else view
        self.keyring, self.servers = bus.trust()

    def of_request(self, record: Record) -> Signer:
        file, request = record.request_file, record.request
        return self.of_words(request, file.blob, record.files) if file and request else _UNSIGNED

    def of_words(self, request: Request, blob: Blob, now: Files | None = None) -> Signer:
        source = self._source(request.id, blob, _OF_REQUESTS)
        signer, then = source.signer, source.files
        if not (signer.name and then):
            return signer
        if now and any(then.blob(a.path) != now.blob(a.path) for a in request.attachments):
            return _mismatched(signer, "an attachment was changed after it was signed")
        return self.speaking_as(signer, request.sender_id, then)

    def of_answer(self, record: Record) -> Signer:
        file, response = record.response_file, record.response
        source = self._source(record.id, file.blob, _OF_ANSWERS) if file else Source(_UNSIGNED)
        signer, then = source.signer, source.files
        if not (signer.name and then):
            return signer
        signed = Record(then, record.id)
        if signed.response_file == file and signed.envelope != record.envelope:
            return _mismatched(signer, "its envelope was changed after it was signed")
        return self.speaking_as(signer, response.processed_by if response else None, then)

    def of_decision(self, decision: Decision, blob: Blob, directory: str) -> Signer:
        """`directory` is the one that it lies in, under the decisions."""
        signer = self._source(directory, blob, (Place.DECISION,)).signer
        if signer.name not in (None, decision.decided_by):
            return _mismatched(signer, f"{signer.name} signed it as {decision.decided_by}")
        return signer

    def of_cancel(self, record: Record) -> Signer:
        file = record.cancel_file
        places = (Place.CANCEL,)
        return self._source(path_key(record.id), file.blob, places).signer if file else _UNSIGNED

    def speaking_as(self, signer: Signer, name: str | None, then: Files) -> Signer:
        """Anyone may sign under a name that is nobody's; it then counts as the signer's own."""
        if signer.name is None or name in (None, signer.name):
            return signer
        path = then.layout.manifest(name or "")
        servers = self.servers.of(path, manifest.id if (manifest := then.blob(path)) else None)
        if signer.name in servers or not (servers or self.keyring.has(name or "")):
            return signer
        return _mismatched(signer, f"{signer.name} signed it as {name}")

    def _source(self, task_id: str, blob: Blob, places: Container[Place]) -> Source:
        for event in self._bus.history.events(self._tip, task_id):
            if event.blob == blob.id and event.place in places:
                signer = self.keyring.voucher(event.commit)
                return Source(signer, self._bus.clone.snapshot(event.commit))
        return self._unpushed(task_id, blob)

    def _unpushed(self, task_id: str, blob: Blob) -> Source:
        draft = self._view
        if not isinstance(draft, Draft) or blob.id in draft.inherited:
            return Source(_UNSIGNED)
        for planned in draft.commits:
            paths = (path for path, new in planned.changes.items() if new == blob)
            if any(found[1] == task_id for found in map(draft.layout.locate, paths) if found):
                mine = Signer("verified", self.keyring.me)
                return Source(_UNSIGNED if planned.author else mine, draft)
        return Source(_UNSIGNED)


_UNSIGNED = Signer("unsigned")


def _mismatched(signer: Signer, why: str) -> Signer:
    return Signer("mismatched", None, signer.fingerprint, one_line(why))
