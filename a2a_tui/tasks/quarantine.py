"""End a quarantine: let the thing go out, or keep it off the bus for good."""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from a2a_tui.bus import task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.quarantine import is_canceled
from a2a_tui.bus.quarantined_item import Quarantined
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.bus.working_tree.unpushed_commits import REPLAYED
from a2a_tui.errors import RemoteUnreachable, StateChanged
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.layout import Place
from a2a_tui.system.files import write_whole
from a2a_tui.text import listed
from a2a_tui.trust.policy import Trust

_PATIENCE_SECONDS = 60


def release(bus: Bus, item: Quarantined) -> None:
    with _ending(bus, item):
        if item.parcel:
            bus.spool.release(item.parcel.name)
        else:
            bus.secret_check.release(bus.secret_check.files(item.files))


def withhold(bus: Bus, item: Quarantined) -> None:
    """Keep a quarantined item off the bus for good.

    Nothing is destroyed. A result's task is answered with an error in its place.
    """
    with _ending(bus, item):
        record = Record(bus.tip(), item.task_id or "")
        why = "it may hold a secret" if item.findings else "it did not pass review"
        if item.new_readers and not item.findings:
            why = f"there is no permission to pass the task on to {listed(item.new_readers)}"
        agent = item.parcel.author if item.parcel else bus.me
        bare, code = f"the result was withheld by {bus.me}", ErrorCode.OUTPUT_REFUSED
        error = task_moves.error_answer(record, agent, code, f"{bare}: {why}", bare)
        if parcel := item.parcel:
            if parcel.kind == "result" and record.is_claimed_by(parcel.nonce):
                bus.spool.put("result", record.id, agent, error, {}, parcel.nonce)
            set_aside_files(bus, bus.spool.directory, [parcel.name])
        elif item.head:
            bus.clone.set_ref(kept_ref(item), item.head)
            bus.clone.set_ref(REPLAYED, item.head)
        else:
            set_aside_files(bus, bus.root, dropped_paths(bus, item))
            if item.what == "result":
                write_whole(bus.root / record.layout.response(record.id), error)


def dropped_paths(bus: BusReader, item: Quarantined) -> list[str]:
    """Return the paths that withholding takes out of the checkout. An answered request stays."""
    locate, paths = bus.tip().layout.locate, [file.path for file in item.files]
    answer = [p for p in paths if (at := locate(p)) and at[0] in (Place.RESPONSE, Place.ENVELOPE)]
    suspected = {finding.place for finding in item.findings}
    return answer if item.what == "result" and suspected <= set(answer) else paths


def kept_ref(item: Quarantined) -> str:
    return f"refs/a2a/set-aside/{(item.head or '')[:12]}"


def set_aside_folder(bus: Bus) -> Path:
    return bus.clone.state / "set-aside"


def has_quarantined_result(draft: Draft, record: Record) -> bool:
    return any(
        item.parcel and item.parcel.nonce and record.is_claimed_by(item.parcel.nonce)
        for item in draft.quarantined
    )


def stage_cancels(bus: Bus, draft: Draft) -> None:
    """Stage the cancels of tasks whose result is quarantined, as no handler runs to see them."""
    for parcel in bus.spool.quarantined():
        if parcel.kind != "result":
            continue
        record = Record(draft, parcel.task_id)
        if is_canceled(Record(draft.tip, record.id)):
            set_aside_files(bus, bus.spool.directory, [parcel.name])
        elif record.cancel_file and record.is_claimed_by(parcel.nonce):
            agent = bus.config().agents.get(parcel.author)
            if agent and Trust(bus, draft, parcel.author, agent).heeds_cancel(record):
                task_moves.end_unrun(draft, record, parcel.author, ErrorCode.CANCELED, "canceled")


@contextmanager
def _ending(bus: Bus, item: Quarantined) -> Iterator[None]:
    """End a quarantine under the clone's lock, then push. Offline, the next sync pushes."""
    with bus.clone.lock(_PATIENCE_SECONDS):
        if not any(now.about == item.about for now in bus.pending().draft.quarantined):
            raise StateChanged("that is no longer held as it was shown; nothing was done")
        yield
    with suppress(RemoteUnreachable):
        transact(bus, carry_only, patience=_PATIENCE_SECONDS)


def set_aside_files(bus: Bus, root: Path, paths: Iterable[str]) -> None:
    folder = set_aside_folder(bus) / str(time.time_ns())
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(root / path, folder / path)
