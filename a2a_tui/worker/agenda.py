"""What a worker stages in each of its transactions, and in which order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.local.troubles import CLAIMING
from a2a_tui.operations.conversation import stage_continuations
from a2a_tui.operations.holds import stage_cancels
from a2a_tui.operations.leases import stale_claims
from a2a_tui.operations.manifests import stage_missing_manifests
from a2a_tui.worker import recovery
from a2a_tui.worker.abandoned import Abandoned
from a2a_tui.worker.crew import Crew
from a2a_tui.worker.execution import PREPARING
from a2a_tui.worker.reporting import Reporter


@dataclass
class Agenda:
    bus: Bus
    crew: Crew
    reporter: Reporter
    abandoned: Abandoned
    only: Sequence[str]
    """The agents to claim for. Empty means all that are configured here."""
    stands_by: Callable[[], bool]
    allowance: int = 2**31
    """How many tasks the worker may start in all."""
    has_written: bool = False
    """Whether the last transaction had anything to push."""

    @property
    def is_spent(self) -> bool:
        return self.crew.started >= self.allowance

    def stage(self, draft: Draft, spacing: float, *, is_stopping: bool) -> None:
        """`spacing` is the time that the worker now leaves between its pushes."""
        stale = stale_claims(self.bus, draft)
        self.reporter.saw_stale(stale)
        if self.crew.running or CLAIMING not in self.bus.troubles.held_back():
            self.crew.stage_upkeep(draft)
            stage_cancels(self.bus, draft)
            if not is_stopping:
                self._stage_new_work(draft, spacing, has_stale=bool(stale))
        self.has_written = bool(draft.commits) or draft.parent != draft.tip.commit

    def _stage_new_work(self, draft: Draft, spacing: float, *, has_stale: bool) -> None:
        bus, config = self.bus, self.bus.config()
        if has_stale:  # Asked again, as the upkeep may have released some.
            recovery.requeue_stale(bus, draft, stale_claims(bus, draft), config.name)
        stage_missing_manifests(bus, draft, config.agents)
        self.abandoned.look(draft, config.agents)
        if self.stands_by():
            return
        stage_continuations(bus, draft, config.agents)
        served = {n: a for n, a in config.agents.items() if not a.person}
        agents = {n: a for n, a in served.items() if not self.only or n in self.only}
        allowed = 0 if PREPARING in bus.troubles.held_back() else self.allowance - self.crew.started
        self.crew.stage_claims(draft, agents, allowed, spacing)
