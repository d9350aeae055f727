"""What only this clone knows: a dropped file that cannot be sent, a refused push."""

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.snapshot import File
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.bus.working_tree.dropbox import Drop
from a2a_tui.errors import RemoteRefused, StateChanged
from a2a_tui.local.spool import Parcel
from a2a_tui.local.troubles import Trouble
from a2a_tui.operations.escalations.case import Case, Option, Ruling, fingerprint, request_side
from a2a_tui.operations.holds import shelf, shelve
from a2a_tui.protocol import jsonfile, limits, response
from a2a_tui.protocol.codes import ErrorCode
from a2a_tui.protocol.escalation import Kind


def unsendable_drop(bus: Bus, drop: Drop) -> Case:
    files = [File(path, blob) for path, blob in sorted(drop.paths.items()) if blob]
    requests = [file for file in (drop.theirs.inbox, drop.theirs.processing) if file in files]

    def stage(ruling: Ruling) -> None:
        small = (file for file in requests if file and file.blob.size() <= limits.MESSAGE_BYTES)
        ruling.losers.extend(file for file in small if not bus.screen.files([file]))

    def move_out() -> None:
        for file in files:
            shelve(bus, (bus.root / file.path).parent, [file.name])

    effect = f"move {', '.join(file.path for file in files)} to {shelf(bus)}"
    option = Option("set-aside", "Take it out of the queue and keep it", stage, move_out, effect)
    return Case(
        Kind.INVALID_REQUEST,
        drop.theirs.id,
        fingerprint(*files),
        f"{drop.problem}. It is sent as soon as it is mended.",
        [option],
        lambda: [request_side("not sent", file) for file in requests if file],
    )


def failure(bus: Bus, trouble: Trouble) -> Case:
    def retry() -> None:
        bus.troubles.clear(trouble.subject)
        transact(bus, carry_only)
        for again in bus.troubles.all():
            if again.subject == trouble.subject:
                raise RemoteRefused(again.detail)

    options = [Option("retry", "Try again", locally=retry, local_effect="try once more")]
    if parcel := next((p for p in bus.spool.parcels() if p.name == trouble.subject), None):
        options.append(_giving_up(bus, parcel, trouble))
    what = f"The {parcel.kind} is kept here, undelivered: " if parcel else "Work is held up: "
    return Case(Kind.IO_FAILURE, trouble.task_id, [trouble.subject], what + trouble.detail, options)


def _giving_up(bus: Bus, parcel: Parcel, trouble: Trouble) -> Option:
    def give_up() -> None:
        with bus.clone.lock(patience=60):
            if parcel.name not in bus.spool.names():
                raise StateChanged(f"the {parcel.kind} has left this clone since; nothing was done")
            if parcel.kind == "result":
                call_id = jsonfile.load_object(parcel.message.read())["id"]
                message = f"the result could not be delivered: {trouble.detail}"
                error = response.failure(call_id, parcel.author, ErrorCode.OUTPUT_REFUSED, message)
                bus.spool.put("result", parcel.task_id, parcel.author, error, {}, parcel.nonce)
            shelve(bus, bus.spool.directory, [parcel.name])
            bus.troubles.clear(trouble.subject)
        if parcel.kind == "result":
            transact(bus, carry_only)

    effect = f"move the {parcel.kind}, a zip file, to {shelf(bus)}"
    if parcel.kind == "result":
        return Option("fail", "Answer with an error instead", None, give_up, effect)
    return Option("discard", "Do not send it", None, give_up, effect)
