"""Find events and start their delivery, in a thread beside the worker's loop."""

import math
import os
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.long_loops import Stopped, stopped_by
from a2a_tui.errors import BusError
from a2a_tui.git.repository import GitError
from a2a_tui.notifications.event import EventName
from a2a_tui.notifications.targets import SLOW_SECONDS, Backlog, Target, Targets
from a2a_tui.system.locks import try_lock
from a2a_tui.system.processes import spawn_in_background
from a2a_tui.worker.events import BusChanged, Event, Notice

if TYPE_CHECKING:
    from a2a_tui.notifications.find_events import EventFinder

QUIET_SECONDS = 3.0
"""A burst is over once nothing has happened for so long."""
_QUIET_SECONDS_IN_A_PASS = 15.0
"""Longer, since the end of a pass is the end of its burst."""
_LONGEST_BURST_SECONDS = 30.0
_IDLE_SECONDS = 60.0
_SHORTEST_PAUSE, _PAUSE_PER_COST = 0.5, 20
_HURRIED_SECONDS = 2.0
_PROMPT_TRIES = 3
"""Up to this many, a new worker tries at once: whoever started it may have mended the target."""


class Notifier:
    def __init__(self, bus: Bus, emit: Callable[[Event], None], *, is_pass: bool) -> None:
        self._bus, self._emit = bus, emit
        self._targets = Targets(bus.clone.config_file, bus.clone.state)
        self._quiet = _QUIET_SECONDS_IN_A_PASS if is_pass else QUIET_SECONDS
        self._wake, self._ending, self._abort = (threading.Event() for _ in range(3))
        self._thread = threading.Thread(target=self._run, name="notifier", daemon=True)
        self._started = time.time()
        self._changes = 0
        self._looked: dict[str, tuple[int, float]] = {}
        """For each target, the count of changes at its last look, and when that was."""
        self._finder: EventFinder | None = None
        self._deliveries: list[subprocess.Popen[bytes]] = []
        self._problems: dict[str, str | None] = {}

    def pass_on(self, event: Event) -> None:
        """Hand one of the worker's events to its host. The first change starts the thread."""
        self._emit(event)
        if isinstance(event, BusChanged):
            self._changes += 1
            self._wake.set()
            if self._thread.ident is None:
                self._thread.start()

    def finish(self, *, is_hurried: bool) -> None:
        """Send what is left. Unless hurried, wait for it, though not for a target that is slow."""
        self._changes += 1
        self._ending.set()
        self._wake.set()
        if is_hurried:
            (timer := threading.Timer(_HURRIED_SECONDS, self._abort.set)).start()
        if self._thread.ident is not None:
            self._thread.join()
        with suppress(Stopped), stopped_by(self._abort):
            is_busy = self._step(is_last=True) == 0
            deadline = time.monotonic() + (0 if is_hurried else SLOW_SECONDS)
            while is_busy and time.monotonic() < deadline:
                time.sleep(0.05)
                is_busy = self._step(is_last=True) == 0
        if is_hurried:
            timer.cancel()

    def _run(self) -> None:
        with suppress(Stopped), stopped_by(self._abort):
            while not self._ending.is_set():
                self._wake.clear()
                began = time.thread_time()
                wait = self._step(is_last=False)
                # Its share of the interpreter stays small, however busy the bus is.
                pause = max(_SHORTEST_PAUSE, (time.thread_time() - began) * _PAUSE_PER_COST)
                if not self._ending.wait(pause := min(pause, _LONGEST_BURST_SECONDS)):
                    self._wake.wait(max(wait - pause, 0))

    def _step(self, *, is_last: bool) -> float:
        """Serve each target, and return the seconds until one needs it again: 0 if one is busy."""
        self._deliveries = [each for each in self._deliveries if each.poll() is None]
        wait, self._finder = _IDLE_SECONDS, None
        for damage in self._targets.damage():
            self._tell_once(damage.path.stem, damage.notice)
        for target in self._targets.all():
            name = target.name
            try:
                wait = min(wait, self._serve(target, is_last))
                problem = self._targets.backlog(name).problem
            except (BusError, GitError, OSError) as error:
                problem = str(error)
            self._tell_once(name, problem and f"{name} was not notified: {problem}")
        self._finder = None
        return wait

    def _serve(self, target: Target, is_last: bool) -> float:
        targets, name = self._targets, target.name
        if (lock := try_lock(targets.lock_file(name))) is None:
            held = targets.backlog(name)
            is_slow = held.failures and time.time() - held.tried_at >= SLOW_SECONDS
            return QUIET_SECONDS if is_slow else 0
        try:
            backlog = self._with_news(target, targets.backlog(name))
            if not backlog.events:
                return math.inf
            if (wait := self._due_at(backlog, is_last) - time.time()) > 0:
                return wait
            from a2a_tui.notifications.deliver import delivering_command

            targets.keep(name, backlog.trying())
            command = delivering_command(targets, name, self._bus.title)
            self._deliveries.append(spawn_in_background(command, Path("/"), os.environ, lock, 0))
            return 0
        finally:
            os.close(lock)

    def _with_news(self, target: Target, backlog: Backlog) -> Backlog:
        changes, now = self._changes, time.monotonic()
        changes_then, then = self._looked.get(target.name, (None, now))
        # A stall is the one event that comes with no change.
        may_have_stalled = EventName.STALLED in target.on and now - then >= _IDLE_SECONDS
        if changes_then == changes and not may_have_stalled:
            return backlog
        from a2a_tui.notifications.find_events import EventFinder  # Most clones have no target.

        # Read under the target's lock, the tip is no older than what another process has told.
        tip = self._bus.tip()
        if self._finder is None or self._finder.tip.commit != tip.commit:
            self._finder = EventFinder(self._bus, tip)
        if (newer := backlog.with_news(*self._finder.since(backlog.seen, target.on))) != backlog:
            self._targets.keep(target.name, newer)
        self._looked[target.name] = changes, now
        return newer

    def _due_at(self, backlog: Backlog, is_last: bool) -> float:
        if max(backlog.tried_at, backlog.last_found) > time.time():
            return 0  # The clock was set back.
        is_prompt = backlog.failures < _PROMPT_TRIES and backlog.tried_at < self._started
        if backlog.failures and not is_prompt:
            return backlog.retry_at
        if is_last:
            return 0
        # Right after a message, more of the same is likely: a trickle is a burst too.
        is_trickle = backlog.first_found - backlog.sent_at < self._quiet * 3
        quiet = self._quiet * (3 if is_trickle else 1)
        return min(backlog.last_found + quiet, backlog.first_found + _LONGEST_BURST_SECONDS)

    def _tell_once(self, name: str, problem: str | None) -> None:
        if problem and not self._problems.get(name):
            self._emit(Notice(problem))
        self._problems[name] = problem
