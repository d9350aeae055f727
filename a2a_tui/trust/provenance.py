"""Whose signature stands behind a request, an answer or a decision."""

from collections.abc import Container

from a2a_tui.bus.conflicting_versions import rivals_of
from a2a_tui.bus.decisions import recorded_on
from a2a_tui.bus.draft import Draft, View, tip_of
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import File, Files, Snapshot
from a2a_tui.bus.task_record import Record, content_of, load_if_valid, read_request
from a2a_tui.bus.trust.keyring import Signer
from a2a_tui.git.blob import FILE, Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import limits
from a2a_tui.protocol.decision import ACCEPT_ANSWER, Decision
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.response import Response
from a2a_tui.protocol.safe_names import path_key
from a2a_tui.text import one_line
from a2a_tui.trust.resent_requests import original_of, repeats

_QUEUES = (Place.WAITING, Place.INBOX, Place.PROCESSING, Place.ARCHIVE)
_OF_REQUESTS = (*_QUEUES, Place.RIVAL)
_OF_ANSWERS = (Place.RESPONSE, Place.RIVAL)


@dataclass(frozen=True)
class Source:
    signer: Signer
    files: View | None = None
    """The bus as it was signed."""


class Provenance:
    """Finds who signed a task's files.

    Bytes are judged by the first commit that had them, so moving them lends no trust.
    """

    def __init__(self, bus: BusReader, view: View) -> None:
        self._bus, self._view = bus, view
        self._tip = tip_of(view)
        self.keyring, self.servers = bus.trust()
        self.removals = bus.removals()
        self._last_signed: tuple[Signer, Snapshot] | None = None
        """The requests of a batch all came in one commit."""

    def of_request(self, record: Record) -> Signer:
        file, request = record.request_file, record.stored_request
        return self.of_words(request, file.blob, record.files) if file and request else _UNSIGNED

    def of_words(self, request: Request, blob: Blob, now: Files | None = None) -> Signer:
        source = self._source(request.id, blob, _OF_REQUESTS)
        signer, then = source.signer, source.files
        if not (signer.name and then):
            return signer
        if now and any(then.blob(a.path) != now.blob(a.path) for a in request.attachments):
            return _mismatched(signer, "an attachment was changed after it was signed")
        return self.speaking_as(signer, request.sender_id, then, request.id)

    def of_resent_words(self, record: Record) -> Signer:
        """Return who signed the words of a request that a decision sent again under a new id."""
        stored, words = record.stored_request, record.body.request
        for _ in range(limits.CHAIN_DEPTH):
            if not (stored and words and (found := original_of(self._bus.repository, stored))):
                break
            file, stored = found
            opened = content_of(self._view, file, stored, {})
            earlier = None if opened.failure else opened.message
            if not (isinstance(earlier, Request) and repeats(words, earlier)):
                break
            if not stored.is_resent:
                return self.of_words(stored, file.blob)
        return Signer("unsigned", why="it is not known here to repeat what its sender signed")

    def of_answer(self, record: Record) -> Signer:
        file, response = record.response_file, record.response
        source = self._source(record.id, file.blob, _OF_ANSWERS) if file else Source(_UNSIGNED)
        signer, then = source.signer, source.files
        if not (signer.name and then):
            return signer
        signed = Record(then, record.id)
        if signed.response_file == file and signed.envelope != record.envelope:
            return _mismatched(signer, "its envelope was changed after it was signed")
        return self.speaking_as(
            signer, response.processed_by if response else None, then, record.id
        )

    def of_decision(self, decision: Decision, blob: Blob, directory: str) -> Signer:
        """Return who signed a decision that lies in `directory`, under the decisions."""
        source = self._source(directory, blob, (Place.DECISION,))
        signer, then = source.signer, source.files
        if signer.name and then and all(b != blob for _, b in recorded_on(then, directory)):
            return _only_kept(signer)
        if signer.name not in (None, decision.decided_by):
            return _mismatched(signer, f"{signer.name} signed it as {decision.decided_by}")
        return signer

    def of_version(self, record: Record, blob: Blob) -> Signer | None:
        """Return who signed a request or an answer that the task has or had, else None."""
        if record.request_file and record.request_file.blob == blob:
            return self.of_request(record)
        if record.response_file and record.response_file.blob == blob:
            return self.of_answer(record)
        if isinstance(request := read_request(File(f"{record.id}.json", blob)), Request):
            return self.of_words(request, blob)
        if (response := load_if_valid(Response, blob)) is None:
            return None
        source = self._source(record.id, blob, _OF_ANSWERS)
        then = source.files or self._view
        return self.speaking_as(source.signer, response.processed_by, then, record.id)

    def when_signed(self, record: Record) -> View | None:
        """Return the bus as the request's signer saw it."""
        file = record.request_file
        return self._source(record.id, file.blob, _OF_REQUESTS).files if file else None

    def is_impostors_answer(self, record: Record) -> bool:
        """Whether it names an agent that lists keys, and none of those stands behind it."""
        file, name = record.response_file, record.response and record.response.processed_by
        if not (file and name) or self.of_answer(record).name:
            return False
        then = self._source(record.id, file.blob, _OF_ANSWERS).files or self._view
        return bool(self._servers_of(name, then))

    def of_cancel(self, record: Record) -> Signer:
        file = record.cancel_file
        places = (Place.CANCEL,)
        return self._source(path_key(record.id), file.blob, places).signer if file else _UNSIGNED

    def speaking_as(self, signer: Signer, name: str | None, then: View, task_id: str) -> Signer:
        """Return the signer, marked as mismatched if it may not speak as `name`.

        Anyone may sign under a name that is nobody's; it then counts as the signer's own.
        """
        if signer.name is None or name in (None, signer.name):
            return signer
        servers = self._servers_of(name or "", then)
        if signer.name in servers or not (servers or self.keyring.has(name or "")):
            return signer
        why = f"{signer.name} signed it as {name}"
        if not servers:
            return _mismatched(signer, why)
        if self._serves(signer.name, name or "", then) or self._is_accepted(name, then, task_id):
            return signer
        owners = ", ".join(sorted(servers))
        why += f", an agent that {owners} had not shared. If both only chose one name, {owners}"
        return _mismatched(signer, f"{why} can run `agent share` or `agent accept`")

    def _serves(self, participant: str, agent: str, then: Files) -> bool:
        """Whether they served the agent then, or its owners have shared it with them since."""
        manifest = then.blob(path := then.layout.manifest(agent))
        is_shared = manifest and self.servers.was_shared_later(path, manifest.id, participant)
        return bool(is_shared) or participant in self._servers_of(agent, then)

    def _is_accepted(self, agent: str | None, then: View, task_id: str) -> bool:
        """Whether the agent's owner accepted what the commit of `then` did to the task."""
        if not (agent and isinstance(then, Snapshot)):
            return False
        for event in self._bus.history.events(self._tip, task_id):
            is_decision = event.place is Place.DECISION
            blob = self._bus.repository.blob(event.blob, FILE) if event.blob else None
            found = load_if_valid(Decision, blob) if is_decision else None
            if not (blob and found and (found.action, found.agent) == (ACCEPT_ANSWER, agent)):
                continue
            if then.commit in (found.accepts or ()):
                decider = self.of_decision(found, blob, task_id).name
                if decider and self._serves(decider, agent, then):
                    return True
        return False

    def _servers_of(self, agent: str, then: Files) -> frozenset[str]:
        path = then.layout.manifest(agent)
        return self.servers.of(path, manifest.id if (manifest := then.blob(path)) else None)

    def _source(self, task_id: str, blob: Blob, places: Container[Place]) -> Source:
        events = self._bus.history.events(self._tip, task_id)
        first = next((e for e in events if e.blob == blob.id and e.place in places), None)
        if first is None:
            return self._unpushed(task_id, blob)
        if not ((last := self._last_signed) and last[1].commit == first.commit):
            last = self.keyring.voucher(first.commit), self._bus.snapshot(first.commit)
        signer, then = self._last_signed = last
        if removal := self.removals.disowning(first.commit):
            return Source(_mismatched(signer, f"{removal.partner} had been removed by then"), then)
        # If the bus's directories were renamed, a file may have come in unseen and been moved.
        is_moved = first.place in _QUEUES and any(
            e.commit == first.commit and e.place in _QUEUES and not e.blob for e in events
        )
        if signer.name and (is_moved or then.layout.directories != self._tip.layout.directories):
            signer = Signer("unsigned", why="the bus's directories have changed since it came")
        elif signer.name and first.place is Place.RIVAL and not _is_rival(then, task_id, blob):
            signer = _only_kept(signer)
        return Source(signer, then)

    def _unpushed(self, task_id: str, blob: Blob) -> Source:
        draft = self._view
        if not isinstance(draft, Draft) or blob.id in draft.inherited:
            return Source(_UNSIGNED)
        if (known := Record(draft.tip, task_id).request_file) and known.blob == blob:
            return Source(_UNSIGNED)
        for planned in draft.commits:
            paths = (path for path, new in planned.changes.items() if new == blob)
            if any(found[1] == task_id for found in map(draft.layout.locate, paths) if found):
                mine = Signer("verified", self.keyring.me)
                return Source(_UNSIGNED if planned.author else mine, draft)
        return Source(_UNSIGNED)


_UNSIGNED = Signer("unsigned")


def _is_rival(files: Files, task_id: str, blob: Blob) -> bool:
    """Whether the blob is a rival's own request or answer, and not one of its other files."""
    is_request = isinstance(read_request(File(f"{task_id}.json", blob)), Request)
    kind = "request" if is_request else "response"
    return any(r.content.blob == blob and r.note.kind == kind for r in rivals_of(files, task_id))


def _only_kept(signer: Signer) -> Signer:
    return Signer("unsigned", why=f"{signer.name} only kept a copy of it")


def _mismatched(signer: Signer, why: str) -> Signer:
    return Signer("mismatched", None, signer.fingerprint, one_line(why, 280))
