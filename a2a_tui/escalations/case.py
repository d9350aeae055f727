"""An escalation together with what each of its actions would do."""

import hashlib
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace
from datetime import UTC, datetime
from functools import partial

from a2a_tui.bus import task_moves
from a2a_tui.bus.compactions import as_compacted, finished_files
from a2a_tui.bus.decisions import decisions_on
from a2a_tui.bus.draft import Draft, View
from a2a_tui.bus.inherit_seal import Source, outsiders, sealed_as_due, sealing_of
from a2a_tui.bus.new_request import again
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import File, Files, files_in, shown_text
from a2a_tui.bus.task_record import Record, content_of, load_if_valid, read_request
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.escalation import Action, AwaitedApproval, Escalation, Kind, Side
from a2a_tui.protocol.layout import DECISIONS, attachment_directory
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.response import Response
from a2a_tui.protocol.safe_names import digest, is_safe_path
from a2a_tui.protocol.sealed import SEALED_SIGN, seal_on
from a2a_tui.text import inert, one_line


@dataclass(frozen=True)
class Ruling:
    """A decision while it is staged."""

    draft: Draft
    actor: str
    reason: str
    losers: list[File] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)
    """More for the record to say."""
    readers: Collection[str] | None = None
    """Who may read the reason besides the actor. None if nothing sealed is concerned."""

    def reason_in(self, record: Record) -> str:
        """Return the reason, unless it would reach anyone else in this task's answer."""
        if self.readers is None:
            return self.reason
        is_safe = record.is_sealed and {*record.readers} <= {*self.readers, self.actor}
        return self.reason if is_safe else ""

    def set_aside(self, *files: File | None) -> None:
        """Take files from their place and keep them in the decision."""
        self.draft.delete(*files)
        self.losers.extend(filter(None, files))

    def put_all(self, directory: str, files: dict[str, Blob]) -> None:
        """Write files, and keep in the decision any that they overwrite."""
        for file in files_in(directory, files):
            if (old := self.draft.blob(file.path)) and old != file.blob:
                self.losers.append(File(file.path, old))
            self.draft.put(file.path, file.blob)


@dataclass(frozen=True)
class Option:
    name: str
    label: str
    stage: Callable[[Ruling], object] | None = None
    """None for an action that concerns this machine alone and makes no commit."""
    locally: Callable[[], None] | None = None
    local_effect: str | None = None
    assignee: str | None = None
    refusal: str | None = None
    """Why this clone cannot do it. It is then not offered."""


@dataclass(frozen=True)
class Case:
    kind: Kind
    task_id: str | None
    about: Sequence[str]
    """What must stay the same for a decision on it to apply."""
    detail: str
    options: Sequence[Option]
    sides: Callable[[], Iterable[Side]] = tuple
    rival: str | None = None
    has_two_versions: bool = False
    approval: AwaitedApproval | None = None
    related: Sequence[Record] = ()
    """Other tasks, or earlier versions of this one, that a reason may speak of."""

    @property
    def id(self) -> str:
        return digest(self.kind, self.task_id or "", *self.about)

    def escalation(self) -> Escalation:
        actions = tuple(Action(o.name, inert(o.label)) for o in self.options if not o.refusal)
        refused = (f"\n“{o.label}” is not offered: {o.refusal}." for o in self.options if o.refusal)
        detail, sides = inert(self.detail + "".join(refused)), tuple(self.sides())
        return Escalation(
            self.id,
            self.task_id,
            self.kind,
            detail,
            actions,
            sides,
            self.has_two_versions,
            self.approval,
        )


def rejection(
    record: Record,
    note: str = "",
    label: str = "Reject it, and tell the sender",
    verb: str = "rejected",
) -> Option:
    """Return the option that finishes a task as rejected. `note` is added to the error."""
    return Option("reject", label, partial(end_task, record, ErrorCode.REJECTED, verb, note))


def cancellation(record: Record, label: str = "Cancel the task") -> Option:
    """Return the option that finishes a task as canceled."""
    return Option("cancel", label, partial(end_task, record, ErrorCode.CANCELED, "canceled", ""))


def end_task(record: Record, code: ErrorCode, verb: str, note: str, ruling: Ruling) -> None:
    """Answer the task with an error that says who decided, and why."""
    reason = ruling.reason_in(record)
    message = f"{verb} by {ruling.actor}" + (f": {reason}" if reason else "")
    message += f" ({note})" if note else ""
    task_moves.finish_unrun(ruling.draft, record, ruling.actor, code, message)


def called(record: Record) -> str:
    """Return a task's title in quotes, with the name that tells it from others in its batch."""
    task = record.summary()
    name = f" [{one_line(task.name, 40)}]" if task.name and task.name not in task.title else ""
    return f"“{one_line(task.title, 60)}”{name}"


def fingerprint(*files: File | None) -> list[str]:
    return [f"{file.path}:{file.blob.id}" for file in files if file]


def message_in(file: File) -> Request | Response | None:
    """Return the request or the response that a file holds, wherever it lies."""
    return load_if_valid(Response, file.blob) or load_if_valid(Request, file.blob)


