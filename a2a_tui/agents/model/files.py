"""The files that a model may see, and those that it returns, as fenced blocks.

In a repository it may add files and replace those that it saw whole. If one file is refused or the
reply is cut off, nothing is written.
"""

import os
import posixpath
import re
import subprocess
from codecs import BOM_UTF8
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.task_files import files_problem
from a2a_tui.protocol.message_text import request_text
from a2a_tui.protocol.safe_names import is_safe_path
from a2a_tui.system.files import crosses_link

HOW_TO_RETURN_FILES = """\
To return a file, write all of it between these two lines:
````file:NAME
````"""
_FENCE = re.compile(r"(`{3,})[ \t]*([^`]*?)\s*")
_FILE = re.compile(r"(?:\w+[ \t]+)?file:[ \t]*(.*)", re.IGNORECASE)


@dataclass
class Parted:
    prose: str = ""
    files: dict[str, str] = field(default_factory=dict)
    unfinished: str | None = None
    """The file whose block never closed. Its lines stay in the prose."""


def part(reply: str) -> Parted:
    parted, lines, at = Parted(), reply.replace("\r\n", "\n").split("\n"), 0
    prose: list[str] = []
    while at < len(lines):
        opening = _FENCE.fullmatch(lines[at])
        end = _closing(lines, at, len(opening[1])) if opening else at
        file = _FILE.fullmatch(opening[2]) if opening else None
        name = file[1].removeprefix("./") if file else None
        if name is not None and end < len(lines):
            parted.files[name] = "".join(f"{line}\n" for line in lines[at + 1 : end])
        else:
            parted.unfinished = name
            prose += lines[at : end + 1]
        at = end + 1
    parted.prose = "\n".join(prose)
    return parted


def _closing(lines: list[str], start: int, length: int) -> int:
    """Return the index of the line that closes a fenced block.

    Models nest blocks without lengthening the outer fence, so a labelled fence opens one.
    """
    depth = 1
    for at in range(start + 1, len(lines)):
        if (fence := _FENCE.fullmatch(lines[at])) and len(fence[1]) >= length:
            depth += 1 if fence[2] else -1
            if depth == 0:
                return at
    return len(lines)


def file_names() -> list[str]:
    """Return the files that a model may see.

    Never those that git ignores: the sender chooses the scope, and secrets live in such files.
    """
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing = subprocess.run(command, capture_output=True)
    if listing.returncode:
        raise TaskFailed("git cannot list the files of the repository")
    names = sorted(set(os.fsdecode(listing.stdout).split("\0")))
    return [n for n in names if is_safe_path(n) and not is_linked(Path(), n) and os.path.isfile(n)]


def wanted(names: Sequence[str], requests: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the files in the scope of the task or of an ancestor, and those whose path they
    mention."""
    scopes, words = set(), set()
    for params in (request.get("params") or {} for request in requests):
        given = params.get("scope")
        entries = given if isinstance(given, list) else [given]
        scopes |= {posixpath.normpath(e.replace("\\", "/")) for e in entries if isinstance(e, str)}
        words |= {word.rstrip(".") for word in re.findall(r"[\w./-]+", request_text(params))}
    return [n for n in names if n in words or any(_covers(scope, n) for scope in scopes)]


def is_linked(root: Path, name: str) -> bool:
    return crosses_link(root, name) or (root / name).is_symlink()


def _covers(scope: str, name: str) -> bool:
    return scope in (".", name) or name.startswith(f"{scope}/") or fnmatchcase(name, scope)


def saving_problem(root: Path, files: Mapping[str, str], seen: Container[str]) -> str | None:
    """Return why the model's files may not be saved, or None.

    `seen` holds the existing files that the model was shown whole.
    """
    if problem := files_problem({name: len(text) for name, text in files.items()}):
        return problem
    for name in files:
        folders = PurePosixPath(name).parents
        if is_linked(root, name):
            return f"{name} is a link, or lies behind one"
        if any(str(folder) in files or (root / folder).is_file() for folder in folders):
            return f"{name} needs a directory where there is a file"
        if (root / name).exists() and name not in seen:
            return f"{name} exists, and the model was not shown all of it (see --scope)"
    return None


def save(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # The model saw neither the file's line endings nor its byte order mark.
        before = path.read_bytes() if path.exists() else b""
        encoding = "utf-8-sig" if before.startswith(BOM_UTF8) else "utf-8"
        path.write_text(text, encoding, "replace", "\r\n" if b"\r\n" in before else "\n")
