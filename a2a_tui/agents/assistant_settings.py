"""Keep a task's files from becoming an assistant's settings or instructions.

Assistants find those by name, in any folder that they may read, so such files get another name.
"""

import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path

OWN_FILES = (".git", ".aider*", ".claude*", ".codex", ".cursor", ".gemini", ".opencode", ".qwen")
"""Where assistants and git keep their settings and histories. Settings can name programs to run."""
SETTINGS = (*OWN_FILES, ".agents", ".mcp.json", ".env", "opencode.json", "opencode.jsonc")
"""What can change an assistant's permissions, its model's address or the programs it starts."""
_INSTRUCTIONS = (
    *("agents.md", "agents.*.md", "agent.md", "claude.md", "claude.*.md", "gemini.md"),
    *("qwen.md", "context.md", "skill.md", ".cursorrules"),
)
PREFIX = "data-"
CHANGED_VARIABLE = "A2A_TUI_CHANGED_SETTINGS"
"""As JSON, the settings in a checkout that earlier tasks changed, and that nobody has merged."""
_KEPT_NAME_BYTES = 240


def is_among(path: str, patterns: Iterable[str]) -> bool:
    """Return whether any part of a path has one of these names, on any file system."""
    parts = unicodedata.normalize("NFKC", path).casefold().split("/")
    return any(fnmatchcase(part, pattern) for pattern in patterns for part in parts)


def rename_inputs(folders: Iterable[Path]) -> None:
    """Rename what an assistant might obey. Any hidden name counts, as new ones keep appearing."""
    for folder in folders:
        _rename(folder, lambda name: is_among(name, (".*", *SETTINGS, *_INSTRUCTIONS)))


@contextmanager
def renamed_meanwhile(output: Path) -> Iterator[None]:
    """Rename what an assistant might obey in the folder that it goes on with, and then undo that.

    Such a file may be the very thing that the task asked for.
    """
    renamed = _rename(output.resolve(), lambda name: is_among(name, (*SETTINGS, *_INSTRUCTIONS)))
    try:
        yield
    finally:
        for old, new in reversed(renamed):
            # The assistant may have written the file anew, or put a link in a folder's place.
            if not os.path.lexists(old) and os.path.realpath(old) == str(old):
                with suppress(OSError):
                    new.rename(old)


def _rename(root: Path, is_obeyed: Callable[[str], bool]) -> list[tuple[Path, Path]]:
    renamed = []
    for folder, subfolders, names in os.walk(root, topdown=False):
        for name in filter(is_obeyed, (*subfolders, *names)):
            short = os.fsencode(name)[:_KEPT_NAME_BYTES].decode(errors="ignore")
            free = (Path(folder, f"{PREFIX}{f'{n}-' * bool(n)}{short}") for n in count())
            old, new = Path(folder, name), next(p for p in free if not os.path.lexists(p))
            old.rename(new)
            renamed.append((old, new))
    return renamed