def readable_text(view: Files, file: File) -> str:
    """Return a message as this clone can read it: as it is, opened, or as a lock."""
    if not ((message := message_in(file)) and seal_on(message)):
        return shown_text(file.blob)
    try:
        return shown_text(sealing_of(view).open(file.blob, message).message)
    except InputError as closed:
        checksum = file.blob.id[:8]  # So that two locked versions can be told apart.
        return f"{SEALED_SIGN} It cannot be read here: {closed}.\nIts checksum is {checksum}."


def readable_files(view: Files, file: File, stored: dict[str, Blob]) -> dict[str, Blob]:
    """Return the files that go with a message. Of one that cannot be opened, none."""
    opened = content_of(view, file, message_in(file), stored).files
    return stored if opened is None else opened


def message_side(view: Files, label: str, file: File, author: str | None = None) -> Side:
    """Return a request or an answer as a side. Its blob is the one that was signed."""
    if seal_on(message_in(file)):
        label += ", sealed"
    elif (located := view.layout.locate(file.path)) and Record(view, located[1]).is_sealed:
        label += ", NOT sealed"
    return Side(label, file.path, readable_text(view, file), author, blob=file.blob.id)


def request_side(view: Files, label: str, file: File) -> Side:
    side, request = message_side(view, label, file), read_request(file)
    if isinstance(request, Request):
        return replace(side, author=request.shown_sender, time=request.stated_time)
    return side


def committed_side(bus: BusReader, label: str, file: File, commit_id: str | None) -> Side:
    side = message_side(bus.tip(), label, file)
    if commit_id is None:
        return side
    # A decision or a restoration may have put there what someone else wrote.
    located = (tip := bus.tip()).layout.locate(file.path)
    events = bus.history.events(tip, located[1]) if located else ()
    first = next((event.commit for event in events if event.blob == file.blob.id), commit_id)
    commit = bus.repository.commit(first)
    when = datetime.fromtimestamp(min(max(commit.time, 0), 2**34), UTC).isoformat()
    return replace(side, author=commit.author, time=when.replace("+00:00", "Z"))


def resend(
    ruling: Ruling,
    file: File,
    attachments: dict[str, Blob],
    readers: Sequence[str] = (),
    more: Mapping[str, str] | None = None,
) -> str:
    """Stage a request again with `more` keys, and return its new id. `readers` have permission."""
    request, attachments, source = _opened(ruling.draft, file, attachments)
    own = f"{attachment_directory(request.id)}/"
    attachments = {**attachments, **{n: Blob.of(data) for n, data in request.inline_files.items()}}
    listed = {a.name: attachments.get(a.path.removeprefix(own)) for a in request.attachments}
    files = {name: blob for name, blob in listed.items() if blob and is_safe_path(name)}
    # Derived and not random, so that the preview names the id that the request then gets.
    seed = f"{file.blob.id}:{len(decisions_on(ruling.draft, request.id))}"
    new_id = uuid.UUID(bytes=hashlib.sha256(seed.encode()).digest()[:16], version=4)
    outgoing = again(ruling.actor, request, file.blob, files, "resend", more or {}, str(new_id))
    (outgoing,) = sealed_as_due(ruling.draft, [outgoing], readers=readers, source=source)
    task_moves.enqueue(ruling.draft, outgoing.id, Blob.of(outgoing.request), outgoing.attachments)
    return outgoing.id


def permission_to_resend(
    view: View, file: File, attachments: dict[str, Blob], more: Mapping[str, str] | None = None
) -> list[str]:
    """Return for whom `resend` needs permission. Raises InputError if it cannot be done here."""
    request, _, source = _opened(view, file, attachments)
    return outsiders(view, again("trial", request, file.blob, {}, "resend", more or {}), source)


def why_not_resent(view: View, file: File, attachments: dict[str, Blob]) -> str | None:
    """Return why a sealed request cannot be sent again from this clone as it is."""
    try:
        names = permission_to_resend(view, file, attachments) if seal_on(read_request(file)) else []
    except InputError as error:
        return str(error)
    return f"it needs permission for {', '.join(names)}, by `retry --reader`" if names else None


def _opened(
    view: Files, file: File, attachments: dict[str, Blob]
) -> tuple[Request, dict[str, Blob], Source | None]:
    request = read_request(file)
    assert isinstance(request, Request)
    if not (seal := seal_on(request)):
        return request, attachments, None
    opened = content_of(view, file, request, attachments)
    if not isinstance(opened.message, Request) or opened.failure:
        raise InputError(
            "its ciphertext is bound to its id, so only a reader can send it under another, "
            f"and {opened.failure}"
        )
    return (
        opened.message,
        opened.files or {},
        Source(request.id, request.recipient_id, seal.readers),
    )


def restore_the_rest(bus: BusReader, draft: Draft, task_id: str) -> None:
    """Restore a compacted task's decisions, and its request if it has none, but no answer."""
    if (past := as_compacted(bus.history, draft, task_id)) is None:
        return
    wanted = [f"{DECISIONS}/"]
    if not Record(draft, task_id).request_file:
        wanted += [f"{past.layout.archive}/", f"{attachment_directory(task_id)}/"]
    for path, blob in finished_files(past).items():
        if path.startswith(tuple(wanted)) and not draft.blob(path):
            draft.put(path, blob)
