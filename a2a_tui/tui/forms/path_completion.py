"""Read and complete the file names that a person types, pastes or drags in."""

import asyncio
import glob
import os
import shlex
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from textual import events
from textual.suggester import Suggester

from a2a_tui.errors import InputError
from a2a_tui.protocol import limits
from a2a_tui.tui.forms.base import Field


class TooManyFiles(InputError):
    pass


@dataclass(frozen=True)
class NamedFiles:
    paths: list[Path]
    is_pattern: bool = False
    """Whether a glob or a folder stood for some of them."""


def named_files(typed: str) -> NamedFiles:
    """Return the files that a text names: by paths, globs, folders or file:// URLs.

    It is one name as it is, spaces and all, or several as a shell would split them.
    """
    whole = typed.strip()
    try:
        words = [whole] if _exists(whole) else shlex.split(whole)
    except ValueError:
        words = [whole]
    found: dict[Path, None] = {}
    for word in words:
        if not (files := _expanded(word)):
            if word != whole and (files := _expanded(whole)):
                return NamedFiles(files, is_pattern=True)
            is_one_name = len(words) > 1 and not (found or any(map(_exists, words)))
            raise InputError(_why_none(_as_path(whole if is_one_name else word)))
        found |= dict.fromkeys(files)
        if len(found) > limits.BATCH_TASKS:
            raise TooManyFiles(f"That is more than {limits.BATCH_TASKS:,} files.")
    return NamedFiles(list(found), not all(os.path.isfile(_as_path(word)) for word in words))


def attachment_paths(typed: str) -> list[Path]:
    return named_files(typed).paths


def _as_path(name: str) -> str:
    if name[:7].lower() == "file://":
        host, slash, path = name[7:].partition("/")
        if host.lower() in ("", "localhost", socket.gethostname().lower()):
            return unquote(slash + path, errors="surrogateescape")
    with suppress(ValueError):  # A NUL after the tilde.
        return os.path.expanduser(name)
    return name


def _exists(name: str) -> bool:
    return os.path.exists(_as_path(name))


def _expanded(name: str) -> list[Path]:
    """Return the file itself, or the visible files of a folder or a glob, up to the limit."""
    path = _as_path(name)
    if os.path.isdir(path):
        path = os.path.join(glob.escape(path), "*")
    elif os.path.exists(path):
        return [Path(path)]
    matches: Iterable[str] = () if "\0" in path else glob.iglob(path, recursive=True)
    return sorted(map(Path, islice(filter(os.path.isfile, matches), limits.BATCH_TASKS + 1)))


def _why_none(path: str) -> str:
    if os.path.isdir(path):
        return f"The folder {os.path.abspath(path)} has no files of its own."
    if path.lower().startswith("file://"):
        return f"{path} is on another machine."
    cause = "No file matches" if {"*", "?"} & set(path) else "There is no file"
    return f"{cause} {os.path.abspath(path)}"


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


class FilesField(Field):
    def __init__(self, typed: str, hint: str = "Paths, a glob or a folder; → completes") -> None:
        super().__init__(typed, hint, id="files", suggester=PathSuggester())

    def _on_paste(self, event: events.Paste) -> None:
        """Take every line. Textual would keep the first, and drop the rest without a word."""
        lines = [line.strip() for line in event.text.splitlines() if line.strip()]
        if len(lines) > 1:
            words = " ".join(shlex.quote(line) if _exists(line) else line for line in lines)
            event.text = f" {words}" if self.value else words
        elif lines:
            event.text = event.text.strip("\r\n")
