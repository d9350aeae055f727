"""Read and complete the file names that a person types, pastes or drags in."""

import asyncio
import os
import shlex
from pathlib import Path

from textual.suggester import Suggester

from a2a_tui.errors import InputError
from a2a_tui.tui.forms.base import Field


def attachment_paths(typed: str) -> list[Path]:
    """Parse one path as it is, spaces and all, or several as a shell would split them."""
    whole = os.path.expanduser(typed.strip())
    try:
        names = [whole] if os.path.exists(whole) else shlex.split(typed)
    except ValueError:
        names = [whole]
    paths = [os.path.expanduser(name) for name in names]
    for path in paths:
        if os.path.isdir(path):
            raise InputError(f"{path} is a directory. Name the files in it.")
        if not os.path.exists(path):
            meant = path if any(map(os.path.exists, paths)) or len(paths) == 1 else whole
            raise InputError(f"There is no file {os.path.abspath(meant)}")
    return [Path(path) for path in paths]


def complete_path(typed: str) -> str | None:
    """Complete what is typed as one path, spaces and all, or else as the last of several."""
    before, space, last = typed.rpartition(" ")
    if (whole := _complete(typed)) or not (space and last):
        return whole
    completed = _complete(last)
    return f"{before} {completed}" if completed and " " not in completed else None


def _complete(typed: str) -> str | None:
    folder, start = os.path.split(typed)
    folder = os.path.expanduser(folder) or "."
    try:
        names = os.listdir(folder)
    except (OSError, ValueError):
        return None
    matches = (name for name in names if name.startswith(start) and name.isprintable())
    name = min((name for name in matches if start or not name.startswith(".")), default=None)
    if name is None:
        return None
    return typed + name[len(start) :] + ("/" if os.path.isdir(os.path.join(folder, name)) else "")


class PathSuggester(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        return await asyncio.to_thread(complete_path, value)


def files_field(typed: str) -> Field:
    return Field(typed, "Paths to attach; → completes", id="files", suggester=PathSuggester())
