"""What a worker stages in each of its transactions, and in which order."""

from collections.abc import Callable, Sequence

from a2a_tui.agents.manifests import stage_missing_manifests
from a2a_tui.agents.rest_notices import stage_rest_notice
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.push_turns import Pace
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.failures import CLAIMING
from a2a_tui.tasks.conversation import stage_continuations
from a2a_tui.tasks.inbox import Inbox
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

    def could_claim(self) -> bool:
        """Whether a task is ready for one of the worker's agents. Nothing is staged."""
        agents = {name: agent for name, agent in self._agents().items() if not agent.paused}
        if self.is_spent or not agents:
            return False
        return any(Inbox(self.bus, Draft(self.bus.tip())).ready_for(agents))

    def stage(self, draft: Draft, pace: Pace, *, upkeep_only: bool) -> None:
        """Stage one turn's upkeep, cancels and new claims."""
        stale = stale_claims(self.bus, draft)
        self.reporter.saw_stale(stale)
        if self.active.running or CLAIMING not in self.bus.failures.paused_subjects():
            self.active.stage_upkeep(draft, pace)
            stage_rest_notice(self.bus, draft)
            stage_cancels(self.bus, draft)
            if not upkeep_only:
                self._stage_new_work(draft, pace, has_stale=bool(stale))
        self.has_written = bool(draft.commits) or draft.parent != draft.tip.commit

    def _stage_new_work(self, draft: Draft, pace: Pace, *, has_stale: bool) -> None:
        bus, config = self.bus, self.bus.config()
        if has_stale:  # Asked again, as the upkeep may have released some.
            crash_recovery.requeue_stale(bus, draft, stale_claims(bus, draft), config.name)
        stage_missing_manifests(bus, draft, config.agents)
        self.abandoned.look(draft, config.agents)
        stage_unblocked(bus, draft)
        if self.stands_by():
            return
        stage_continuations(bus, draft, config.agents)
        allowed = (
            0
            if PREPARING in bus.failures.paused_subjects()
            else self.allowance - self.active.started
        )
        self.active.stage_claims(draft, self._agents(), allowed, pace)

    def _agents(self) -> dict[str, AgentConfig]:
        served = {n: a for n, a in self.bus.config().agents.items() if not a.kind.is_person}
        return {n: a for n, a in served.items() if not self.only or n in self.only}
