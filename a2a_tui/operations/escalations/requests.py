"""CONFLICT_EXISTS: a request whose id is already queued, running or finished."""

from collections.abc import Callable, Iterator

from a2a_tui.bus import moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.record import Record, read_request
from a2a_tui.bus.rivals import Rival
from a2a_tui.bus.snapshot import File
from a2a_tui.git.blob import Blob
from a2a_tui.operations.admission import displaced_answers
from a2a_tui.operations.compose import again
from a2a_tui.operations.escalations.case import (
    Case,
    Option,
    Ruling,
    committed_side,
    files_in,
    fingerprint,
    request_side,
)
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.protocol.layout import attachment_directory
from a2a_tui.protocol.names import is_safe_path
from a2a_tui.protocol.request import Request


def request_conflicts(bus: Bus, draft: Draft, record: Record) -> Iterator[Case]:
    is_finished = record.archive or record.responses
    if record.inbox and (record.processing or is_finished):
        yield _second_copy(record, record.inbox, record.archive or record.processing)
    elif record.processing and is_finished:
        yield _second_copy(record, record.processing, record.archive)
    elif not is_finished and (answers := displaced_answers(bus, draft, record)):
        yield _answered_before(bus, record, answers)


def rival_request(record: Record, rival: Rival) -> Case:
    def withdraw(ruling: Ruling) -> None:
        ruling.set_aside(*rival.all_files)
        ruling.draft.delete_all(rival.directory)

    newcomer = File(rival.note.path, rival.content.blob)
    return _contest(record, newcomer, record.request_file, rival.files, withdraw, rival.key)


def _second_copy(record: Record, newcomer: File, first: File | None) -> Case:
    def withdraw(ruling: Ruling) -> None:
        if first is None:
            moves.archive(ruling.draft, record)
            return
        ruling.set_aside(newcomer)
        if newcomer is record.processing:
            ruling.set_aside(record.claim_file)

    return _contest(record, newcomer, first, record.attachments, withdraw, None)


def _contest(
    record: Record,
    newcomer: File,
    first: File | None,
    attachments: dict[str, Blob],
    withdraw: Callable[[Ruling], None],
    rival: str | None,
) -> Case:
    is_finished = bool(record.archive or record.responses)
    standing = "finished" if is_finished else "running" if record.processing else "queued"

    def replace(ruling: Ruling) -> None:
        withdraw(ruling)
        own = files_in(attachment_directory(record.id), record.attachments)
        ruling.set_aside(first, record.claim_file, *(own if rival and attachments else ()))
        ruling.draft.delete(record.cancel_file)
        moves.enqueue(ruling.draft, record.id, newcomer.blob, attachments)

    def keep_both(ruling: Ruling) -> None:
        withdraw(ruling)
        _resend(ruling, newcomer, attachments)

    keep = f"Keep the {standing} one; set the new one aside" if first else "Archive the request"
    options = [Option("keep", keep, withdraw)]
    if isinstance(read_request(newcomer), Request):
        options.append(
            Option("keep-both", "Keep both: resend the new one under a new id", keep_both)
        )
        if not is_finished:
            risk = " (its holder may still be working)" if record.processing else ""
            options.append(Option("replace", f"Replace the {standing} one{risk}", replace))
    where = newcomer.path.rpartition("/")[0]
    holder = f", held by {record.claim.holder}" if record.claim else ""
    same = "The same request" if first and first.blob == newcomer.blob else "A request"
    detail = f"{same} turned up in {where}/, but its id is already {standing}{holder}."

    def sides() -> Iterator[Side]:
        if earlier := first or record.response_file:
            yield request_side(f"in {earlier.path.rpartition('/')[0]}{holder}", earlier)
        yield request_side(f"new, in {where}", newcomer)

    about = [*fingerprint(newcomer, first), standing, rival or ""]
    return Case(Kind.CONFLICT_EXISTS, record.id, about, detail, options, sides, rival)


def _answered_before(bus: Bus, record: Record, answers: dict[str, str]) -> Case:
    """A revert, or an id that was used by a task which has since left the tip."""
    commits = list(answers.values())
    earlier = [Record(bus.clone.snapshot(commit), record.id) for commit in commits]
    past, request = earlier[-1], record.request_file
    assert request

    def restore(ruling: Ruling) -> None:
        draft = ruling.draft
        ruling.losers.extend(file for old in earlier[:-1] for file in old.responses)
        if past.archive and past.archive.blob != request.blob:
            ruling.set_aside(request)
            draft.put(past.archive.path, past.archive.blob)
        draft.put_all(attachment_directory(record.id), past.attachments)
        for answer in past.responses[:1]:
            moves.finish(draft, Record(draft, record.id), answer.blob, past.envelope, answer.path)

    def keep_both(ruling: Ruling) -> None:
        restore(ruling)
        _resend(ruling, request, record.attachments)

    def run_again(ruling: Ruling) -> None:
        ruling.losers.extend(file for old in earlier for file in old.responses)
        ruling.losers.extend(files_in(record.layout.envelope(record.id), past.envelope))
        moves.requeue(ruling.draft, record)

    options = [Option("keep", "Bring the earlier answer back; do not run it again", restore)]
    if record.request:
        options.append(Option("keep-both", "Bring it back, and resend under a new id", keep_both))
        options.append(Option("rerun", "Run it again; set the earlier answer aside", run_again))

    def sides() -> Iterator[Side]:
        for answer in past.responses[:1]:
            yield committed_side(bus, "the earlier answer", answer, commits[-1])
        yield request_side("open again", request)

    detail = (
        f"This id was answered in commit {commits[-1][:8]}. The answer has since been removed, "
        "by a revert perhaps, and the request is open again."
    )
    about = [*fingerprint(request), *answers]
    return Case(Kind.CONFLICT_EXISTS, record.id, about, detail, options, sides)


def _resend(ruling: Ruling, file: File, attachments: dict[str, Blob]) -> None:
    request = read_request(file)
    assert isinstance(request, Request)
    own = f"{attachment_directory(request.id)}/"
    listed = {a.name: attachments.get(a.path.removeprefix(own)) for a in request.attachments}
    files = {name: blob for name, blob in listed.items() if blob and is_safe_path(name)}
    outgoing = again(ruling.actor, request, files, "resend", {})
    moves.enqueue(ruling.draft, outgoing.id, Blob.of(outgoing.request), outgoing.attachments)
