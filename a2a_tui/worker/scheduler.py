"""What a worker stages in each of its transactions, and in which order."""

from collections.abc import Callable, Sequence

from a2a_tui.agents.manifests import stage_missing_manifests
from a2a_tui.agents.rest_notices import stage_rest_notice
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.failures import CLAIMING
from a2a_tui.tasks.conversation import stage_continuations
from a2a_tui.tasks.leases import stale_claims
from a2a_tui.tasks.quarantine import stage_cancels
from a2a_tui.tasks.unblock import stage_unblocked
from a2a_tui.worker import crash_recovery
from a2a_tui.worker.active_runs import ActiveRuns
from a2a_tui.worker.cancel_forwarded import Abandoned
from a2a_tui.worker.change_reporter import Reporter
from a2a_tui.worker.execution import PREPARING


@dataclass
class Scheduler:
    bus: Bus
    active: ActiveRuns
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
        return self.active.started >= self.allowance

    def stage(self, draft: Draft, spacing: float, *, is_stopping: bool) -> None:
        """Stage one turn's upkeep, cancels and new claims.

        `spacing` is the time that the worker now leaves between its pushes.
        """
        stale = stale_claims(self.bus, draft)
        self.reporter.saw_stale(stale)
        if self.active.running or CLAIMING not in self.bus.failures.paused_subjects():
            self.active.stage_upkeep(draft)
            stage_rest_notice(self.bus, draft)
            stage_cancels(self.bus, draft)
            if not is_stopping:
                self._stage_new_work(draft, spacing, has_stale=bool(stale))
        self.has_written = bool(draft.commits) or draft.parent != draft.tip.commit

    def _stage_new_work(self, draft: Draft, spacing: float, *, has_stale: bool) -> None:
        bus, config = self.bus, self.bus.config()
        if has_stale:  # Asked again, as the upkeep may have released some.
            crash_recovery.requeue_stale(bus, draft, stale_claims(bus, draft), config.name)
        stage_missing_manifests(bus, draft, config.agents)
        self.abandoned.look(draft, config.agents)
        stage_unblocked(bus, draft)
        if self.stands_by():
            return
        stage_continuations(bus, draft, config.agents)
        served = {n: a for n, a in config.agents.items() if not a.kind.is_person}
        agents = {n: a for n, a in served.items() if not self.only or n in self.only}
        allowed = (
            0
            if PREPARING in bus.failures.paused_subjects()
            else self.allowance - self.active.started
        )
        self.active.stage_claims(draft, agents, allowed, spacing)
