"""Whose turn it is to push, under a bus's push rate or in a crowd of workers.

Each push on the bus, whoever made it, adds one interval to a backlog that time works off. While
the backlog is small, anyone may push. Beyond that, a clone that has pushed waits for the backlog
to pass and for each other worker to have a turn. So turns come one interval apart, in the order
of the last pushes. Each clone works this out from the commits and its own clock alone.
"""

import math
import random
import time
from collections import deque
from contextlib import suppress
from dataclasses import field
from itertools import groupby

from a2a_tui.bus.branch import Branch
from a2a_tui.bus.clone import Clone
from a2a_tui.bus.task_record import load_if_valid, queued
from a2a_tui.git.repository import Repository
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.protocol.decision import Policy
from a2a_tui.protocol.layout import POLICY

_BURST = 3
"""Pushes that need not wait on a quiet bus: one task's request, claim and result."""
_SEND_BURST = 5
_RACES_PER_INTERVAL = 4
"""A crowd keeps the remote busy for a quarter of the time, so that few pushes meet."""
_RACES_PER_SEND, _LONGEST_SEND_COST = 7, 3.0
"""With no rate, a row of sends leaves gaps in which a worker's larger push can land."""
_LONGEST_WAIT, _LONGEST_WAIT_IN_CROWD = 300.0, 60.0
"""Whatever others write on the bus, a clone's turn comes."""
_LONGEST_INTERVAL_AFTER_LOSS = 2.0
_MOST_ROUNDS, _MOST_ROUNDS_IN_CROWD = 4, 2
"""How far workers stretch their round to make up for pushes out of turn."""
_FETCHES_PER_INTERVAL = 4
_MOST_COMMITS = 2000
_WORK = ("Claim ", "Processed ", "Renew ")


@dataclass(frozen=True)
class Pace:
    """What a worker must plan for when it pushes. By default, nothing holds it back."""

    gap: float = 0.0
    """The seconds from one of its turns to the next."""
    workers: int = 1
    shortest_lease: float = 0.0


@dataclass
class Ledger:
    """What one clone has seen of the pushes. Times are on this machine's steady clock."""

    tip: str | None = None
    seen_at: float = 0.0
    backlog: float = 0.0
    """In seconds, as of `seen_at`."""
    workers: dict[str, float] = field(default_factory=dict)
    """The others who work on the bus, each with the time of its last push."""
    turn_at: float = 0.0
    sends_paid_at: float = 0.0
    """When this clone's own sends will have been worked off."""
    send_cost: float = 0.0
    """The seconds that the last send added to that."""

    def add(self, pushers: list[str | None], now: float, interval: float, rounds: int) -> None:
        """Count the pushes since `seen_at`: oldest first, and named if by another worker."""
        elapsed = now - self.seen_at
        for number, name in enumerate(pushers, 1):
            if name is not None:
                self.workers[name] = self.seen_at + elapsed * number / (len(pushers) + 1)
        longest = rounds * self.round(interval)
        memory = min(2 * longest, 2 * _LONGEST_WAIT)
        self.workers = {name: at for name, at in self.workers.items() if now - at < memory}
        backlog = max(self.backlog + len(pushers) * interval - elapsed, 0.0)
        if pushers:  # The last of them may have landed just now.
            backlog = max(backlog, interval)
        most = (_BURST - len(self.workers)) * interval + longest
        self.backlog, self.seen_at = min(backlog, most), now

    def round(self, interval: float) -> float:
        """Return the seconds in which every worker has one turn."""
        return (len(self.workers) + 1) * interval

    def wait_after_push(self, interval: float, *, is_shared: bool = True) -> float:
        """Return the seconds to the next turn. `is_shared` says that all use this interval.

        If each measures its own, the quickest would find the bus quiet and keep it to itself.
        """
        excess = self.backlog - _BURST * interval
        if excess <= 0 and is_shared:
            return 0.0
        return max(excess + len(self.workers) * interval, 0.0)


