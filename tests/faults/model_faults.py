"""Crashes, a bad network and a jumping clock, all injected from outside the product."""

import errno
import os
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

from a2a_tui.errors import RemoteUnreachable
from a2a_tui.git.repository import Repository
from a2a_tui.git.transport import Pushed, PushOutcome, Remote
from a2a_tui.local import lease_clock
from tests.support.world import git

_WRITES = {"os.rename", "os.remove", "os.rmdir", "os.symlink", "subprocess.Popen"}
_fuse = threading.local()


class Killed(BaseException):
    """Every later write raises this too, so no `finally` can tidy up, as after kill -9."""


@dataclass(frozen=True)
class Kill:
    after_writes: int


@dataclass(frozen=True)
class FullDisk:
    """One write fails, and the process lives on."""

    after_writes: int


def step(*, needs_space=False):
    """Count one write, and fail it if its turn has come."""
    fault = getattr(_fuse, "fault", None)
    if isinstance(fault, Kill) or (fault and needs_space):
        _fuse.writes += 1
        if isinstance(fault, Kill) and _fuse.writes > fault.after_writes:
            raise Killed
        if _fuse.writes == fault.after_writes + 1:
            _fuse.seen["failed writes"] += 1
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def die():
    _fuse.fault = Kill(0)
    step()


@contextmanager
def writes_meeting(fault, seen):
    _count_writes()
    _fuse.fault, _fuse.writes, _fuse.seen = fault, 0, seen
    try:
        yield
    finally:
        _fuse.fault = None


@cache
def _count_writes():
    """An audit hook sees every write that Python makes, those of future code included."""

    def hook(event, arguments):
        if event in _WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            step(needs_space=event == "open")

    sys.addaudithook(hook)


class Network:
    """Stands between each clone and the remote. What gets through is real git."""

    def __init__(self, patch, remote):
        self.cut_off = set()
        self.in_flight = []
        self.spoilt = 0
        self.next_push = None
        """A fault's name, or something to run just before the push."""
        self._remote = remote
        real_push, real_fetch, real_set_ref = Remote.push, Remote.fetch, Repository.set_ref

        def fetch(remote, *arguments, **options):
            if remote._repository.root in self.cut_off:
                raise RemoteUnreachable("the network is down")
            return real_fetch(remote, *arguments, **options)

        def push(remote, commit, *arguments, **options):
            step()
            root = remote._repository.root
            if root in self.cut_off or self._swallows(root, commit):
                return Pushed(PushOutcome.UNKNOWN, "the remote end hung up unexpectedly")
            return real_push(remote, commit, *arguments, **options)

        def set_ref(*arguments, **options):
            step(needs_space=True)  # libgit2 writes unseen by the audit hook.
            return real_set_ref(*arguments, **options)

        patch.setattr(Remote, "fetch", fetch)
        patch.setattr(Remote, "push", push)
        patch.setattr(Repository, "set_ref", set_ref)

    def land(self):
        """The oldest delayed push reaches the remote, which takes it only as a fast-forward."""
        if self.in_flight:
            self._push_unnoticed(*self.in_flight.pop(0))

    def _swallows(self, root, commit):
        fault, self.next_push = self.next_push, None
        self.spoilt += fault is not None
        if callable(fault):
            fault()
        if not isinstance(fault, str):
            return False
        fate, _, sequel = fault.partition(", ")
        if fate == "lands":
            self._push_unnoticed(root, commit)
        elif fate == "delayed":
            self.in_flight.append((root, commit))
        if sequel == "cut off":
            self.cut_off.add(root)
        elif sequel == "killed":
            die()
        return True

    def _push_unnoticed(self, root, commit):
        # By URL, so that the clone's tracking ref learns nothing.
        git(root, "push", str(self._remote), f"{commit}:refs/heads/main", check=False)


class Clock:
    """The clock by which claims age."""

    def __init__(self, patch):
        self.ahead = 0
        shifted = SimpleNamespace(
            time=lambda: time.time() + self.ahead, monotonic=lambda: time.monotonic() + self.ahead
        )
        patch.setattr(lease_clock, "time", shifted)
