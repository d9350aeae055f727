"""What only this clone knows: a dropped file that cannot be sent, a refused push."""

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.snapshot import File
from a2a_tui.bus.task_moves import error_answer
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.bus.working_tree.dropped_files import Drop
from a2a_tui.errors import RemoteRefused, StateChanged
from a2a_tui.escalations.case import Case, Option, Ruling, fingerprint, request_side
from a2a_tui.local.failures import Failure
from a2a_tui.local.spool import Parcel
from a2a_tui.protocol import jsonfile, limits, response
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.escalation import Kind
from a2a_tui.tasks.quarantine import set_aside_files, set_aside_folder


def unsendable_drop(bus: Bus, drop: Drop) -> Case:
    files = [File(path, blob) for path, blob in sorted(drop.paths.items()) if blob]
    requests = [file for file in (drop.theirs.inbox, drop.theirs.processing) if file in files]

    def stage(ruling: Ruling) -> None:
        small = (file for file in requests if file and file.blob.size() <= limits.MESSAGE_BYTES)
        ruling.losers.extend(file for file in small if not bus.secret_check.files([file]))

    def move_out() -> None:
        for file in files:
            set_aside_files(bus, (bus.root / file.path).parent, [file.name])

    effect = f"move {', '.join(file.path for file in files)} to {set_aside_folder(bus)}"
    option = Option("set-aside", "Take it out of the queue and keep it", stage, move_out, effect)
    return Case(
        Kind.INVALID_REQUEST,
        drop.theirs.id,
        fingerprint(*files),
        f"{drop.problem}. It is sent as soon as it is mended.",
        [option],
        lambda: [request_side(bus.tip(), "not sent", file) for file in requests if file],
    )


def failure(bus: Bus, failure: Failure) -> Case:
    def retry() -> None:
        bus.failures.clear(failure.subject)
        transact(bus, carry_only)
        for again in bus.failures.all():
            if again.subject == failure.subject:
                raise RemoteRefused(again.detail)

    options = [Option("retry", "Try again", locally=retry, local_effect="try once more")]
    together = [parcel for parcel in bus.spool.parcels() if parcel.name == failure.subject]
    if parcel := next(iter(together), None):
        options.append(_giving_up(bus, parcel, failure))
    what = f"The {parcel.kind} is kept here, undelivered: " if parcel else "Work is held up: "
    if len(together) > 1:
        what = f"{len(together):,} requests that were sent together are kept here, undelivered: "
    return Case(Kind.IO_FAILURE, failure.task_id, [failure.subject], what + failure.detail, options)


def _giving_up(bus: Bus, parcel: Parcel, failure: Failure) -> Option:
    def give_up() -> None:
        with bus.clone.lock(patience=60):
            if parcel.name not in bus.spool.names():
                raise StateChanged(f"the {parcel.kind} has left this clone since; nothing was done")
            if parcel.kind == "result":
                call_id = jsonfile.load_object(parcel.message.read())["id"]
                bare, code = "the result could not be delivered", ErrorCode.OUTPUT_REFUSED
                message, record = f"{bare}: {failure.detail}", Record(bus.tip(), parcel.task_id)
                error = (
                    error_answer(record, parcel.author, code, message, bare)
                    if record.is_sealed
                    else response.failure(call_id, parcel.author, code, message)
                )
                bus.spool.put("result", parcel.task_id, parcel.author, error, {}, parcel.nonce)
            set_aside_files(bus, bus.spool.directory, [parcel.name])
            bus.failures.clear(failure.subject)
        if parcel.kind == "result":
            transact(bus, carry_only)

    effect = f"move the {parcel.kind}, a zip file, to {set_aside_folder(bus)}"
    if parcel.kind == "result":
        return Option("fail", "Answer with an error instead", None, give_up, effect)
    return Option("discard", "Do not send it", None, give_up, effect)