class Turns:
    """A clone's share of the pushes. Its processes share it through one file."""

    def __init__(self, clone: Clone, branch: Branch) -> None:
        self._clone, self._branch = clone, branch
        self._path = clone.state / "turns.json"
        self._rate: tuple[str | None, int] = None, 0
        self._races: deque[float] = deque(maxlen=3)
        self._is_crowded = False
        self._turns_lost = 0
        self._last_turns = -math.inf, -math.inf
        self._ahead = math.inf
        """For how many workers the coming turn was last put off."""

    @property
    def rate(self) -> int:
        """The bus's pushes a minute, or 0 if it has no limit or no remote."""
        if self._clone.remote is None:
            return 0
        if (known := self._rate)[0] != (tip := self._branch.tip()):
            policy = load_if_valid(Policy, self._clone.snapshot(tip).blob(POLICY))
            self._rate = known = tip, policy.push_rate if policy else 0
        return known[1]

    @property
    def interval(self) -> float:
        """The seconds that the bus should leave between two pushes, or 0."""
        by_rate = 60 / rate if (rate := self.rate) else 0.0
        return max(by_rate, _RACES_PER_INTERVAL * self.race_seconds if self._is_crowded else 0.0)

    @property
    def race_seconds(self) -> float:
        """How long this clone takes to decide and push, during which it can be outrun."""
        races = sorted(self._races.copy())
        # One large file or one cold cache must not slow the turns.
        return races[(len(races) - 1) // 2] if races else 0.0

    @property
    def shortest_poll(self) -> float:
        """The seconds that the push rate asks for between two fetches."""
        return 60 / rate / _FETCHES_PER_INTERVAL if (rate := self.rate) else 0.0

    def note_race(self, seconds: float) -> None:
        self._races.append(seconds)

    def note_lost_race(self) -> None:
        """Take turns from now on, for as long as other workers are seen to push."""
        if not self.interval:
            self._write(Ledger(self._branch.tip(), time.monotonic()))
        self._is_crowded = True

    def note_send(self) -> None:
        """Count a push that carried this clone's sends."""
        self.note_exchange(has_pushed=True)
        ledger = self._read()
        if (cost := self._cost_of_send(ledger)) or ledger.send_cost:
            now = time.monotonic()
            ledger.sends_paid_at, ledger.send_cost = max(ledger.sends_paid_at, now) + cost, cost
            ledger.seen_at = ledger.seen_at if ledger.tip else now
            self._write(ledger)

    def note_exchange(self, *, took_turn: bool = False, has_pushed: bool = False) -> None:
        """Count the pushes that a fetch or a push has just shown."""
        if not (interval := self.interval):
            return
        ledger, now, tip, rate = self._read(), time.monotonic(), self._branch.tip(), self.rate
        me = self._clone.config.read().name
        pushers: list[str | None]
        if ledger.tip is None:
            ledger.seen_at, pushers = now, [None] * (took_turn or has_pushed)
        else:
            pushers = pushes_since(self._clone.repository, tip, ledger.tip)
            if not rate:  # People's pushes then use up nothing that workers must make up for.
                pushers = [name for name in pushers if name is not None]
        others = [None if name == me else name for name in pushers]
        ledger.add(others, now, interval, _MOST_ROUNDS if rate else _MOST_ROUNDS_IN_CROWD)
        ledger.tip = tip
        if took_turn:
            self._is_crowded &= bool(ledger.workers)
            self._turns_lost, self._ahead = 0, math.inf
            self._last_turns = self._last_turns[1], now
            ledger.turn_at = now + self._wait_after_push(ledger)
        self._write(ledger)

    def give_way(self, *, has_lost: bool = True) -> bool:
        """Put off this clone's turn and return True, if other workers are to go first.

        `has_lost` says that it was just outrun. A worker that gave way to people would never land
        beside a script that sends in a loop.
        """
        before = self._read().workers
        self.note_exchange()
        if not self.interval:
            return False
        ledger = self._read()
        wait = self._wait_in_line(ledger)
        if wait is None and has_lost and not ledger.workers.items() <= before.items():
            wait = self._wait_after_loss(ledger)
        if wait is not None:
            ledger.turn_at = time.monotonic() + wait
            self._write(ledger)
        return wait is not None

    def _wait_in_line(self, ledger: Ledger) -> float | None:
        """Return how long to wait for the workers that are late for a turn before this clone's.

        Otherwise the quick would win every race on a bus that is overloaded, and the slow starve.
        It waits only while the line moves, and passes over whoever also missed the round before.
        """
        earlier, last = self._last_turns
        ahead = sum(earlier < at < last for at in ledger.workers.values())
        if self.rate or not 0 < ahead < self._ahead or time.monotonic() - last > _LONGEST_WAIT:
            return None
        self._ahead = ahead
        return self._bounded((ahead + 1) * min(2 * self.race_seconds, _LONGEST_INTERVAL_AFTER_LOSS))

    def _wait_after_loss(self, ledger: Ledger) -> float:
        """If all losers tried again at once, the more there were the less would land."""
        self._turns_lost = min(self._turns_lost + 1, 10)
        is_new = self._last_turns[1] == -math.inf  # Those who start together are in no line yet.
        intervals = min(2 ** (self._turns_lost + is_new), len(ledger.workers))
        # Bounded, since a worker's first race also fills its caches and says little of the next.
        interval = min(_RACES_PER_INTERVAL * self.race_seconds, _LONGEST_INTERVAL_AFTER_LOSS)
        return random.uniform(0, self._bounded(intervals * interval))

    def seconds_to_turn(self) -> float:
        """Return how long claims and results must wait."""
        if not self.interval:
            return 0.0
        return self._bounded(self._read().turn_at - time.monotonic())

    def seconds_to_send(self) -> float:
        """Return how long a send must wait. The first few in a row never do."""
        ledger = self._read()
        cost = min(
            ledger.send_cost, self._cost_of_send(ledger) if self.rate else _LONGEST_SEND_COST
        )
        return min(max(ledger.sends_paid_at - time.monotonic() - (_SEND_BURST - 1) * cost, 0), cost)

    def pace(self) -> Pace:
        if not (interval := self.interval):
            return Pace()
        ledger = self._read()
        if not (self.rate or ledger.workers):
            return Pace()
        gap = max(self._bounded(ledger.round(interval)), self._wait_after_push(ledger))
        # A claim is renewed after a third of its lease, and that should fall on a turn.
        return Pace(gap, len(ledger.workers) + 1, round(4 * gap) if self.rate else 0.0)

    def _wait_after_push(self, ledger: Ledger) -> float:
        return self._bounded(ledger.wait_after_push(self.interval, is_shared=bool(self.rate)))

    def _cost_of_send(self, ledger: Ledger) -> float:
        if rate := self.rate:  # A row of sends gets half of it, and the workers the rest.
            return (120 if ledger.workers else 60) / rate
        tip = self._clone.snapshot(self._branch.tip())
        if self._clone.remote is None or not queued(tip, tip.layout.processing):
            return 0.0
        return min(_RACES_PER_SEND * self.race_seconds, _LONGEST_SEND_COST)

    def _bounded(self, seconds: float) -> float:
        return min(max(0.0, seconds), _LONGEST_WAIT if self.rate else _LONGEST_WAIT_IN_CROWD)

    def _read(self) -> Ledger:
        ledger = read_state_as(self._path, Ledger)
        is_of_this_boot = ledger and ledger.seen_at <= time.monotonic()
        return ledger if ledger and is_of_this_boot else Ledger()

    def _write(self, ledger: Ledger) -> None:
        # No lock: of two processes that write at once, one may push a turn early.
        with suppress(OSError):
            write_state(self._path, vars(ledger))


def pushes_since(repository: Repository, tip: str | None, known: str) -> list[str | None]:
    """Return the pushes after `known`, oldest first: the worker's name, or None for a person.

    Git does not record pushes. The commits of one of ours have the same committer and time.
    """
    if tip is None or tip == known or not repository.has(known):
        return []
    commits = map(repository.commit, repository.commits(tip, [known])[-_MOST_COMMITS:])
    return [
        committer[:100] if any(commit.message.startswith(_WORK) for commit in push) else None
        for (committer, _), push in groupby(commits, lambda c: (c.committer, c.committed_at))
    ]
