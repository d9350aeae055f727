"""The bus branch as this clone knows it, and the compare-and-swap that moves it."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from a2a_tui.bus.back_off import Asker, BackingOff, Outage, asking_as
from a2a_tui.bus.clone import Clone
from a2a_tui.bus.remote_status import note_link
from a2a_tui.bus.repair_git_files import TIP
from a2a_tui.errors import BusError, PushStopped, RemoteRefused, RemoteUnreachable
from a2a_tui.git.command import TimedOut, usual_timeout
from a2a_tui.git.repository import GitError
from a2a_tui.git.transfer_faults import Cause
from a2a_tui.git.transport import Pushed, PushOutcome
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.text import size_in_words

REWRITTEN = "refs/a2a/rewritten"
"""The remote's tip, while it does not descend from ours."""

_MOST_DOUBTFUL_LOSSES = 12
_LONGEST_TIMEOUT = 3600.0
_LARGE_PUSH_BYTES, _TRIES_OF_A_LARGE_PUSH = 1 << 20, 8
T = TypeVar("T")


class HistoryRewritten(BusError):
    def __init__(self) -> None:
        super().__init__(
            "the remote's history was rewritten, so nothing is written until a person decides: "
            "see `a2a-tui escalations`"
        )


@dataclass(frozen=True)
class Fetched:
    known_before: str | None
    commit: str | None


