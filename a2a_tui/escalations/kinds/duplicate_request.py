"""CONFLICT_EXISTS: a request whose id is already queued, running or finished."""

from collections.abc import Callable, Iterator

from a2a_tui.bus import task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.conflicting_versions import Rival
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import File, files_in
from a2a_tui.bus.task_record import Record, read_request
from a2a_tui.escalations.case import (
    Case,
    Option,
    Ruling,
    fingerprint,
    message_side,
    request_side,
    resend,
    why_not_resent,
)
from a2a_tui.escalations.kinds.removed_answer import removed_answer
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.protocol.request import Request
from a2a_tui.tasks.readiness import displaced_answers


def request_conflicts(bus: Bus, draft: Draft, record: Record) -> Iterator[Case]:
    is_finished = record.archive or record.responses
    if record.inbox and (record.processing or is_finished):
        yield _second_copy(draft, record, record.inbox, record.archive or record.processing)
    elif record.processing and is_finished:
        yield _second_copy(draft, record, record.processing, record.archive)
    elif not is_finished and (answers := displaced_answers(bus, draft, record)):
        yield removed_answer(bus, draft, record, answers)


def rival_request(draft: Draft, record: Record, rival: Rival) -> Case:
    newcomer = File(rival.note.path, rival.content.blob)
    brought = [newcomer, *files_in(attachment_directory(record.id), rival.files)]

    def withdraw(draft: Draft) -> list[File]:
        draft.delete_all(rival.directory)
        return brought

    return _contest(draft, record, newcomer, record.request_file, rival.files, withdraw, rival.key)


def _second_copy(draft: Draft, record: Record, newcomer: File, first: File | None) -> Case:
    if first is None:
        return _never_archived(draft, record, newcomer)

    def withdraw(draft: Draft) -> list[File]:
        claim = record.claim_file if newcomer is record.processing else None
        draft.delete(newcomer, claim)
        return [file for file in (newcomer, claim) if file]

    return _contest(draft, record, newcomer, first, record.attachments, withdraw, None)


def _never_archived(draft: Draft, record: Record, request: File) -> Case:
    def archive(ruling: Ruling) -> None:
        task_moves.archive(ruling.draft, record)

    def keep_both(ruling: Ruling) -> None:
        archive(ruling)
        resend(ruling, request, record.attachments)

    options = [Option("keep", "Accept the answer, and archive the request", archive)]
    if record.request:
        label = "Accept the answer, and also send the request again as a new task"
        refusal = why_not_resent(draft, request, record.attachments)
        options.append(Option("keep-both", label, keep_both, refusal=refusal))

    def sides() -> Iterator[Side]:
        for answer in record.responses[:1]:
            author = record.response.processed_by if record.response else None
            yield message_side(draft, "the answer", answer, author)
        yield request_side(record.files, "the request", request)

    detail = f"This task has an answer, but its request was left in {_folder(request)}."
    about = fingerprint(request, record.response_file)
    return Case(Kind.CONFLICT_EXISTS, record.id, about, detail, options, sides)


def _contest(
    draft: Draft,
    record: Record,
    newcomer: File,
    first: File | None,
    attachments: dict[str, Blob],
    withdraw: Callable[[Draft], list[File]],
    rival: str | None,
) -> Case:
    """Return the case of two requests with one id.

    `withdraw` takes the newcomer from where it waits, and returns its files.
    """
    is_finished = bool(record.archive or record.responses)
    standing = "finished" if is_finished else "running" if record.processing else "queued"

    def keep(ruling: Ruling) -> None:
        ruling.losers.extend(withdraw(ruling.draft))

    def keep_both(ruling: Ruling) -> None:
        keep(ruling)
        resend(ruling, newcomer, attachments)

    def replace(ruling: Ruling) -> None:
        withdraw(ruling.draft)
        ruling.set_aside(record.processing, record.claim_file, record.cancel_file)
        if rival:
            own = files_in(attachment_directory(record.id), record.attachments)
            ruling.set_aside(record.inbox, record.waiting, *(own if attachments else ()))
        task_moves.enqueue(ruling.draft, record.id, newcomer.blob, attachments)

    kept = f"Keep the {standing} one; set" if record.exists else "Set"
    options = [Option("keep", f"{kept} the new one aside", keep)]
    if isinstance(read_request(newcomer), Request):
        label = "Keep both: send the new one as a task of its own"
        refusal = why_not_resent(draft, newcomer, attachments)
        options.append(Option("keep-both", label, keep_both, refusal=refusal))
        if not is_finished:
            risk = " (its holder may still be working)" if record.processing else ""
            label = f"Replace the {standing} one{risk}" if first else "Queue the new one"
            options.append(Option("replace", label, replace))
    holder = f", held by {record.claim.holder}" if record.claim else ""
    same = "The same request" if first and first.blob == newcomer.blob else "A different request"
    used = f"is already {standing}{holder}" if record.exists else "existed then"
    detail = f"{same} came in under the id of a task that {used}. An id names one task only."

    def sides() -> Iterator[Side]:
        if earlier := first or record.response_file:
            yield request_side(record.files, f"the {standing} one", earlier)
        yield request_side(record.files, "the new one", newcomer)

    about = [*fingerprint(newcomer, first), standing, rival or ""]
    return Case(
        Kind.CONFLICT_EXISTS,
        record.id,
        about,
        detail,
        options,
        sides,
        rival,
        has_two_versions=first is not None,
    )


def _folder(file: File) -> str:
    return f"{file.path.rpartition('/')[0]}/"
