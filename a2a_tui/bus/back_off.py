"""Keep away from a remote that fails: the gate through which every fetch and push passes.

The note of an outage is shared by all processes of the clone, so that together they ask no more
often than one would.
"""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict, replace
from enum import Enum, auto
from pathlib import Path
from typing import TypeVar

from a2a_tui.errors import RemoteUnreachable
from a2a_tui.git.command import TimedOut
from a2a_tui.git.transfer_faults import (
    LONGEST_RETRY_AFTER,
    Cause,
    Fault,
    PassingFailure,
    Traced,
    fault_of,
    says_sign_in_failed,
)
from a2a_tui.git.transport import host_of
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local import lease_clock
from a2a_tui.local.failed_sign_ins import FailedSignIns, credentials_mark
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.protocol.safe_names import digest
from a2a_tui.system.locks import locked


class Asker(Enum):
    """Who wants the remote, which decides how soon it may be asked again."""

    LOOP = auto()
    """A worker or `wait`. It keeps to the schedule, and never sleeps in the gate."""
    EARLY_ONCE = auto()
    """The same, but its first transfer may be early, as when a worker starts."""
    COMMAND = auto()
    """It may try early once, unless the host asked for a pause, and sits out a short wait."""
    INSISTING = auto()
    """`sync` and `doctor`, by which a person asks if it works now. They may try early often."""


T = TypeVar("T")
_asker = ContextVar("asker", default=Asker.COMMAND)

_FIRST_AND_LONGEST_WAIT = {Cause.SIGN_IN: (30.0, 120.0), Cause.UNREACHABLE: (1.0, 15.0)}
_USUAL_WAITS = (1.0, 60.0)
_JITTER = 0.3
_COMMANDS_PATIENCE, _FIRST_CONTACTS_PATIENCE = 5.0, 120.0
_FORGOTTEN_AFTER = 600.0
_EARLY_TRIES = {Asker.LOOP: 0, Asker.EARLY_ONCE: 1, Asker.COMMAND: 1, Asker.INSISTING: 4}
"""How many may fail within one wait."""
# How many git calls may fail to sign in to a host within its window. Each is two HTTP requests,
# one without the password and one with it. Every step up keeps a try for the next kind of asker.
_SIGN_INS = {Asker.LOOP: 3, Asker.EARLY_ONCE: 4, Asker.COMMAND: 4, Asker.INSISTING: 5}
_SIGN_INS_ONCE_CHANGED, _SIGN_INS_OF_A_SOUND_CLONE = 6, 7
_HEADLINES = {
    Cause.RATE_LIMIT: "the remote is limiting requests",
    Cause.SERVER_ERROR: "the remote has trouble of its own",
    Cause.DROPPED: "the connection to the remote broke off",
    Cause.UNREACHABLE: "the remote cannot be reached",
    Cause.SIGN_IN: "signing in to the remote failed",
    Cause.UNUSABLE: "the remote cannot be read",
}


@contextmanager
def asking_as(asker: Asker) -> Iterator[None]:
    """Say who makes this thread's transfers."""
    token = _asker.set(asker)
    try:
        yield
    finally:
        _asker.reset(token)


def first_contact(url: str, transfer: Callable[[], T], tell: Callable[[str], None]) -> T:
    """Run a transfer of `init` or `join`, which leave no clone that could try again later.

    A passing failure is waited out for a while, and a failed sign-in counts against the host's.
    """
    if (host := host_of(url)) is None:
        return transfer()
    sign_ins = FailedSignIns(host)
    if (wait := sign_ins.fewer_than_at(_SIGN_INS_ONCE_CHANGED) - time.time()) > 0:
        raise RemoteUnreachable(
            f"signing in to {host} has failed several times just now, and it may ban this "
            f"machine for more. Mend the credentials, and try again in {wait + 1:.0f} s"
        )
    tries, waited = 0, 0.0
    while True:
        try:
            return transfer()
        except PassingFailure as error:
            cause, words, wait = error.fault.cause, str(error), _wait_after(error.fault, tries + 1)
        except BackingOff as error:
            if not error.outage.cause.is_brief:
                raise
            cause, words, wait = error.outage.cause, error.outage.words, error.outage.seconds_left
        except RemoteUnreachable as error:
            if says_sign_in_failed(str(error)):
                sign_ins.add()
            raise
        tries, waited = tries + 1, waited + wait
        # A clone that always breaks off would cost the host its whole size each time.
        if waited > _FIRST_CONTACTS_PATIENCE or (cause is Cause.DROPPED and tries > 2):
            raise RemoteUnreachable(
                f"{_HEADLINES[cause]}, so try again in {wait:.0f} s or later: {words}"
            )
        tell(f"Waiting {wait:.0f} s, as {_HEADLINES[cause]}")
        time.sleep(wait)


