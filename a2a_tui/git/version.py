"""The oldest git that all of the program works with."""

import re
from pathlib import Path

from a2a_tui.git.command import git_output

OLDEST_GIT = "2.34"
"""The first that has `add --sparse` and checks SSH signatures. All else that we use is older."""


def git_version(directory: Path) -> str:
    return git_output(directory, "--version")


def is_new_enough(version: str, oldest: str = OLDEST_GIT) -> bool:
    return _numbers(version) >= _numbers(oldest)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]
