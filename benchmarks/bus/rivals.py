"""The floor, and the base protocol as a loop over plain git.

The loop pulls, renames, runs the same handler as we do, adds, commits and pushes. It signs nothing,
and pushes no claim.
"""

import json
import os
import shlex
import tempfile
from pathlib import Path

from benchmarks.bus.stage import HANDLER, run, seconds


class Plain:
    def __init__(self, stage, url):
        self.root = Path(tempfile.mkdtemp(dir=stage.root))
        identity = ("--config=user.name=plain", "--config=user.email=plain@example.org")
        run("git", "clone", "--quiet", *identity, url, self.root)

    def git(self, *arguments):
        run("git", *arguments, cwd=self.root)

    def push_seconds(self):
        """The floor: one bare push of a small commit."""
        (self.root / "note").write_text(os.urandom(100).hex())
        self.git("add", "note")
        self.git("commit", "-m", "Note")
        return seconds(self.git, "push")

    def drain(self):
        while True:
            self.git("pull", "--ff-only")
            if (request := min((self.root / "inbox").glob("*.json"), default=None)) is None:
                return
            claimed = request.rename(self.root / "processing" / request.name)
            text = run(*shlex.split(HANDLER), stdin=claimed.read_bytes()).decode()
            answer = {"jsonrpc": "2.0", "id": request.stem, "result": {"text": text}}
            (self.root / "outbox" / f"res_{request.name}").write_text(json.dumps(answer))
            claimed.rename(self.root / "archive" / request.name)
            self.git("add", "-A")
            self.git("commit", "-m", f"Processed {request.stem}")
            self.git("push")
