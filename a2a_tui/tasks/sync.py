"""Exchange with the remote."""

from collections.abc import Sequence, Set
from functools import partial
from time import sleep
from typing import NamedTuple

from a2a_tui.agents.manifests import stage_missing_manifests
from a2a_tui.bus.back_off import Asker, asking_as
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.pending import Scope
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import BusError, RemoteUnreachable
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.irreplaceable_files import Damage
from a2a_tui.local.spool import is_quarantined
from a2a_tui.tasks.conversation import stage_continuations
from a2a_tui.tasks.leases import stale_claims
from a2a_tui.tasks.quarantine import stage_cancels
from a2a_tui.tasks.unblock import stage_unblocked


@dataclass(frozen=True)
class Synced:
    refused: list[str]
    """The remote's words about each thing that it would not take."""
    invalid: list[str]
    """Why each dropped file was not sent."""
    quarantined: list[str]
    damaged: list[Damage]
    """The requests and results that cannot be delivered."""


def sync(bus: Bus) -> Synced:
    """Fetch, and push all that waits. Whatever was refused before gets another try."""
    bus.failures.clear_all()
    agents = bus.config().agents

    def decide(draft: Draft) -> None:
        stage_missing_manifests(bus, draft, agents)
        stage_cancels(bus, draft)
        stage_unblocked(bus, draft)
        # A person who delegated may well run no worker.
        stage_continuations(
            bus, draft, [name for name, agent in agents.items() if agent.kind.is_person]
        )

    with asking_as(Asker.INSISTING):
        transact(bus, decide, scope=Scope(thorough=True))
    pending = bus.pending()
    stale_claims(bus, pending.draft)  # Starts the clock on claims seen for the first time.
    return Synced(
        refused=[failure.detail for failure in bus.failures.all()],
        invalid=[drop.problem for drop in pending.invalid if drop.problem],
        quarantined=[item.notice for item in pending.draft.quarantined],
        damaged=bus.spool.damage(),
    )


class Undelivered(NamedTuple):
    why: str
    is_quarantined: bool
    is_refused: bool
    """Whether trying again will not help."""


def pause_before_send(bus: Bus) -> float | None:
    """Return the seconds that a send must wait now, or None if it rides on a worker's turn."""
    wait = bus.turns.seconds_to_send()
    return None if wait and bus.turns.rate and bus.runs.has_live_worker() else wait


def deliver_now(
    bus: Bus, parcels: Sequence[str], just_sent: Set[str] = frozenset(), *, is_send: bool = False
) -> tuple[Draft, dict[str, Undelivered]]:
    """Push the spool. Return the bus as it then stands, and which of `parcels` stayed behind.

    A long row of sends is slowed down while tasks run, or under a push rate. Under a rate it rides
    on the turns of this clone's worker instead, if it has one.
    """
    delay = None
    try:
        if (wait := pause_before_send(bus) if is_send else 0) is None:
            delay = "the bus has a push rate, so it goes with the worker's next push"
        else:
            sleep(wait)
            pushes, decide = bus.branch.pushes, partial(stage_unblocked, bus, just_sent=just_sent)
            transact(bus, decide, fetch=False, patience=30)
            if is_send and bus.branch.pushes > pushes:
                bus.turns.note_send()
    except RemoteUnreachable as error:
        delay = f"the remote cannot be reached, so it goes with the next sync. The cause: {error}"
    except BusError as error:
        delay = str(error)
    waiting, draft = set(bus.spool.names()), bus.pending(Scope(skip_checkout=True)).draft
    refusals = {failure.subject: failure.detail for failure in bus.failures.all()}
    notices = {item.parcel.name: item.notice for item in draft.quarantined if item.parcel}
    stayed = {}
    for name in parcels:
        if name in notices or is_quarantined(name):
            stayed[name] = Undelivered(notices.get(name, "held, and not sent"), True, True)
        elif name in waiting:
            why = f"not delivered yet: {refusals.get(name) or delay}"
            stayed[name] = Undelivered(why, False, name in refusals)
    return draft, stayed
