"""Which files of the working directory's repository a model may see."""

import os
import posixpath
import re
import subprocess
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.protocol.names import is_safe_path
from a2a_tui.protocol.wording import request_text
from a2a_tui.system.files import crosses_link


def file_names() -> list[str]:
    """Never what git ignores: the sender chooses the scope, and secrets live in such files."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listing = subprocess.run(command, capture_output=True)
    if listing.returncode:
        raise TaskFailed("git cannot list the files of the repository")
    names = sorted(set(os.fsdecode(listing.stdout).split("\0")))
    return [n for n in names if is_safe_path(n) and not is_linked(Path(), n) and os.path.isfile(n)]


def wanted(names: Sequence[str], requests: Sequence[Mapping[str, Any]]) -> list[str]:
    """Those in the scope of the task or of an ancestor, and those whose path they mention."""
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
