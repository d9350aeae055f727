"""Return a long-lived process's freed memory to the system."""

import ctypes
import time

_PAUSE_SECONDS = 5.0


class FreedMemory:
    """glibc keeps what each thread has freed, and in a busy worker that is more than is in use."""

    def __init__(self) -> None:
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
        self._due = time.monotonic() + _PAUSE_SECONDS

    def give_back_if_due(self) -> None:
        if self._trim and time.monotonic() >= self._due:
            self._trim(ctypes.c_size_t(0))
            self._due = time.monotonic() + _PAUSE_SECONDS
