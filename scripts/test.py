"""Set up .venv with the locked versions, and run the tests. Arguments go to pytest."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = ROOT / ".venv" / "bin" / "python"

if __name__ == "__main__":
    # Or each of pytest's workers would compile the package and the tests for itself.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    for step in (
        ["pip", "install", "-q", "-c", "constraints.txt", "-e", ".[dev]"],
        ["pytest", "-q", "-nauto", "--dist=worksteal", *sys.argv[1:]],
    ):
        if status := subprocess.call([PYTHON, "-m", *step], cwd=ROOT):
            sys.exit(status)
