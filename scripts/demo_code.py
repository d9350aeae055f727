"""The bus in the screenshot of branches: scripts really edit a clone of this project."""

import shlex
import sys
from pathlib import Path

from tests.support.world import World, git, shell

ROOT = Path(__file__).resolve().parents[1]
FINISHED = {
    "Point to the docs in the README": "printf '\\nSee docs.\\n' >> README.md",
    "Add a benchmark of start-up": "echo 'import os, time' > benchmarks/start.py",
    "Shorten the README's title": "sed -i '1s/.*/# a2a/' README.md",
}
RUNNING = {
    "Check for changes less often": "_TICK_SECONDS = 10",
    "Refresh the ages every second": "_TICK_SECONDS = 1",
}


def coding_bus(scratch):
    scratch.mkdir()
    dev = World(scratch).init_local("dev")
    git(scratch, "clone", "--quiet", str(ROOT), "a2a-tui")
    edits = FINISHED | {
        title: f"sed -i 's/^_TICK_SECONDS = .*/{line}/' a2a_tui/tui/board/screen.py; sleep 600"
        for title, line in RUNNING.items()
    }
    cases = "".join(f"*{shlex.quote(title)}*) {edit};; " for title, edit in edits.items())
    dev.add_agent(
        "coder",
        shell(f'case "$(cat)" in {cases} esac'),
        repo=str(scratch / "a2a-tui"),
        check=shlex.join([sys.executable, "-m", "ruff", "check", "benchmarks"]),
        jobs=2,
    )
    for title in FINISHED:
        dev.send(title, "coder")
    dev.drain()
    for title in RUNNING:
        dev.send(title, "coder")
    return dev.bus
