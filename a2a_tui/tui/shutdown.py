"""End the console when its terminal goes away or it is told to stop, whatever it is doing."""

import os
import select
import signal
import sys
import termios
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, Protocol

from a2a_tui.system.processes import end_group
from a2a_tui.system.signals import signal_pipe
from a2a_tui.tui.external_programs import end_running_program

_STOPS = (signal.SIGHUP, signal.SIGTERM)
_LOOK_SECONDS = 0.2
_SCREEN_SECONDS = 2
_WORKER_SECONDS = 8
_LAST_WORDS_SECONDS = 0.5
# Mouse, focus, paste and size reports off, then plain keys, wrapping, the main screen, the cursor.
_RESET = (
    b"\x1b[?1000l\x1b[?1003l\x1b[?1015l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[?2048l"
    b"\x1b[<u\x1b[?7h\x1b[?1049l\x1b[?25h"
)


class StoppableConsole(Protocol):
    """What `TerminalWatch` needs of a console. It is called from a thread, and must not block."""

    @property
    def is_working(self) -> bool: ...

    def wake(self) -> None: ...

    def end(self) -> None: ...


class TerminalWatch:
    """Ends the console when its terminal goes away or a signal says so.

    A thread that needs nothing of the event loop, which may be the thing that is stuck.

    It lasts as long as the process, because Python's own exit waits for stuck threads too.
    """

    def __init__(self) -> None:
        self.console: StoppableConsole | None = None
        self.is_ending = False
        self._terminal = sys.stdin.fileno()
        self._modes = None
        with suppress(termios.error):
            self._modes = termios.tcgetattr(self._terminal)
        self._signals = signal_pipe(_STOPS)
        threading.Thread(target=self._watch, name="terminal-watch", daemon=True).start()

    def _watch(self) -> None:
        # Not every hang-up brings a SIGHUP, but a terminal that has hung up is no longer a tty.
        while os.isatty(self._terminal):
            if select.select([self._signals], [], [], _LOOK_SECONDS)[0]:
                if any(number in _STOPS for number in os.read(self._signals, 512)):
                    break
                if self.console:
                    self.console.wake()  # Python runs a handler only once the main thread is awake.
        self.is_ending = True
        try:
            self._shut_down()
        finally:
            self._exit_now()

    def _shut_down(self) -> None:
        """Stop the console, its worker and their git commands.

        Returns only if the process has not ended by itself in the time allowed.
        """
        deadline = time.monotonic() + _WORKER_SECONDS
        if self.console:
            self.console.end()
        end_running_program()
        if not self._await_worker(time.monotonic() + _SCREEN_SECONDS):
            _end_git("fetch")  # It stands before the push that gives the claims back.
            if not self._await_worker(deadline):
                return
        time.sleep(_SCREEN_SECONDS)

    def _await_worker(self, deadline: float) -> bool:
        while self.console and self.console.is_working:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True

    def _exit_now(self) -> NoReturn:
        try:
            _run_with_timeout(self._restore_terminal)
            end_running_program()
            _end_git("fetch", "push")
        finally:
            os._exit(1)

    def _restore_terminal(self) -> None:
        with suppress(OSError, termios.error):
            if self._modes:
                termios.tcsetattr(self._terminal, termios.TCSANOW, self._modes)
            os.write(1, _RESET)
            if self.console and self.console.is_working:
                os.write(2, b"a2a-tui: stopped before the bus was told; run `a2a-tui work`\n")


def _run_with_timeout(job: Callable[[], None]) -> None:
    """Run a job that blocks for ever on a terminal that nobody reads."""
    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    thread.join(_LAST_WORDS_SECONDS)


def _end_git(*verbs: str) -> None:
    """End our own git commands with one of these verbs. Each has a session, so would outlive us."""
    import psutil

    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.name() == "git" and set(verbs) & set(child.cmdline()):
                end_group(child.pid)
