"""How long `work --once` and `work --drain` sit out a remote's passing failure."""

import threading
import time

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import RemoteUnreachable
from a2a_tui.git.transfer_faults import Cause

_PATIENCE_SECONDS = 600.0
"""Such a pass often runs from cron or in a paid CI job, where the next pass takes over."""
_TRIES_WHILE_OFFLINE = 3
_LONGEST_NAP = 2.0
"""Another process of the clone may find sooner that the remote works."""


class OutageWait:
    def __init__(self, bus: Bus, stopping: threading.Event) -> None:
        self._bus, self._stopping, self._began = bus, stopping, time.time()

    def naps_after(self, failure: Exception | None) -> bool:
        """Sleep towards the next try. False means that this failure is not worth waiting out."""
        link = self._bus.link()
        outage = link.outage if isinstance(failure, RemoteUnreachable) else None
        if not (outage and outage.cause.is_passing):
            return False
        # A machine that has been offline from the start gives up soon.
        is_offline = outage.cause is Cause.UNREACHABLE and link.synced_at < self._began
        if is_offline and outage.count >= _TRIES_WHILE_OFFLINE:
            return False
        if outage.next_try - max(outage.since, self._began) > _PATIENCE_SECONDS:
            return False
        self._stopping.wait(min(outage.seconds_left, _LONGEST_NAP))
        return True

    def seconds_left(self) -> float:
        """Return the time until the next try, which is endless if none is awaited."""
        back_off = self._bus.clone.back_off
        outage = back_off.status() if back_off else None
        return (outage and outage.seconds_left) or float("inf")
