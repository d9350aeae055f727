"""DUPLICATE_RESPONSE: two answers to one id."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from a2a_tui.bus import task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.conflicting_versions import Rival
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.snapshot import File, files_in
from a2a_tui.bus.task_record import Record, content_of
from a2a_tui.escalations.case import (
    Case,
    Option,
    Ruling,
    committed_side,
    fingerprint,
    message_in,
    message_side,
    readable_files,
    request_side,
    restore_the_rest,
)
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.protocol.layout import METADATA, Place
from a2a_tui.protocol.response import Response
from a2a_tui.protocol.sealed import BrokenSeal, seal_on
from a2a_tui.tasks.readiness import displaced_answers
from a2a_tui.text import size_in_words


def rival_answer(bus: BusReader, draft: Draft, record: Record, rival: Rival) -> Case:
    def withdraw(ruling: Ruling) -> None:
        ruling.draft.delete_all(rival.directory)

    is_own_path = record.layout.locate(rival.note.path) == (Place.RESPONSE, record.id)
    path = rival.note.path if is_own_path else record.layout.response(record.id)
    other = File(path, rival.content.blob)
    side = message_side(draft, "the other answer", other, rival.note.author)
    side = replace(side, time=rival.note.timestamp)
    detail = (
        f"{rival.note.author} also answered, after another answer was published."
        if record.responses
        else f"{rival.note.author} answered a task that was not, or no longer, theirs to answer. "
        "Nothing is published yet."
    )
    case = _contest(bus, draft, record, other, rival.files, side, detail, withdraw)
    return replace(case, about=[*case.about, rival.key], rival=rival.key)


def overwritten_answers(bus: Bus, draft: Draft, record: Record) -> Iterator[Case]:
    """Yield a case for each answer that a plain commit or merge replaced or duplicated."""
    for blob, commit in displaced_answers(bus, draft, record).items():
        past = Record(bus.clone.snapshot(commit), record.id)
        for other in (file for file in past.responses if file.blob.id == blob):
            beside = other if other in record.responses else None
            side = committed_side(bus, "the other answer", other, commit)
            fate = "stands beside the published one" if beside else "was overwritten with plain git"
            detail = f"The answer that {side.author} gave in commit {commit[:8]} {fate}."

            def withdraw(ruling: Ruling, beside: File | None = beside, past: Record = past) -> None:
                ruling.draft.delete(beside)
                _unmix_envelope(bus, ruling.draft, record, past)
                restore_the_rest(bus, ruling.draft, record.id)

            case = _contest(bus, draft, record, other, past.envelope, side, detail, withdraw)
            was_first = not beside and _came_first(bus, draft, record, blob)
            yield _with_undoing_first(case) if was_first else case


def _came_first(bus: BusReader, draft: Draft, record: Record, blob: str) -> bool:
    """Whether the published answer overwrote this one.

    Not so for the two sides of a merge, nor once the first answer has been put back.
    """
    answers, published = bus.history.answers(draft.tip, record.id), record.responses[0].blob.id
    if published not in answers or list(answers).index(published) < list(answers).index(blob):
        return False
    return bus.repository.reaches(answers[published], answers[blob])


def _with_undoing_first(case: Case) -> Case:
    """Offer undoing first, since to keep an overwrite is to vouch for it."""
    keep, undo = case.options
    undo = replace(undo, label="Undo the overwrite: publish the other answer again")
    return replace(case, options=[undo, keep])


def _unmix_envelope(bus: Bus, draft: Draft, record: Record, other: Record) -> None:
    """Take the other answer's files out of an envelope into which a merge poured both."""
    commit = bus.history.answers(draft.tip, record.id).get(record.responses[0].blob.id)
    own = Record(bus.clone.snapshot(commit), record.id).envelope if commit else record.envelope
    for name, blob in other.envelope.items():
        if record.envelope.get(name) == blob != own.get(name):
            draft.put(f"{record.layout.envelope(record.id)}/{name}", own.get(name))


def _contest(
    bus: BusReader,
    draft: Draft,
    record: Record,
    other: File,
    other_files: dict[str, Blob],
    other_side: Side,
    detail: str,
    withdraw: Callable[[Ruling], None],
) -> Case:
    published, envelope = record.response_file, record.layout.envelope(record.id)

    def keep(ruling: Ruling) -> None:
        withdraw(ruling)
        ruling.losers.extend([other, *files_in(envelope, other_files)])

    def take_other(ruling: Ruling) -> None:
        withdraw(ruling)
        ruling.set_aside(published, *files_in(envelope, ruling.draft.walk(envelope)))
        ruling.set_aside(record.claim_file)
        task_moves.finish(ruling.draft, record, other.blob, other_files, other.path)

    def sides() -> Iterator[Side]:
        if published:
            commit = bus.history.answers(draft.tip, record.id).get(published.blob.id)
            side = committed_side(bus, "published now", published, commit)
            yield replace(side, text=side.text + _listing(draft, published, record.envelope))
        elif record.request_file:
            yield request_side(record.files, "the request", record.request_file)
        yield replace(other_side, text=other_side.text + _listing(draft, other, other_files))

    if published:
        labels = (
            "Keep the published answer; set the other aside",
            "Publish the other answer; set the published one aside",
        )
    else:
        labels = "Wait for another answer; set this one aside", "Publish this answer now"
    taking = Option("replace", labels[1], take_other, refusal=_unfit(record, other, other_files))
    options = [Option("keep", labels[0], keep), taking]
    about = fingerprint(published, other)
    return Case(
        Kind.DUPLICATE_RESPONSE,
        record.id,
        about,
        detail,
        options,
        sides,
        has_two_versions=bool(published),
    )


def _unfit(record: Record, answer: File, files: dict[str, Blob]) -> str | None:
    """Return why an answer to a sealed task would not count once it was published."""
    if not record.is_sealed:
        return None
    response = message_in(answer)
    if not (seal := seal_on(response)):
        is_error = isinstance(response, Response) and response.error
        return None if is_error else "the task is sealed, but that answer is not"
    if seal.readers != record.readers:
        return "that answer is not sealed to the task's readers"
    failure = content_of(record.files, answer, response, files).failure
    return f"that answer is unusable: {failure}" if isinstance(failure, BrokenSeal) else None


def _listing(draft: Draft, answer: File, stored: dict[str, Blob]) -> str:
    """List files with their checksums, so that different contents under one name show."""
    return "".join(
        f"\nfile {name}, {size_in_words(blob.size())}, checksum {blob.id[:8]}"
        for name, blob in readable_files(draft, answer, stored).items()
        if name != METADATA
    )
