"""An escalation together with what each of its actions would do."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from a2a_tui.bus import task_moves
from a2a_tui.bus.compactions import as_compacted, finished_files
from a2a_tui.bus.decisions import decisions_on
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.inherit_seal import Source, sealed_as_due
from a2a_tui.bus.new_request import again
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import File, files_in, shown_text
from a2a_tui.bus.task_record import Record, content_of, read_request
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.escalation import Action, AwaitedApproval, Escalation, Kind, Side
from a2a_tui.protocol.layout import DECISIONS, attachment_directory
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.safe_names import digest, is_safe_path
from a2a_tui.protocol.sealed import seal_on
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
    stage: Callable[[Ruling], None] | None = None
    """None for an action that concerns this machine alone and makes no commit."""
    locally: Callable[[], None] | None = None
    local_effect: str | None = None
    assignee: str | None = None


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

    @property
    def id(self) -> str:
        return digest(self.kind, self.task_id or "", *self.about)

    def escalation(self) -> Escalation:
        actions = tuple(Action(option.name, inert(option.label)) for option in self.options)
        detail, sides = inert(self.detail), tuple(self.sides())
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
    label: str = "Answer the sender with a rejection",
    verb: str = "rejected",
) -> Option:
    """Return the option that finishes a task as rejected. `note` is added to the error."""
    return Option("reject", label, partial(end_task, record, ErrorCode.REJECTED, verb, note))


def cancellation(record: Record, label: str = "Finish it as canceled") -> Option:
    """Return the option that finishes a task as canceled."""
    return Option("cancel", label, partial(end_task, record, ErrorCode.CANCELED, "canceled", ""))


def end_task(record: Record, code: ErrorCode, verb: str, note: str, ruling: Ruling) -> None:
    """Answer the task with an error that says who decided, and why."""
    message = f"{verb} by {ruling.actor}" + (f": {ruling.reason}" if ruling.reason else "")
    message += f" ({note})" if note else ""
    task_moves.finish_unrun(ruling.draft, record, ruling.actor, code, message)


def called(record: Record) -> str:
    """Return a task's title in quotes, with the name that tells it from others in its batch."""
    task = record.summary()
    name = f" [{one_line(task.name, 40)}]" if task.name and task.name not in task.title else ""
    return f"“{one_line(task.title, 60)}”{name}"


def fingerprint(*files: File | None) -> list[str]:
    return [f"{file.path}:{file.blob.id}" for file in files if file]


def request_side(label: str, file: File, named: str | None = None) -> Side:
    path = named or file.path
    request = read_request(File(path, file.blob))
    side = Side(label, path, shown_text(file.blob), blob=file.blob.id)
    if isinstance(request, Request):
        return replace(side, author=request.shown_sender, time=request.stated_time)
    return side


def opened_request_side(label: str, record: Record) -> Side:
    """Return a task's request as this clone can read it. The blob is the one that was signed."""
    stored, opened = record.request_file, record.body.request_file
    assert stored and opened
    return replace(request_side(label, opened), blob=stored.blob.id)


def committed_side(bus: BusReader, label: str, file: File, commit_id: str | None) -> Side:
    side = Side(label, file.path, shown_text(file.blob), blob=file.blob.id)
    if commit_id is None:
        return side
    # A decision or a restoration may have put there what someone else wrote.
    located = (tip := bus.tip()).layout.locate(file.path)
    events = bus.history.events(tip, located[1]) if located else ()
    first = next((event.commit for event in events if event.blob == file.blob.id), commit_id)
    commit = bus.repository.commit(first)
    when = datetime.fromtimestamp(min(max(commit.time, 0), 2**34), UTC).isoformat()
    return replace(side, author=commit.author, time=when.replace("+00:00", "Z"))


def resend(ruling: Ruling, file: File, attachments: dict[str, Blob], **more: str) -> None:
    """Stage a request again under a new id, with `more` keys."""
    request = read_request(file)
    assert isinstance(request, Request)
    source = None
    if seal := seal_on(request):
        opened = content_of(ruling.draft, file, request, attachments)
        if not isinstance(opened.message, Request) or opened.failure:
            raise InputError(f"{request.id} cannot be sent again from here: {opened.failure}")
        request, attachments = opened.message, opened.files or {}
        source = Source(request.id, request.recipient_id, seal.readers)
    own = f"{attachment_directory(request.id)}/"
    attachments = {**attachments, **{n: Blob.of(data) for n, data in request.inline_files.items()}}
    listed = {a.name: attachments.get(a.path.removeprefix(own)) for a in request.attachments}
    files = {name: blob for name, blob in listed.items() if blob and is_safe_path(name)}
    # Derived and not random, so that the preview names the id that the request then gets.
    seed = f"{file.blob.id}:{len(decisions_on(ruling.draft, request.id))}"
    new_id = uuid.UUID(bytes=hashlib.sha256(seed.encode()).digest()[:16], version=4)
    outgoing = again(ruling.actor, request, file.blob, files, "resend", more, str(new_id))
    (outgoing,) = sealed_as_due(ruling.draft, [outgoing], source=source)
    task_moves.enqueue(ruling.draft, outgoing.id, Blob.of(outgoing.request), outgoing.attachments)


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