def _wait_after(fault: Fault, failures: int) -> float:
    first, longest = _FIRST_AND_LONGEST_WAIT.get(fault.cause, _USUAL_WAITS)
    wait: float = min(first * 2 ** min(failures - 1, 20), longest)
    # Only upward: never before the host asked, and a crowd that was told one time spreads out.
    return max(wait, fault.retry_after) + wait * random.uniform(0, _JITTER)


@dataclass(frozen=True)
class Outage:
    remote: str
    """A digest of its URL."""
    cause: Cause
    words: str
    is_push_only: bool
    """Fetches have not failed, so one that works says nothing of pushes."""
    since: float
    failed_at: float
    next_try: float
    count: int = 1
    early_tries: int = 0
    is_pause_asked: bool = False
    credentials: str = ""
    """Their mark when a sign-in failed."""

    @property
    def seconds_left(self) -> float:
        return max(self.next_try - time.time(), 0.0)

    @property
    def clock(self) -> str:
        return time.strftime("%H:%M:%S", time.localtime(self.next_try))

    def __str__(self) -> str:
        mended = "\nOnce mended, run `a2a-tui sync`." if self.cause is Cause.SIGN_IN else ""
        return f"{_HEADLINES[self.cause]}; next try from {self.clock}: {self.words}{mended}"


class BackingOff(RemoteUnreachable):
    """A transfer failed on the way, or was not tried because of an earlier one."""

    def __init__(self, outage: Outage, *, was_tried: bool) -> None:
        super().__init__(str(outage))
        self.outage, self.was_tried = outage, was_tried
        if outage.cause.is_passing:
            self.advice = (
                f"This command does not try again by itself. Run it again after {outage.clock}, "
                "or once `a2a-tui sync` works."
            )


