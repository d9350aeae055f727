"""Exchange with the remote."""

from dataclasses import dataclass

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.pending import Scope
from a2a_tui.bus.transaction import transact
from a2a_tui.local.damage import Damage
from a2a_tui.operations.conversation import stage_continuations
from a2a_tui.operations.holds import stage_cancels
from a2a_tui.operations.leases import stale_claims
from a2a_tui.operations.manifests import stage_missing_manifests


@dataclass(frozen=True)
class Synced:
    refused: list[str]
    """The remote's words about each thing that it would not take."""
    invalid: list[str]
    """Why each dropped file was not sent."""
    held: list[str]
    damaged: list[Damage]
    """The requests and results that cannot be delivered."""


def sync(bus: Bus) -> Synced:
    """A person asked, so whatever was refused before gets another try."""
    bus.troubles.clear_all()
    agents = bus.config().agents

    def decide(draft: Draft) -> None:
        stage_missing_manifests(bus, draft, agents)
        stage_cancels(bus, draft)
        # A person who delegated may well run no worker.
        stage_continuations(bus, draft, [name for name, agent in agents.items() if agent.person])

    transact(bus, decide, scope=Scope(thorough=True))
    pending = bus.pending()
    stale_claims(bus, pending.draft)  # Starts the clock on claims seen for the first time.
    return Synced(
        refused=[trouble.detail for trouble in bus.troubles.all()],
        invalid=[drop.problem for drop in pending.invalid if drop.problem],
        held=[hold.notice for hold in pending.draft.held],
        damaged=bus.spool.damage(),
    )
