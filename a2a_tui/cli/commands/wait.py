"""`wait`: block until a task or a batch has an outcome, and print it."""

import os
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.transaction import tidy
from a2a_tui.cli.arguments import (
    add_examples,
    bind,
    seconds,
)
from a2a_tui.cli.chart_output import add_save_chart, draw_chart, save_chart
from a2a_tui.cli.chosen_tasks import add_tasks, only_id
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show, show_json, show_table, status_line
from a2a_tui.cli.task_text import detail_json, outcome_text
from a2a_tui.errors import BusError, InputError
from a2a_tui.queries.batches import Batch, read_as_batch, read_batch
from a2a_tui.queries.collect import remove_old_copies, with_private_copies
from a2a_tui.queries.wait import Followed, follow_members, wait, wait_for_batch
from a2a_tui.text import one_line, short_id
from a2a_tui.trust.signature_status import signatures_of

_AFTER_TIMEOUT = (
    "Nothing was canceled: `a2a-tui wait` waits on, and `a2a-tui agent list` says when each agent "
    "was last seen."
)


def declare_wait(verb: ArgumentParser) -> None:
    bind(verb, wait_for, json=True)
    add_tasks(verb, "all its tasks")
    verb.add_argument("--timeout", metavar="S", type=seconds, help="then give up, with status 1")
    add_save_chart(verb)
    add_examples(
        verb, "wait 7b1f09aa --timeout 60", "wait 7b1f09aa --json", "wait --batch invoices"
    )


def wait_for(arguments: Namespace) -> int:
    task_id, bus = only_id(arguments), open_chosen_bus(arguments)
    if task_id is None:
        if arguments.save_chart:
            raise InputError("--save-chart takes one task")
        batch = wait_for_many(
            bus, arguments.ids, arguments.batch, arguments.sender, arguments.timeout
        )
        _show_answers(bus, batch, arguments.json)
        return conclude(batch)
    followed = wait_with_files(bus, task_id, arguments.timeout)
    signatures = signatures_of(bus, followed.detail.task.id, followed.last_id)
    if signatures.response and signatures.response.status == "mismatched":
        say(f"warning: the answer is {signatures.response}")
    if arguments.json:
        show_json(detail_json(followed, signatures))
    if followed.detail.is_answer_locked:  # A script must not take these words for the answer.
        say(outcome_text(followed.detail, bus.root))
        return 1
    if not arguments.json:
        show(outcome_text(followed.detail, bus.root))
        draw_chart(followed.detail, offer_saving=not arguments.save_chart)
    if arguments.save_chart:
        save_chart(bus, followed.detail, arguments.save_chart)
    return int(followed.has_failed)


def wait_with_files(bus: Bus, task_id: str, timeout: float | None = None) -> Followed:
    try:
        followed = wait(bus, task_id, timeout, tell=say)
    except TimeoutError as error:
        raise TimeoutError(f"{error}. {_AFTER_TIMEOUT}") from None
    # Another process of this clone may have brought the answer, and not yet written it out.
    paths = (bus.root / file.path for file in followed.detail.artifacts if not file.is_sealed)
    if not all(map(os.path.exists, paths)):
        with suppress(BusError):
            tidy(bus, settle=0)
    remove_old_copies(bus)
    return with_copies(bus, followed)


def with_copies(bus: Bus, followed: Followed) -> Followed:
    return replace(followed, detail=with_private_copies(bus, followed.detail, followed.last_id))


def wait_for_many(
    bus: Bus,
    ids: Sequence[str],
    name: str | None = None,
    sender: str | None = None,
    timeout: float | None = None,
) -> Batch:
    """Wait for the batch `name`, or else for these tasks. A terminal shows the progress."""

    def read() -> Batch:
        return read_as_batch(bus, ids) if name is None else read_batch(bus, name, sender)

    def tell(notice: str) -> None:
        status_line("")
        say(notice)

    try:
        return wait_for_batch(bus, read, timeout, tell, lambda now: status_line(_bar(now)))
    except TimeoutError as error:
        raise TimeoutError(f"{error}. {_AFTER_TIMEOUT}") from None
    finally:
        status_line("")


def conclude(batch: Batch) -> int:
    """Say how a batch that was waited for stands, and return the exit status."""
    for notice in filter(None, (batch.notice, batch.progress)):
        say(notice)
    if locked := [member.current.locked for member in batch.members if member.current.locked]:
        say(f"{len(locked):,} of these cannot be opened here: {locked[0]}")
        return 1
    if batch.failed and batch.name:
        say(f"Send the failed ones again: a2a-tui retry --batch={shlex.quote(batch.name)}")
    if batch.blocked or (batch.waiting and not batch.asking):
        say("The rest cannot start until a person acts: see `a2a-tui escalations`")
        return 1
    return int(batch.failed > 0)


def _bar(batch: Batch) -> str:
    filled = 20 * batch.finished // max(batch.total, 1)
    return f"[{'#' * filled:.<20}] {batch.progress}"


def _show_answers(bus: Bus, batch: Batch, as_json: bool) -> None:
    draft, rows = bus.pending().draft, []
    documents = []
    remove_old_copies(bus)
    for member, followed in zip(batch.members, follow_members(bus, batch.members), strict=True):
        signatures = signatures_of(bus, member.id, followed.last_id, draft)
        if signatures.response and signatures.response.status == "mismatched":
            say(f"warning: the answer to {short_id(member.id)} is {signatures.response}")
        if as_json:
            documents.append(detail_json(with_copies(bus, followed), signatures))
            continue
        for question in () if followed.detail.is_answer_locked else followed.questions:
            say(f"{short_id(question.task_id)} asks: {one_line(question.text, 500)}")
            say(f"Reply with: a2a-tui answer {shlex.quote(short_id(question.task_id))} TEXT")
        task = followed.detail.task
        outcome = outcome_text(followed.detail, bus.root) if followed.detail.response else None
        said = (outcome or task.problem or "").strip().partition("\n")[0]
        label = one_line(member.label, 40)
        rows.append((short_id(member.attempt.id), task.shown_state, label, one_line(said, 100)))
    if as_json:
        show_json(documents)
    else:
        show_table(("ID", "STATE", "TASK", "OUTCOME"), rows)
