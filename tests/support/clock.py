"""Move this process's wall clock, and run commands under it."""

import json
import time

import pytest

from a2a_tui.cli.main import main

MINUTE, HOUR, DAY = 60, 3600, 86400


class Clock:
    def __init__(self, capsys):
        self.ahead, self._capsys = 0, capsys

    def cli(self, participant, *words, status=0):
        self._capsys.readouterr()
        assert main(["--bus", str(participant.root), *words]) == status
        return self._capsys.readouterr()

    def json(self, participant, *words):
        return json.loads(self.cli(participant, *words, "--json").out)


@pytest.fixture
def clock(monkeypatch, capsys):
    """Add to `clock.ahead` to let time pass."""
    clock, real = Clock(capsys), time.time
    monkeypatch.setattr(time, "time", lambda: real() + clock.ahead)
    return clock
