"""The installed program, in a real terminal."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from a2a_tui.local.preferences import preferences_file
from tests.support.world import eventually
from tests.tui.driving import PATIENCE

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
PROGRAM = shlex.quote(str(Path(sys.executable).with_name("a2a-tui")))


@pytest.fixture
def tmux(tmp_path_factory):
    socket = tmp_path_factory.mktemp("tmux") / "s"

    def run(*arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", socket, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    yield run
    run("kill-server")


def start(tmux, directory, command):
    line = f"{command}; echo exit code $?; sleep {PATIENCE}"
    tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", directory, "sh", "-c", line)


def wait_for(tmux, text):
    deadline = time.monotonic() + PATIENCE
    while text not in (screen := tmux("capture-pane", "-p")):
        assert time.monotonic() < deadline, screen
        time.sleep(0.1)


@pytest.mark.parametrize("prefix", ["", "NO_COLOR=1"])
def test_first_run_to_a_profile_and_out(tmux, orders, prefix):
    start(tmux, orders.parent, f"{prefix} {PROGRAM}")
    wait_for(tmux, "No tasks on this bus yet")
    tmux("send-keys", "s", "oops", "C-u", orders.name + "x", "BSpace", "Enter")  # One burst.
    wait_for(tmux, "3 rows")
    tmux("send-keys", "q")
    wait_for(tmux, "exit code 0")


def test_the_editor_a_notification_and_another_bus(tmux, world, ann, bob):
    ann.add_agent()
    ann.cli("agent", "remove", "data_analyst")
    preferences_file().write_text('notify = "both"')
    editor = """sh -c 'echo type now; read -r line; echo "$line" > "$0"'"""
    start(tmux, ann.root, f"VISUAL={shlex.quote(editor)} {PROGRAM}")
    output = world.root / "output"
    tmux("pipe-pane", f"cat > {shlex.quote(str(output))}")
    wait_for(tmux, "echo idle")
    tmux("send-keys", "s")
    wait_for(tmux, "Capability")
    tmux("send-keys", "C-o")
    wait_for(tmux, "type now")
    tmux("send-keys", "Привет 東京 🚀", "Enter")
    wait_for(tmux, "Capability")
    tmux("send-keys", "Enter")
    wait_for(tmux, "✓ Привет 東京 🚀")
    passed_through = "\a\x1bPtmux;\x1b\x1b]9;a2a-tui: completed: Привет".encode()
    eventually(lambda: passed_through in output.read_bytes())
    tmux("send-keys", "b")
    wait_for(tmux, "ann (open)")
    tmux("send-keys", "Enter")
    wait_for(tmux, "bob · synced · no agent runs here")
    tmux("send-keys", "q")
    wait_for(tmux, "exit code 0")
