"""The installed program, in a real terminal."""

import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.tui.driving import PATIENCE

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


@pytest.fixture
def tmux(tmp_path_factory):
    socket = tmp_path_factory.mktemp("tmux") / "s"

    def run(*arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", socket, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    yield run
    run("kill-server")


def wait_for(tmux, text):
    deadline = time.monotonic() + PATIENCE
    while text not in (screen := tmux("capture-pane", "-p")):
        assert time.monotonic() < deadline, screen
        time.sleep(0.1)


@pytest.mark.parametrize("prefix", ["", "NO_COLOR=1"])
def test_first_run_to_a_profile_and_out(tmux, orders, prefix):
    program = shlex.quote(str(Path(sys.executable).with_name("a2a-tui")))
    line = f"{prefix} {program}; echo exit code $?; sleep {PATIENCE}"
    tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", orders.parent, "sh", "-c", line)
    wait_for(tmux, "No tasks on this bus yet")
    tmux("send-keys", "s", "oops", "C-u", orders.name + "x", "BSpace", "Enter")  # One burst.
    wait_for(tmux, "3 rows")
    tmux("send-keys", "q")
    wait_for(tmux, "exit code 0")
