"""The claims and handlers of one worker, and what each transaction must do about them."""

import math
import time
from collections.abc import Callable, Mapping
from functools import cache, partial

from a2a_tui.bus import task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.push_turns import Pace
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_moves import who_asks_to_cancel
from a2a_tui.bus.task_record import Record, queued
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.failures import CLAIMING
from a2a_tui.local.run_journal import Run
from a2a_tui.protocol.conversation import steer_ids
from a2a_tui.protocol.task import State
from a2a_tui.trust.policy import Trust
from a2a_tui.worker import crash_recovery
from a2a_tui.worker.claiming import Claimed, limit_of, room_by_agent, stage_claims
from a2a_tui.worker.events import Event
from a2a_tui.worker.execution import Execution
from a2a_tui.worker.shared_progress import line_to_share
from a2a_tui.worker.slots import Slots

_RENEWALS_PER_LEASE = 3
_ENOUGH_TO_RENEW = 120.0
"""While a lease has more seconds left, its renewal waits for a turn, so that a crowd stays calm."""
_SLACK = 1.3
"""By how much the time until the next turn may exceed what was expected."""
_LONG_QUEUE = 200
"""From here on a rough count of the inbox will do, and an exact one would slow each race."""


class ActiveRuns:
    """Tracks a worker's claims and running handlers. Not thread-safe."""

    def __init__(
        self, bus: Bus, worker: str, emit: Callable[[Event], None], wake: Callable[[], None]
    ) -> None:
        self._bus, self._worker, self._emit, self._wake = bus, worker, emit, wake
        self.running: dict[str, Execution] = {}
        self.started = 0
        self.slots = Slots()
        self._unconfirmed: dict[str, Claimed] = {}
        self._given_up: dict[str, Run] = {}
        self._orphans: list[Run] = []
        self._ended_orphans: set[str] = set()
        self._has_caught_up = False
        self._renewing: dict[Execution, float] = {}
        """Each with its new lease."""
        self._takes_turns = False
        self._leaving: list[Execution] = []
        """The runs that have ended, until a turn has tried to take their claims off the bus."""

    @property
    def has_claims_to_return(self) -> bool:
        return bool(self._given_up)

    def before_turn(self) -> None:
        self.slots.advance()
        self._orphans = crash_recovery.end_orphans(self._bus, self._ended_orphans)
        for nonce, execution in list(self.running.items()):
            if execution.has_ended:
                self._leaving.append(self.running.pop(nonce))
                if execution.has_result:
                    self._bus.runs.forget(nonce)
                else:
                    self._given_up[nonce] = execution.run

    def stage_upkeep(self, draft: Draft, pace: Pace) -> None:
        if not self._has_caught_up and crash_recovery.journal_lost_claims(self._bus, draft.tip):
            self._orphans = crash_recovery.end_orphans(self._bus, self._ended_orphans)
        for run in (*self._orphans, *self._given_up.values()):
            crash_recovery.release(self._bus, draft, run)
        for run in self._idle_runs():
            task_moves.clear_left_over(draft, Record(draft, run.task_id), run.nonce)
            draft.commit(f"Clear the spent claim on {run.task_id}")
        # If this turn pushes anyway, those that fall due before the next ride along.
        early = _SLACK * pace.gap if draft.commits else 0
        due = [e for e in self.running.values() if _until_renewal(e) <= early]
        if due and pace.gap:  # So that they all fall due together from now on.
            due = list(self.running.values())
        self._renewing = {e: max(e.agent.lease, pace.shortest_lease) for e in due}
        for execution, lease in self._renewing.items():
            record = Record(draft, execution.run.task_id)
            if record.claim and record.is_claimed_by(execution.run.nonce):
                line = line_to_share(self._bus, record, execution.run, execution.agent_name)
                draft.put(draft.layout.claim(record.id), record.claim.renewed(lease, line).dump())
        draft.commit("Renew leases")

    def stage_claims(
        self, draft: Draft, agents: Mapping[str, AgentConfig], at_most: int, pace: Pace
    ) -> None:
        """Claim a task for each free slot, and those that will have run before the next push."""
        self._takes_turns = pace.gap > 0
        gap = _SLACK * pace.gap + self._bus.branch.push_seconds
        worth = partial(self.slots.worth_claiming_ahead, gap, takes_turns=self._takes_turns)
        share = cache(partial(_fair_share, draft, pace))
        if (jobs := self.slots.count) and (ahead := jobs * worth()):
            jobs += min(ahead, share())
        by_agent = {name: min(worth(agent=name), share()) for name in agents if self._takes_turns}
        finished = {parcel.nonce for parcel in self._bus.spool.parcels()}
        # A result that came too late for this push frees its slot with the next.
        busy = sum(
            not (e.has_result or n in finished) or Record(draft, e.run.task_id).is_claimed_by(n)
            for n, e in self.running.items()
        )
        landed = sum(
            Record(draft, claimed.run.task_id).is_claimed_by(nonce)
            for nonce, claimed in self._unconfirmed.items()
        )
        slots = (at_most if jobs is None else min(jobs - busy, at_most)) - landed
        bus, worker = self._bus, self._worker
        room = room_by_agent(bus, draft, worker, agents, self.slots.count, by_agent)
        staged = stage_claims(bus, draft, worker, agents, slots, room, pace.shortest_lease)
        for claimed in staged:
            self._unconfirmed[claimed.run.nonce] = claimed

    def after_turn(self, *, has_landed: bool) -> None:
        """Act on what the remote is known to have, whatever became of the last push."""
        self._has_caught_up |= has_landed
        self._leaving.clear()
        for execution, lease in self._renewing.items() if has_landed else ():
            execution.renewed_at, execution.lease = time.monotonic(), lease
        self._follow_tip()

    def _follow_tip(self) -> None:
        tip = self._bus.tip()
        for nonce, claimed in list(self._unconfirmed.items()):
            if Record(tip, claimed.run.task_id).is_claimed_by(nonce):
                del self._unconfirmed[nonce]
                self._bus.failures.clear(CLAIMING)
                self.running[nonce] = Execution(self._bus, tip, claimed, self._emit, self._ended)
                self.started += 1
                self.running[nonce].start()
                limit = limit_of(claimed.agent, self.slots.count) if self._takes_turns else math.inf
                self.slots.add(self.running[nonce], limit)
        for run in self._idle_runs():
            is_left_over = task_moves.is_left_over(Record(tip, run.task_id), run.nonce)
            if crash_recovery.is_settled(tip, run) and not is_left_over:
                self._unconfirmed.pop(run.nonce, None)
                self._given_up.pop(run.nonce, None)
                self._bus.runs.forget(run.nonce)
        for execution in (*self.running.values(), *self._leaving):
            _heed_cancel(self._bus, tip, execution)

    def between_turns(self) -> None:
        """Heed what a fetch has shown. Ended runs stay, as their claims are still on the bus."""
        agents = self._bus.config().agents
        self.slots.give_back_waiting(except_for=[n for n, a in agents.items() if not a.paused])
        self.slots.advance()
        self._follow_tip()
        for nonce, execution in self.running.items():
            if execution.has_ended and execution.has_result:
                self._bus.runs.forget(nonce)

    def until_urgent(self) -> float:
        """Return the seconds until a push that waits for no turn: a renewal, or a cancel's end."""
        held = [*self.running.values(), *self._leaving]
        if any(execution.has_ended and execution.is_canceled for execution in held):
            return 0.0
        return min(map(_until_urgent, held), default=math.inf)

    def until_renewal(self) -> float:
        return min(map(_until_renewal, self.running.values()), default=float("inf"))

    def give_up(self) -> None:
        for execution in self.running.values():
            execution.interrupt()
        for execution in self.running.values():
            execution.join()
        self._given_up |= {nonce: claimed.run for nonce, claimed in self._unconfirmed.items()}
        self._unconfirmed.clear()

    def _ended(self) -> None:
        self.slots.advance()
        self._wake()

    def _idle_runs(self) -> list[Run]:
        """Return the runs with no handler, whose claims may be on the bus all the same."""
        waiting = (claimed.run for claimed in self._unconfirmed.values())
        return [*waiting, *self._given_up.values(), *self._orphans]


