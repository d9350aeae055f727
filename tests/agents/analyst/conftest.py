import json
import os
import subprocess
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from shutil import copytree

import pytest

from tests.support.fork_server import can_fork, run_forked

ANALYST = "a2a_tui.agents.analyst"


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


def run_analyst(stdin, cwd, env):
    if can_fork():
        imports = (f"{ANALYST}.__main__",)
        return run_forked([ANALYST], cwd, env=env, imports=imports, stdin=stdin.fileno())
    command = [sys.executable, "-P", "-m", ANALYST]
    return subprocess.run(command, stdin=stdin, capture_output=True, text=True, cwd=cwd, env=env)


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
        (directory / "stdin").write_text(json.dumps(request))
        with (directory / "stdin").open() as stdin:
            done = run_analyst(stdin, directory / "work", environment)
        assert "Traceback" not in done.stderr, done.stderr
        assert not any((directory / "work").iterdir())
        result = json.loads(done.stdout, parse_constant=refuse_constant)
        return Answer(done.returncode, result, directory, request, history)

    return run
