"""CONFLICT_EXISTS: history has an answer to this id, and the tip no longer does."""

from collections.abc import Iterator

from a2a_tui.bus import task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.compactions import as_compacted
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import files_in
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import (
    Case,
    Option,
    Ruling,
    committed_side,
    fingerprint,
    request_side,
    resend,
    restore_the_rest,
    why_not_resent,
)
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.protocol.layout import attachment_directory


def removed_answer(bus: Bus, draft: Draft, record: Record, answers: dict[str, str]) -> Case:
    """Return the case of a task whose published answer is gone.

    The cause is a revert, a deleted response, or the id of a task that has since left the tip.
    """
    commits = list(answers.values())
    earlier = [Record(bus.clone.snapshot(commit), record.id) for commit in commits]
    past, request, envelope = earlier[-1], record.request_file, record.layout.envelope(record.id)
    assert request
    old = {
        file.blob.id: file for then in earlier for file in then.responses if file.blob.id in answers
    }
    answer = old[next(reversed(answers))]
    other_request = past.archive if past.archive and past.archive.blob != request.blob else None

    def restore(ruling: Ruling) -> None:
        staged, attachments = ruling.draft, attachment_directory(record.id)
        ruling.losers.extend(file for file in old.values() if file is not answer)
        restore_the_rest(bus, staged, record.id)
        if other_request:
            ruling.set_aside(request)
            staged.put(other_request.path, other_request.blob)
        ruling.put_all(attachments, past.attachments)
        ruling.put_all(envelope, past.envelope)
        task_moves.finish(staged, Record(staged, record.id), answer.blob, {}, answer.path)

    def keep_both(ruling: Ruling) -> None:
        restore(ruling)
        resend(ruling, request, record.attachments)

    def run_again(ruling: Ruling) -> None:
        left_over = files_in(envelope, record.envelope)
        restore_the_rest(bus, ruling.draft, record.id)
        ruling.losers.extend(old.values())
        ruling.losers.extend(f for f in files_in(envelope, past.envelope) if f not in left_over)
        ruling.set_aside(*left_over, record.claim_file, record.cancel_file)
        if not (record.inbox or record.waiting):
            ruling.draft.move(request, f"{record.layout.inbox}/{request.name}")

    fate = "set the new request aside" if other_request else "do not run it again"
    rerun = "Run the new request" if other_request else "Run it again"
    options = [Option("keep", f"Bring the earlier answer back; {fate}", restore)]
    if record.request:
        label = "Bring it back, and also send the request as a new task"
        refusal = why_not_resent(draft, request, record.attachments)
        options.append(Option("keep-both", label, keep_both, refusal=refusal))
        options.append(Option("rerun", f"{rerun}; set the earlier answer aside", run_again))

    def sides() -> Iterator[Side]:
        yield committed_side(bus, "the earlier answer", answer, commits[-1])
        if other_request:
            yield request_side(record.files, "the request that it answered", other_request)
        yield request_side(
            record.files, "the new request" if other_request else "the request", request
        )

    standing = "is archived with no answer" if record.archive else "is open again"
    now = "a different request has its id" if other_request else f"the request {standing}"
    how = "compacted" if as_compacted(bus.history, draft, record.id) else "reverted or deleted"
    detail = (
        f"A task with this id was answered in commit {commits[-1][:8]}. "
        f"The answer has since been {how}, and {now}."
    )
    about = [*fingerprint(request), *sorted(answers)]
    return Case(Kind.CONFLICT_EXISTS, record.id, about, detail, options, sides, related=earlier)