def _fair_share(draft: Draft, pace: Pace) -> int:
    """Return how many tasks one worker may claim ahead, leaving as many for each other one."""
    tip, inbox = draft.tip, draft.layout.inbox
    if (waiting := tip.trees.count(tip.tree, inbox)) < _LONG_QUEUE:
        waiting = len(queued(draft, inbox))
    if pace.gap:
        return waiting // pace.workers
    return waiting // (len(queued(draft, draft.layout.processing)) + 2)


def _until_renewal(execution: Execution) -> float:
    return execution.renewed_at + execution.lease / _RENEWALS_PER_LEASE - time.monotonic()


def _until_urgent(execution: Execution) -> float:
    until_end = execution.renewed_at + execution.lease - time.monotonic()
    return max(_until_renewal(execution), until_end - _ENOUGH_TO_RENEW)


def _heed_cancel(bus: Bus, tip: Snapshot, execution: Execution) -> None:
    """Stop a handler whose task was canceled.

    A run that only lost its claim works on, for its result may yet be wanted.
    """
    record = Record(tip, execution.run.task_id)
    trust = Trust(bus, tip, execution.agent_name, execution.agent)
    if (record.response and record.response.state is State.CANCELED) or (
        record.cancel_file and not record.is_claimed_by(execution.run.nonce)
    ):
        execution.interrupt()
    elif record.cancel_file and trust.heeds_cancel(record):
        is_steered = Record(tip, steer_ids(record.id)[0]).exists
        execution.cancel(who_asks_to_cancel(record), for_steer=is_steered)
