"""The worker: the same code in the console's thread and in `a2a-tui work`."""

import math
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial

from a2a_tui.bus.back_off import Asker, asking_as
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.file_watcher import watching
from a2a_tui.bus.indexes.long_loops import Stopped, stopped_by
from a2a_tui.bus.pending import Scope
from a2a_tui.bus.push_pacing import CheckoutLag, Polling, Yielding
from a2a_tui.bus.task_record import open_records
from a2a_tui.bus.transaction import tidy, transact
from a2a_tui.errors import BusError, RemoteRefused, RemoteUnreachable
from a2a_tui.git.repository import GitError
from a2a_tui.local.failures import CLAIMING
from a2a_tui.system.memory import FreedMemory
from a2a_tui.tasks.leases import stale_claims
from a2a_tui.worker.active_runs import ActiveRuns
from a2a_tui.worker.auto_compaction import AutoCompaction
from a2a_tui.worker.cancel_forwarded import Abandoned
from a2a_tui.worker.change_reporter import Reporter
from a2a_tui.worker.crash_recovery import clear_leftovers
from a2a_tui.worker.events import Event
from a2a_tui.worker.execution import PREPARING
from a2a_tui.worker.notifier import Notifier
from a2a_tui.worker.outage_wait import OutageWait
from a2a_tui.worker.scheduler import Scheduler

_LONGEST_POLL = 20.0
_LONGEST_POLL_WHILE_RUNNING = 2.0
_SETTLE_SECONDS = 0.7
_TRIES_OF_A_PASS = 3
_CLEARING_SECONDS = 3600


class Until(Enum):
    STOPPED = auto()
    ONE_TASK = auto()
    DRAINED = auto()


class _GaveWay(Exception):
    """Ends a turn so that other workers can go first. The next takes its place."""


