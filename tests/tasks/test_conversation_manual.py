import os
import re
import subprocess
import sys
from pathlib import Path

from a2a_tui.queries.wait import follow
from tests.support.world import PROGRAM

MANUAL = Path(__file__).parents[2] / "docs" / "guides" / "agents" / "agents.md"


def test_the_script_in_the_manual_asks_and_delegates(ann, tmp_path):
    _, script, commands = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (tmp_path / "brief.sh").write_text(script)
    (tmp_path / "orders.csv").write_text("city,amount\nOslo,10\nLima,20\n")
    commands = re.sub(r"\ba2a-tui\b", "run", commands)
    prelude = f'run() {{ "{PROGRAM[0]}" -m a2a_tui --bus "{ann.root}" "$@"; }}\n'
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", prelude + commands],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "The brief is written." in done.stdout
    (brief,) = follow(ann.bus, next(iter(ann.states()))).detail.artifacts
    assert brief.read().startswith(b"For the board\n")
    assert b"amount" in brief.read()