class BackOff:
    def __init__(self, state: Path, git_config: Path, url: str, host: str) -> None:
        self._state, self._git_config, self._remote = state, git_config, digest(url)
        self._path = state / "outage.json"
        self._sign_ins = FailedSignIns(host)
        self._unsaved: Outage | None = None
        """Stands in for the note while the disk is full."""

    def outage(self) -> Outage | None:
        """Return the last failure, unless the remote has got over it or it is long past."""
        found, now = self._unsaved or read_state_as(self._path, Outage), time.time()
        if found is None or found.remote != self._remote:
            return None
        # A note from the future, after the clock was set back, would hold for too long.
        is_current = found.failed_at <= now < found.next_try + _FORGOTTEN_AFTER
        return found if is_current and found.seconds_left < 2 * LONGEST_RETRY_AFTER else None

    def status(self) -> Outage | None:
        """Return the outage with a worker's next try, which other clones may have put off."""
        if (outage := self.outage()) is None:
            return None
        return replace(outage, next_try=max(outage.next_try, self._due(outage, Asker.LOOP)))

    def __call__(self, run: Callable[[], Traced], *, is_push: bool) -> Traced:
        """Run a transfer if it is due, and return it unless it failed on the way.

        A push may be repeated, as it is a compare-and-swap: it cannot land twice.
        """
        asker, deadline = _asker.get(), time.monotonic() + _COMMANDS_PATIENCE
        if asker is Asker.EARLY_ONCE:
            _asker.set(Asker.LOOP)
        while True:
            try:
                return self._try(run, asker, is_push)
            except BackingOff as error:
                outage = error.outage
                is_short = time.monotonic() + outage.seconds_left < deadline
                is_worth_it = is_short and outage.cause.is_brief
                if asker in (Asker.LOOP, Asker.EARLY_ONCE) or not is_worth_it:
                    raise
                time.sleep(outage.seconds_left)

    def end(self) -> None:
        """Note that the remote works again."""
        if (outage := self.outage()) is None:
            return
        self._unsaved = None
        with suppress(OSError):
            self._path.unlink()
        if outage.cause is Cause.SIGN_IN:
            self._sign_ins.forget()  # Other clones may be mended too.
        elif outage.cause.is_passing:
            # Nobody could renew a lease, and its holder may still be in its own last wait.
            lasted = min(time.time(), outage.next_try) - outage.since
            excused = lasted + min(lasted, _USUAL_WAITS[1] * (1 + _JITTER))
            lease_clock.set_back(self._state / lease_clock.SIGHTINGS, excused)

    def cut_short(self, outage: Outage) -> None:
        """Let the next transfer go at once, and keep the count of failures."""
        self._save(replace(outage, next_try=time.time()))

    def _try(self, run: Callable[[], Traced], asker: Asker, is_push: bool) -> Traced:
        with ExitStack() as stack:
            if (outage := self._admit(asker, is_push)) and outage.cause is not Cause.UNREACHABLE:
                # One at a time, so that each sees how the one before it fared.
                is_sign_in = outage.cause is Cause.SIGN_IN
                lock = self._sign_ins.lock if is_sign_in else self._path.with_suffix(".lock")
                try:
                    stack.enter_context(locked(lock, _COMMANDS_PATIENCE))
                except TimeoutError:
                    raise BackingOff(outage, was_tried=False) from None
                except OSError:
                    pass  # A full disk must not keep us from the remote.
                self._admit(asker, is_push)
            began = time.time()
            try:
                transfer = run()
            except TimedOut as error:
                self._note(Fault(Cause.UNREACHABLE), str(error), is_push, began)
                raise
            if fault := fault_of(transfer, is_push=is_push):
                raise BackingOff(self._note(fault, transfer.words, is_push, began), was_tried=True)
            outage = self.outage()
            if outage and outage.failed_at <= began and (is_push or not outage.is_push_only):
                self.end()
            return transfer

    def _admit(self, asker: Asker, is_push: bool) -> Outage | None:
        """Raise unless the transfer may start now. Return the outage that it would probe."""
        outage, now = self.outage(), time.time()
        spares_fetches = outage and (outage.cause is Cause.SIGN_IN or now >= outage.next_try)
        if outage and outage.is_push_only and not is_push and spares_fetches:
            outage = None
        if outage is None:
            if (due := self._sign_ins.fewer_than_at(_SIGN_INS_OF_A_SOUND_CLONE)) > now:
                words = "other clones on this machine keep failing to, and the host may ban it."
                shared = Outage(self._remote, Cause.SIGN_IN, words, False, now, now, due)
                raise BackingOff(shared, was_tried=False)
        elif (due := self._due(outage, asker)) > now:
            raise BackingOff(replace(outage, next_try=due), was_tried=False)
        return outage

    def _due(self, outage: Outage, asker: Asker) -> float:
        if outage.cause is Cause.SIGN_IN:
            if credentials_mark(self._git_config) != outage.credentials:
                return self._sign_ins.fewer_than_at(_SIGN_INS_ONCE_CHANGED)
            scheduled = outage.next_try if asker is Asker.LOOP else 0.0
            return max(scheduled, self._sign_ins.fewer_than_at(_SIGN_INS[asker]))
        if outage.cause is Cause.UNREACHABLE and asker is not Asker.LOOP:
            return 0.0  # It costs the host nothing, and the network may just have come back.
        if outage.is_pause_asked and asker is not Asker.INSISTING:
            return outage.next_try
        return 0.0 if outage.early_tries < _EARLY_TRIES[asker] else outage.next_try

    def _note(self, fault: Fault, words: str, is_push: bool, began: float) -> Outage:
        last, now, cause = self.outage(), time.time(), fault.cause
        if cause is Cause.SIGN_IN:
            self._sign_ins.add()
        if last and (last.cause is Cause.SIGN_IN) != (cause is Cause.SIGN_IN):
            last = None
        # An early try, or one that ran beside the last, does not make the waits longer.
        is_early = last is not None and began < last.next_try
        count = last.count + (not is_early) if last else 1
        next_try = now + _wait_after(fault, count)
        is_pause_asked = cause is Cause.RATE_LIMIT or fault.retry_after > 0
        if last and is_early:
            next_try = max(last.next_try, now + fault.retry_after)
            is_pause_asked |= last.is_pause_asked
        outage = Outage(
            self._remote,
            cause,
            words,
            is_push_only=is_push and (last is None or last.is_push_only),
            since=last.since if last else now,
            failed_at=now,
            next_try=next_try,
            count=count,
            early_tries=last.early_tries + 1 if last and is_early else 0,
            is_pause_asked=is_pause_asked,
            credentials=credentials_mark(self._git_config) if cause is Cause.SIGN_IN else "",
        )
        self._save(outage)
        return outage

    def _save(self, outage: Outage) -> None:
        self._unsaved = outage
        with suppress(OSError):
            write_state(self._path, asdict(outage))
            self._unsaved = None
