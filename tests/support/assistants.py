"""For tests of assistants. Real ones run only where loopback is the sole network."""

import json
import os
import shutil
import socket
from fnmatch import fnmatch
from pathlib import Path

import pytest


def real_assistant(program, home, monkeypatch):
    """Skips the test unless it was asked for. The assistant gets an empty home."""
    if not os.environ.get("A2A_TUI_TEST_ASSISTANTS") or not shutil.which(program):
        pytest.skip(f"needs A2A_TUI_TEST_ASSISTANTS=1 and {program}")
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under unshare -n"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))


def outcome(participant, task):
    return json.loads(participant.world.read(f"outbox/res_{task}.json"))


def envelope(participant):
    """By name, the text of each file that any task delivered."""
    world = participant.world
    paths = (path for path in world.paths() if fnmatch(path, "outbox/*/*"))
    return {Path(p).name: world.read(p) for p in paths if not p.endswith("/metadata.json")}