class Worker:
    def __init__(
        self,
        bus: Bus,
        jobs: int | None = 1,
        on_event: Callable[[Event], None] = lambda event: None,
        agents: Sequence[str] = (),
        until: Until = Until.STOPPED,
        stands_by: Callable[[], bool] = lambda: False,
    ) -> None:
        """`agents` narrows the worker to some of those configured here. With `jobs` None,
        different agents run side by side. While it `stands_by`, it claims nothing new.
        """
        self.jobs, self._bus, self._until = jobs, bus, until
        self._id = secrets.token_hex(8)
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._is_fetch_due = True
        self._settle = _SETTLE_SECONDS if until is Until.STOPPED else 0
        self._active = ActiveRuns(bus, self._id, on_event, self._wake.set)
        self._yielding, self._checkout_lag = Yielding(bus), CheckoutLag(bus)
        self._notifier = Notifier(bus, on_event, is_pass=until is not Until.STOPPED)
        self._reporter = Reporter(bus, self._notifier.pass_on)
        self._abandoned = Abandoned(bus, on_event)
        self._outage = OutageWait(bus, self._stopping)
        self._failure: Exception | None = None
        self._compaction = AutoCompaction(bus)
        self._scheduler = Scheduler(
            bus, self._active, self._reporter, self._abandoned, agents, stands_by
        )

    @property
    def running(self) -> tuple[str, ...]:
        return tuple(e.run.task_id for e in list(self._active.running.values()) if not e.has_ended)

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        """End the handlers and give their tasks back. Safe from any thread or signal handler."""
        self._stopping.set()
        self._wake.set()
        for execution in list(self._active.running.values()):
            execution.interrupt()

    def run(self) -> bool:
        """Work until done. Return False if that was cut short or a result is left undelivered."""
        bus = self._bus
        alive = bus.runs.show_alive(self._id)
        try:
            bus.failures.clear_all()
            if self._until is Until.ONE_TASK:
                self._scheduler.allowance = 0 if self._undelivered_results() else 1
            self._index_history()
            with (
                watching(bus, self._clone_changed, self._remote_moved),
                asking_as(Asker.EARLY_ONCE),
            ):
                is_well = self._loop()
            if not self._stopping.is_set():
                self._abandoned.finish()
        finally:
            was_stopped = self._stopping.is_set()
            self._stopping.set()
            self._active.give_up()
            self._active.before_turn()
            # One that is saved later is another worker's, which will deliver it.
            results = self._undelivered_results()
            if (
                self._active.has_claims_to_return
                or results
                or bus.spool.quarantined()
                or self._checkout_lag.is_behind
            ):
                self._turn(fetch=False)
            bus.runs.retire(self._id, alive)
            self._notifier.finish(is_hurried=was_stopped)
        return is_well and results.isdisjoint(self._undelivered_results())

    def _index_history(self) -> None:
        """Index now. In a turn it would hold the clone's lock, which every send needs."""
        with suppress(Stopped, BusError, GitError, OSError), stopped_by(self._stopping):
            tip = self._bus.tip()
            if self._until is Until.STOPPED or open_records(tip):
                self._bus.history.catch_up(tip)

    def _loop(self) -> bool:
        bus, active, scheduler = self._bus, self._active, self._scheduler
        polling = Polling(bus, _LONGEST_POLL)
        next_poll, next_clearing, failures, freed = 0.0, 0.0, 0, FreedMemory()
        while not self._stopping.is_set():
            if time.monotonic() >= next_clearing:
                next_clearing = time.monotonic() + _CLEARING_SECONDS
                clear_leftovers(bus)
            freed.give_back_if_due()
            self._await_turn()
            if self._stopping.is_set():
                break
            if any(execution.has_ended for execution in active.running.values()):
                active.slots.await_stragglers(min(bus.branch.push_seconds, 1.0))
            self._wake.clear()
            has_news = self._is_fetch_due and self._until is Until.STOPPED
            skip_checkout = self._checkout_lag.next_turn(is_busy=has_news or bool(active.running))
            fetch = self._is_fetch_due or time.monotonic() >= next_poll
            is_contended = self._yielding.has_just_lost or bus.turns.pace().workers > 1
            fetch |= is_contended and bool(bus.spool.names())
            waking = time.monotonic() + bus.rests.seconds_to_next_end()
            self._is_fetch_due, pushes = False, bus.branch.pushes
            began = time.thread_time()
            try:
                is_well = self._turn(fetch=fetch, skip_checkout=skip_checkout, may_give_way=True)
            except _GaveWay:
                self._is_fetch_due = True
                self._read_ahead()
                continue
            finally:
                gap = min(self._yielding.pause(), active.until_renewal())
            failures = 0 if is_well else failures + 1
            if self._until is not Until.STOPPED and not active.running:
                if failures and self._outage.naps_after(self._failure):
                    failures = 0
                    continue
                is_done = scheduler.is_spent or (
                    fetch and not (scheduler.has_written or skip_checkout)
                )
                if failures >= _TRIES_OF_A_PASS or (is_done and not failures):
                    return not failures and not self._is_claiming_stuck()
                self._is_fetch_due = True
                self._stopping.wait(0.3 * failures)
                continue
            pause = polling.next_pause(
                _LONGEST_POLL_WHILE_RUNNING if active.running else _LONGEST_POLL,
                cost=time.thread_time() - began,
            )
            # A push that lands shows as well as a fetch does that nothing is new.
            is_current = fetch or (bus.branch.pushes > pushes and not failures)
            next_poll = min(math.inf if is_current else next_poll, time.monotonic() + pause)
            self._stopping.wait(min(failures * 0.5, pause) if failures else gap)
            renewal = active.until_renewal() if not failures else pause
            settling = _SETTLE_SECONDS / 2 if bus.has_unsettled_drops else pause
            until_poll, until_tidying = (
                next_poll - time.monotonic(),
                self._checkout_lag.seconds_left(),
            )
            waits = until_poll, renewal, settling, until_tidying, waking - time.monotonic()
            self._wake.wait(max(0.01, min(*waits, self._outage.seconds_left())))
        return True

    def _turn(
        self, *, fetch: bool, skip_checkout: bool = False, may_give_way: bool = False
    ) -> bool:
        """Run one transaction: publish what has finished, and claim for the slots that frees."""
        failure: Exception | None = None
        scope = Scope(settle=self._settle, skip_checkout=skip_checkout, after_loss=self._back_off)
        self._active.slots.count, landed = self.jobs, self._bus.branch.landed
        # With no fetch before it, the first push is only a guess.
        most_losses = self._bus.branch.losses + (not fetch) if may_give_way else math.inf
        try:
            self._active.before_turn()
            self._compaction.before_turn(is_stopping=self._stopping.is_set())
            transact(self._bus, partial(self._decide, most_losses), fetch=fetch, scope=scope)
            self._compaction.after_landing()
            if (has_pushed := self._bus.branch.landed > landed) or fetch:
                self._bus.turns.note_exchange(took_turn=has_pushed)
        except RemoteRefused as refusal:
            failure = refusal
            with suppress(OSError):
                if not self._compaction.takes_the_blame():
                    self._bus.failures.add(CLAIMING, None, str(refusal))
        except (BusError, OSError) as error:
            failure = error
        try:
            self._active.after_turn(has_landed=failure is None)
        except (BusError, OSError) as error:
            failure = failure or error
        self._reporter.after_turn(failure, skip_checkout=skip_checkout)
        self._failure = failure
        self._is_fetch_due |= isinstance(failure, RemoteUnreachable)
        return failure is None

    def _decide(self, most_losses: float, draft: Draft) -> None:
        turns, upkeep_only = self._bus.turns, self._stopping.is_set()
        has_lost = self._bus.branch.losses > most_losses
        if has_lost or (most_losses < math.inf and turns.pace().workers > 1):
            if self._active.until_urgent() <= 0:
                upkeep_only |= has_lost and turns.pace().gap > 0  # A small push lands more easily.
            elif self._has_to_push(draft) and turns.give_way(has_lost=has_lost):
                raise _GaveWay
        self._scheduler.stage(draft, turns.pace(), upkeep_only=upkeep_only)
        self._compaction.stage(draft)

    def _has_to_push(self, draft: Draft) -> bool:
        return bool(draft.commits) or self._scheduler.could_claim()

    def _back_off(self) -> None:
        self._bus.turns.note_lost_race()
        self._stopping.wait(min(self._yielding.back_off(), self._active.until_urgent()))

    def _await_turn(self) -> None:
        """Wait until this clone may push, or must. Handlers go on, and results gather."""
        turns = self._bus.turns
        if not (wait := turns.seconds_to_turn()):
            return
        # The more workers, the less often each looks. But others take a cancel that goes
        # unheeded for a minute as the sign of a dead worker.
        among_others = (turns.pace().workers - 1) * turns.interval
        pause = max(among_others, turns.shortest_poll, _LONGEST_POLL_WHILE_RUNNING)
        pause = min(pause, _LONGEST_POLL)
        # The last look comes just before the turn, so that little is left to read in the race.
        lead = 3 * turns.race_seconds
        next_look = time.monotonic() + (wait - lead - 0.001) % pause if wait > lead else math.inf
        while True:
            self._wake.clear()
            wait = min(turns.seconds_to_turn(), self._active.until_urgent())
            if wait <= 0 or self._stopping.is_set() or self._is_pass_idle():
                return
            if time.monotonic() >= next_look:
                self._look()
                next_look = max(next_look + pause, time.monotonic() + pause / 2)
            else:
                self._wake.wait(min(wait, next_look - time.monotonic()))

    def _is_pass_idle(self) -> bool:
        """Whether a pass has nothing to push, and so need not wait for a turn in order to end."""
        if self._until is Until.STOPPED or self._active.running or self._bus.spool.names():
            return False
        try:
            return not self._scheduler.could_claim()
        except (BusError, GitError, OSError):
            return True  # The turn meets it again, and tells.

    def _look(self) -> None:
        """Fetch, heed cancels and tidy up, between two turns."""
        bus, failure = self._bus, None
        try:
            tidy(bus, self._settle, fetch=True)
            bus.turns.note_exchange()
            self._checkout_lag.caught_up()
            self._active.between_turns()
            self._reporter.saw_stale(stale_claims(bus, Draft(bus.tip())))
            self._read_ahead()
        except (BusError, GitError, OSError) as error:
            failure = error
        self._reporter.after_turn(failure)

    def _read_ahead(self) -> None:
        """Fill the caches that a turn needs, so that its race is short."""
        self._index_history()
        with suppress(BusError, GitError, OSError):  # The turn meets it again, and tells.
            self._scheduler.could_claim()

    def _clone_changed(self) -> None:
        # Most likely by our own hand, and the turn that tidies up is near.
        if not self._checkout_lag.is_behind:
            self._wake.set()

    def _remote_moved(self) -> None:
        self._is_fetch_due = True
        self._wake.set()

    def _is_claiming_stuck(self) -> bool:
        return any(t.subject in (CLAIMING, PREPARING) for t in self._bus.failures.all())

    def _undelivered_results(self) -> set[str]:
        return {parcel.name for parcel in self._bus.spool.parcels() if parcel.kind == "result"}
