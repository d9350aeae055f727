"""A console on a real pty, confined to a test's own folders."""

import fcntl
import os
import shutil
import signal
import struct
import subprocess
import sys
import termios
import time
from collections import deque
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path

import psutil

from tests.tui.driving import PATIENCE

BLOCK_THE_LOOP, BLOCK_A_THREAD = b"\x1b[20~", b"\x1b[19~"
FAIL_IN_A_HANDLER, FAIL_IN_A_WORKER = b"\x1b[18~", b"\x1b[17~"
ESCAPE = b"\x1b[27u"
ENDS_WITHIN = 15
"""The console allows itself 10 s at worst. The rest is for a busy machine."""

_PROGRAMS = ("git", "sh", "cat", "sleep", "true", "nice", "ssh-keygen")
_TAKE_THE_TERMINAL = (
    "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0);"
    "os.execv(sys.argv[1], sys.argv[1:])"
)


class Stalled(AssertionError):
    pass


def environment(root):
    """Nothing of the user's: no keys, no assistants, and an editor and pager that do nothing."""
    for name in ("bin", "tmp", "cwd"):
        (root / name).mkdir(exist_ok=True)
    for name in _PROGRAMS:
        if (found := shutil.which(name)) and not (root / "bin" / name).exists():
            (root / "bin" / name).symlink_to(found)
    kept = ("A2A_TUI_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")
    return {
        **{name: os.environ[name] for name in kept},
        **dict.fromkeys(("EDITOR", "PAGER", "SHELL"), "true"),
        "PATH": str(root / "bin"),
        "HOME": str(root),
        "TMPDIR": str(root / "tmp"),
        "TERM": "xterm-256color",
        "LANG": "C.UTF-8",
        "PROBE_STACKS": str(root / "stacks"),
    }


def processes_of(root):
    """Every live process that a console of this test started, however it detached itself."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("TMPDIR") == str(root / "tmp"):
                found.append(process)
    return found


class PtyConsole:
    def __init__(self, root, bus, *, gets_sighup=True, size=(100, 30), **variables):
        """Only a controlling terminal sends SIGHUP when it hangs up."""
        self._root, self.output, self._probes, self._waited = root, b"", 0, {}
        self.typed = deque(maxlen=200)
        self.master, slave = os.openpty()
        self._answers, pipe = os.pipe()
        os.set_blocking(self.master, False)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        command = [sys.executable, "-P", Path(__file__).with_name("probed.py"), "--bus", bus.root]
        if gets_sighup:
            command = [sys.executable, "-S", "-c", _TAKE_THE_TERMINAL, *command]
        self.process = subprocess.Popen(
            command,
            env=environment(root) | {"PROBE_PIPE": str(pipe)} | variables,
            cwd=root / "cwd",
            stdin=slave,
            stdout=slave,
            stderr=slave,
            pass_fds=[pipe],
            start_new_session=True,
        )
        os.close(slave)
        os.close(pipe)

    def read(self, seconds):
        """Take the console's output for this long, or until the probe answers. Returns that."""
        deadline = time.monotonic() + seconds
        sources = [self._answers] + ([] if self.master is None else [self.master])
        while True:
            ready = wait(sources, max(0, deadline - time.monotonic()))
            if self.master in ready:
                with suppress(OSError):
                    self.output = self.output[-200_000:] + os.read(self.master, 1 << 16)
            if self._answers in ready:
                answers = os.read(self._answers, 1 << 16).decode().splitlines()
                return answers[-1].split() if answers else time.sleep(0.02)
            if time.monotonic() >= deadline:
                return None

    def type(self, keys):
        self.typed.append(keys)
        self._write(keys)

    def _write(self, keys):
        with suppress(OSError):  # It has ended or stalled, which `screens` will say.
            os.write(self.master, keys)

    def resize(self, columns, rows):
        self.typed.append((columns, rows))
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.process.send_signal(signal.SIGWINCH)

    def clock(self):
        """Seconds, less those in which the console was ready to run and had to wait for a core.

        Any thread counts, as one that waits with the interpreter's lock holds up the event loop.
        """
        with suppress(OSError):
            for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
                with suppress(OSError):
                    self._waited[thread.name] = int((thread / "schedstat").read_text().split()[1])
        return time.monotonic() - sum(self._waited.values()) / 1e9

    def screens(self, patience=PATIENCE):
        """The open screens, once every key typed so far is dealt with. None if it has ended."""
        self._probes += 1
        probe, deadline = 0x4E00 + self._probes % 10_000, self.clock() + patience
        at_the_latest = time.monotonic() + patience + 2 * PATIENCE
        while self.process.poll() is None:
            if self.clock() > deadline or time.monotonic() > at_the_latest:
                raise Stalled(f"No key was taken for {patience} s.\n{self.stacks()}")
            # Again and again, as a console that is starting, or asks a question, drops keys.
            self._write(b"\x1b[%d;5u" % probe)
            while answer := self.read(0.15):
                if answer[0] == chr(probe):
                    return answer[1:]
                if answer == ["held"]:  # A form is sending, and says so.
                    deadline = self.clock() + patience
        return None

    def sees(self, text):
        deadline = time.monotonic() + PATIENCE
        while text.encode() not in self.output:
            assert time.monotonic() < deadline, self.output[-2000:]
            self.read(0.05)

    def stacks(self):
        before = self._processor_seconds()
        self.process.send_signal(signal.SIGUSR1)
        self.read(1)
        busy = f"It used {self._processor_seconds() - before:.2f} s of a core in the next second."
        return f"{(self._root / 'stacks').read_text()}\n{busy}\nLast typed: {list(self.typed)}"

    def _processor_seconds(self):
        with suppress(psutil.Error):
            return sum(psutil.Process(self.process.pid).cpu_times()[:2])
        return 0

    def hang_up(self):
        os.close(self.master)
        self.master = None

    def wait(self):
        deadline = time.monotonic() + ENDS_WITHIN
        while self.process.poll() is None:
            if time.monotonic() > deadline:
                raise Stalled(f"The console is still there.\n{self.stacks()}")
            self.read(0.05)
        for _ in range(3):
            self.read(0)
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._answers)
        if self.master is not None:
            self.hang_up()
