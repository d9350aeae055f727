"""Release 0.1.0, taken from this repository's history and run as a participant."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

COMMIT = "92da65a0558082e7bc09fa3add03de81f940d531"
_ROOT = Path(__file__).parents[2]


@cache
def _unpacked():
    """Once for all tests, so that it is compiled once too."""
    command = ["git", "-c", "safe.directory=*", "archive", COMMIT, "a2a_tui", ".well-known"]
    done = subprocess.run(command, cwd=_ROOT, capture_output=True)
    if done.returncode:
        pytest.skip("this checkout lacks the history of release 0.1.0")
    folder = tempfile.TemporaryDirectory(prefix="first-release-")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder.name, filter="data")
    return folder


class FirstRelease:
    def __init__(self, world, name):
        self._code, self.root = Path(_unpacked().name), world.root / name
        self._run("join", world.remote, self.root, "--as", name)

    def cli(self, *arguments, status=0):
        return self._run("--bus", self.root, *arguments, status=status)

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    @contextmanager
    def working(self):
        self.cli("work", "--detach")
        try:
            yield
        finally:
            self.cli("work", "--stop")

    def _run(self, *arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "a2a_tui", *map(str, arguments)],
            cwd=self._code,
            env=os.environ | {"A2A_TUI_HOME": f"{self.root}-home"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done