class Branch:
    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self._repository = clone.repository
        self.is_missing_upstream = False
        self.push_seconds = 0.0
        self.pushes = self.losses = 0
        self._doubtful_losses = 0

    @property
    def landed(self) -> int:
        """How many of this process's pushes were not outrun."""
        return self.pushes - self.losses

    def tip(self) -> str | None:
        return self.confirmed() or self._repository.ref(self._clone.branch_ref)

    def confirmed(self) -> str | None:
        """Return the remote's last known tip, also if the user's own git has learnt it."""
        seen, remote = self._repository.ref(TIP), self._clone.remote
        tracked = self._repository.ref(remote.tracking_ref) if remote else None
        return (
            tracked if tracked and (not seen or self._repository.reaches(tracked, seen)) else seen
        )

    def fetch(self) -> Fetched | None:
        """Fetch the remote's tip. It needs no lock, so a stalled fetch delays nobody else."""
        if (remote := self._clone.remote) is None:
            return None
        known = self.confirmed()
        return Fetched(known, self._timed(lambda timeout: remote.fetch(known, timeout)))

    def adopt(self, fetched: Fetched | None) -> None:
        if fetched is None or self._clone.remote is None:
            return
        note_link(self._clone, "synced")
        self.is_missing_upstream = fetched.commit is None
        if fetched.commit is None:
            return
        known, reaches = self.confirmed(), self._repository.reaches
        if fetched.known_before and not reaches(fetched.commit, fetched.known_before):
            self._clone.set_ref(TIP, known)
            self._clone.set_ref(REWRITTEN, fetched.commit)
            return
        self._clone.set_ref(REWRITTEN, None)
        if not known or reaches(fetched.commit, known):
            self.accept(fetched.commit)

    def catch_up(self, patience: float) -> None:
        """Learn the remote's tip, and push nothing."""
        fetched = self.fetch()
        with self._clone.lock(patience):
            self.adopt(fetched)

    def accept(self, commit: str) -> None:
        self._clone.set_ref(TIP, commit)
        if self._clone.remote:
            with suppress(GitError, OSError):  # The user's own git may hold this ref just now.
                self._clone.set_ref(self._clone.remote.tracking_ref, commit)

    def swap(self, head: str, after_loss: Callable[[], object] = lambda: None) -> bool:
        """Make `head` the tip. False means that someone else moved it first, or that
        the clone was repaired and the commits must be written again.

        `after_loss` may wait. It comes before the fetch, which must be fresh for the next try.
        """
        if self._clone.remote is None:
            self.accept(head)
            return True
        for attempt in range(8):
            pushed = self._push(head, None if self.is_missing_upstream else self.confirmed())
            if pushed.outcome is PushOutcome.REPAIRED:
                return False
            if pushed.outcome is PushOutcome.ACCEPTED:
                self.is_missing_upstream = False
                self.accept(head)
                note_link(self._clone, "synced")
            if pushed.outcome is PushOutcome.OUTRUN:
                after_loss()
            if pushed.outcome is PushOutcome.ACCEPTED or self._has_landed(head):
                self._doubtful_losses = 0
                return True
            if self._is_behind(head):
                # Servers word a lost race in many ways, so the tip decides and not the words.
                # But on a busy bus the tip also moves during every push that is truly refused.
                self._doubtful_losses += pushed.outcome is not PushOutcome.OUTRUN
                if self._doubtful_losses > _MOST_DOUBTFUL_LOSSES:
                    break
                self.losses += 1
                return False
            if pushed.outcome is not PushOutcome.OUTRUN and attempt:
                break
            time.sleep(0.02 * 2**attempt)
        self._doubtful_losses = 0
        note_link(self._clone, "refused", pushed.words)
        raise RemoteRefused(f"the remote refused the push:\n{pushed.words}")

    def push_once(self, head: str, onto: str) -> None:
        """Push a head that does not descend from the tip as this clone knows it."""
        pushed = self._push(head, onto)
        if pushed.outcome is not PushOutcome.ACCEPTED and not self._has_landed(head):
            raise RemoteRefused(f"the push did not go through; decide again:\n{pushed.words}")

    def _has_landed(self, head: str) -> bool:
        """Whether a push that seemed to fail has landed, which only the remote's tip can tell."""
        self.adopt(fetched := self.fetch())
        return bool(fetched and fetched.commit and self._repository.reaches(fetched.commit, head))

    def _is_behind(self, head: str) -> bool:
        tip = self.confirmed()
        is_outrun = tip and not self._repository.reaches(head, tip)
        return bool(is_outrun or self._repository.ref(REWRITTEN))

    def _push(self, head: str, onto: str | None) -> Pushed:
        remote = self._clone.remote
        assert remote
        started, was_tried = time.monotonic(), True
        try:
            return self._timed(lambda timeout: remote.push(head, timeout, onto))
        except TimedOut as error:
            if self._has_landed_unconfirmed(head):
                return Pushed(PushOutcome.UNKNOWN)
            note_link(self._clone, "offline", str(error))
            raise
        except PushStopped as error:
            note_link(self._clone, "refused", str(error))
            raise
        except BackingOff as error:
            was_tried, outage = error.was_tried, error.outage
            is_in_doubt = outage.cause in (Cause.DROPPED, Cause.SERVER_ERROR)
            if was_tried and is_in_doubt and not outage.is_pause_asked:
                if self._has_landed_unconfirmed(head):
                    return Pushed(PushOutcome.UNKNOWN)
                self._refuse_if_too_large(head, onto, outage)
            raise
        finally:
            if was_tried:
                self.pushes += 1
                self.push_seconds = time.monotonic() - started

    def _has_landed_unconfirmed(self, head: str) -> bool:
        """Look, without waiting, whether a push that got no answer has landed."""
        with asking_as(Asker.EARLY_ONCE):
            has_landed = self._has_landed(head)
        if has_landed and self._clone.back_off:
            self._clone.back_off.end()
        return has_landed

    def _refuse_if_too_large(self, head: str, onto: str | None, outage: Outage) -> None:
        """Raise `RemoteRefused` for a large push that always breaks off while fetches work.

        Some proxies say no more of their size limit, and the push would hold up all others.
        """
        remote, back_off = self._clone.remote, self._clone.back_off
        assert remote and back_off
        if not outage.is_push_only or outage.count < _TRIES_OF_A_LARGE_PUSH:
            return
        if (size := remote.bytes_to_push(head, onto)) >= _LARGE_PUSH_BYTES:
            back_off.cut_short(outage)
            note_link(self._clone, "refused", outage.words)
            raise RemoteRefused(
                f"a push of {size_in_words(size)} broke off {outage.count} times in a row, "
                f"so it may be too large for the remote:\n{outage.words}"
            )

    def _timed(self, transfer: Callable[[float], T]) -> T:
        """Run a transfer under a timeout.

        Each timeout doubles the next for a while, so a large transfer gets through at last.
        """
        path = self._clone.state / "timeout.json"
        timeout = usual_timeout()
        note = read_state_as(path, dict[str, float]) or {}
        if abs(time.time() - note.get("at", 0)) < 2 * (seconds := note.get("seconds", 0)) + 300:
            timeout = max(timeout, seconds)
        try:
            return transfer(timeout)
        except RemoteUnreachable as error:
            if isinstance(error, TimedOut):
                write_state(
                    path, {"seconds": min(timeout * 2, _LONGEST_TIMEOUT), "at": time.time()}
                )
            note_link(self._clone, "offline", str(error))
            raise
