"""End a hold: let the thing go out, or keep it off the bus for good."""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from a2a_tui.bus import moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.holding_back import is_canceled
from a2a_tui.bus.holds import Hold
from a2a_tui.bus.record import Record
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.bus.working_tree.replay import REPLAYED
from a2a_tui.errors import RemoteUnreachable, StateChanged
from a2a_tui.operations.trust.trust import Trust
from a2a_tui.protocol import response
from a2a_tui.protocol.codes import ErrorCode
from a2a_tui.protocol.layout import Place
from a2a_tui.system.files import write_whole

_PATIENCE_SECONDS = 60


def release(bus: Bus, hold: Hold) -> None:
    with _ending(bus, hold):
        if hold.parcel:
            bus.spool.release(hold.parcel.name)
        else:
            bus.screen.release(bus.screen.files(hold.files))


def withhold(bus: Bus, hold: Hold) -> None:
    """Nothing is destroyed. A result's task is answered with an error in its place."""
    with _ending(bus, hold):
        record = Record(bus.tip(), hold.task_id or "")
        why = "it may hold a secret" if hold.findings else "it did not pass review"
        agent = hold.parcel.author if hold.parcel else bus.me
        message = f"the result was withheld by {bus.me}: {why}"
        error = response.failure(record.call_id, agent, ErrorCode.OUTPUT_REFUSED, message)
        if parcel := hold.parcel:
            if parcel.kind == "result" and record.is_held_by(parcel.nonce):
                bus.spool.put("result", record.id, agent, error, {}, parcel.nonce)
            shelve(bus, bus.spool.directory, [parcel.name])
        elif hold.head:
            bus.clone.set_ref(kept_ref(hold), hold.head)
            bus.clone.set_ref(REPLAYED, hold.head)
        else:
            shelve(bus, bus.root, dropped_paths(bus, hold))
            if hold.what == "result":
                write_whole(bus.root / record.layout.response(record.id), error)


def dropped_paths(bus: Bus, hold: Hold) -> list[str]:
    """What withholding takes out of the checkout. An answered request stays where it is."""
    locate, paths = bus.tip().layout.locate, [file.path for file in hold.files]
    answer = [p for p in paths if (at := locate(p)) and at[0] in (Place.RESPONSE, Place.ENVELOPE)]
    suspected = {finding.place for finding in hold.findings}
    return answer if hold.what == "result" and suspected <= set(answer) else paths


def kept_ref(hold: Hold) -> str:
    return f"refs/a2a/set-aside/{(hold.head or '')[:12]}"


def shelf(bus: Bus) -> Path:
    return bus.clone.state / "set-aside"


def holds_result(draft: Draft, record: Record) -> bool:
    return any(
        h.parcel and h.parcel.nonce and record.is_held_by(h.parcel.nonce) for h in draft.held
    )


def stage_cancels(bus: Bus, draft: Draft) -> None:
    """No handler runs for a held result, so its cancel is heeded here."""
    for parcel in bus.spool.held():
        if parcel.kind != "result":
            continue
        record = Record(draft, parcel.task_id)
        if is_canceled(Record(draft.tip, record.id)):
            shelve(bus, bus.spool.directory, [parcel.name])
        elif record.cancel_file and record.is_held_by(parcel.nonce):
            agent = bus.config().agents.get(parcel.author)
            if agent and Trust(bus, draft, parcel.author, agent).heeds_cancel(record):
                moves.end_unrun(draft, record, parcel.author, ErrorCode.CANCELED, "canceled")


@contextmanager
def _ending(bus: Bus, hold: Hold) -> Iterator[None]:
    """It works offline, and the next sync does the rest."""
    with bus.clone.lock(_PATIENCE_SECONDS):
        if not any(now.about == hold.about for now in bus.pending().draft.held):
            raise StateChanged("that is no longer held as it was shown; nothing was done")
        yield
    with suppress(RemoteUnreachable):
        transact(bus, carry_only, patience=_PATIENCE_SECONDS)


def shelve(bus: Bus, root: Path, paths: Iterable[str]) -> None:
    folder = shelf(bus) / str(time.time_ns())
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(root / path, folder / path)
