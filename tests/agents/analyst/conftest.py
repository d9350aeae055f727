import json
import os
import subprocess
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from shutil import copytree

import pytest


@dataclass
class Answer:
    status: int
    result: dict
    directory: Path
    request: dict
    history: list

    @property
    def error(self):
        assert self.status == 1, self.result
        return self.result["error"]["message"]

    @property
    def columns(self):
        assert self.status == 0, self.result
        return {column["name"]: column for column in self.result["columns"]}

    @property
    def notes(self):
        return " ".join(self.result["notes"])

    @property
    def report(self):
        return (self.directory / "out" / "profile.md").read_text(encoding="utf-8")


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


@pytest.fixture
def ask(tmp_path):
    """Run the analyst as a process, under the command contract."""
    numbers = count()

    def run(files=None, text="", *, parent=None, method=None, relation=None, agent=None, **params):
        directory = tmp_path / f"job [{next(numbers)}]"
        for part in ("in", "out", "work"):
            (directory / part).mkdir(parents=True)
        for name, content in (files or {}).items():
            data = content.encode() if isinstance(content, str) else content
            (directory / "in" / name).write_bytes(data)
        attachments = [{"name": name} for name in files or {}]
        method = method or (parent.request["method"] if parent else "task.enqueue")
        history = []
        request = {
            "method": method,
            "relation": relation,
            "params": {"text": text, "attachments": attachments, **params},
        }
        environment = {
            **os.environ,
            "A2A_TUI_AGENT": json.dumps({"builtin": "data_analyst", **(agent or {})}),
            "TZ": "America/New_York",
            "A2A_INPUT_DIR": str(directory / "in"),
            "A2A_OUTPUT_DIR": str(directory / "out"),
        }
        if parent:
            context = directory / "context"
            own, inherited = parent.directory / "in", parent.directory / "context/attachments"
            copytree(own if any(own.iterdir()) else inherited, context / "attachments")
            response = parent.result if parent.status else {"result": parent.result}
            (context / "request.json").write_text(json.dumps(parent.request))
            (context / "response.json").write_text(json.dumps(response))
            history = [*parent.history, {"request": parent.request, "response": response}]
            (context / "history.json").write_text(json.dumps({"steps": history}))
            environment["A2A_CONTEXT_DIR"] = str(context)
        done = subprocess.run(
            [sys.executable, "-P", "-m", "a2a_tui.agents.analyst"],
            input=json.dumps(request).encode(),
            capture_output=True,
            cwd=directory / "work",
            env=environment,
        )
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        assert not any((directory / "work").iterdir())
        result = json.loads(done.stdout, parse_constant=refuse_constant)
        return Answer(done.returncode, result, directory, request, history)

    return run
