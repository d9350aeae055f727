"""A program in a real pty. Peak memory is read from Linux's /proc."""

import os
import re
import select
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path

import psutil

_PATIENCE = 300


class Terminal:
    def __init__(self, command, size=(40, 120)):
        self._pty, theirs = os.openpty()
        termios.tcsetwinsize(theirs, size)
        self._output = b""
        self.bytes_written = 0
        self.started = time.perf_counter()
        self._process = subprocess.Popen(
            command,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            env=os.environ | {"TERM": "xterm-256color"},
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.terminate()
        with suppress(OSError):  # A pty reports its closing as an error.
            while self._process.poll() is None:
                self._read(0.05)
        self._process.wait()
        os.close(self._pty)

    def wait_for(self, pattern):
        """Returns when the text was written."""
        deadline = time.perf_counter() + _PATIENCE
        while not re.search(pattern.encode(), self._output):
            if time.perf_counter() > deadline:
                raise TimeoutError(f"never saw {pattern!r} in {self._output[-2000:]!r}")
            try:
                self._read(1)
            except OSError:
                ending = self._output[-3000:].decode(errors="replace")
                raise RuntimeError(f"the program ended:\n{ending}") from None
        return time.perf_counter()

    def press(self, key, until):
        """Seconds from the key until the text is painted."""
        self.drain(0.04)
        self._output, pressed = b"", time.perf_counter()
        os.write(self._pty, key.encode())
        return self.wait_for(until) - pressed

    def drain(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(left)

    @property
    def cpu_seconds(self):
        """Its finished children count too."""
        return sum(psutil.Process(self._process.pid).cpu_times()[:4])

    @property
    def peak_megabytes(self):
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6

    def _read(self, timeout):
        if select.select([self._pty], [], [], timeout)[0]:
            data = os.read(self._pty, 2**16)
            self._output += data
            self.bytes_written += len(data)
