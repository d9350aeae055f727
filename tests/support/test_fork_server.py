"""A forked command must be no different from a fresh one, or other tests would prove less."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.fork_server import can_fork, run_forked

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its commands")
PROBE = """
import atexit, os, signal, sys, threading
print(sys.argv[1:], os.getcwd(), os.umask(0), sorted(os.environ.items()), sys.stdout.encoding)
print(sorted(os.listdir("/proc/self/fd")), list(map(signal.getsignal, range(1, 32))))
print("é" * 100_000, file=sys.stderr)
atexit.register(print, "at exit")
threading.Timer(0.05, print, ["in a thread"]).start()
os.kill(os.getpid(), signal.SIGKILL) if sys.argv[1] == "killed" else sys.exit(3)
"""


@pytest.mark.parametrize(("end", "status"), [("by itself", 3), ("killed", -signal.SIGKILL)])
def test_it_sees_and_does_what_a_fresh_process_would(tmp_path, monkeypatch, end, status):
    (tmp_path / "probe.py").write_text(PROBE)
    monkeypatch.setenv("PYDANTIC_DISABLE_PLUGINS", "__all__")
    command = [sys.executable, "-m", "probe", end]
    options = {"cwd": tmp_path, "env": os.environ}
    fresh = subprocess.run(command, capture_output=True, text=True, **options)
    forked = run_forked(command[2:], **options)
    assert (forked.stdout, forked.stderr) == (fresh.stdout, fresh.stderr)
    assert forked.returncode == fresh.returncode == status


def test_a_variable_that_python_reads_at_its_start_asks_for_a_fresh_process(monkeypatch):
    assert can_fork()
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    assert not can_fork()
