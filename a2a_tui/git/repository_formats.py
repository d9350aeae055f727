"""Say how to get out of a repository format that libgit2 cannot open."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

import pygit2

from a2a_tui.errors import InputError


class UnsupportedFormat(InputError):
    """The repository has SHA-256 objects, reftable refs or an extension that libgit2 lacks."""


def holds_nothing(root: Path) -> bool:
    """Return whether nothing was ever committed, staged or fetched in this repository."""
    objects = root / ".git" / "objects"
    return objects.is_dir() and not any(path.is_file() for path in objects.rglob("*"))


def unsupported_format(root: Path, complaint: str) -> UnsupportedFormat | None:
    """Return the error with the way out, if libgit2's complaint is about the format."""
    found = re.search(r"unsupported extension name (\S+)$|unknown object format '\w+'$", complaint)
    if not found:
        return None
    is_sha256 = not found[1]
    with suppress(pygit2.GitError, KeyError, OSError):  # It complains of only one at a time.
        is_sha256 |= pygit2.Config(str(root / ".git/config"))["extensions.objectformat"] != "sha1"
    here = shlex.quote(str(root))
    if is_sha256:
        what = "has SHA-256 objects, and a bus needs SHA-1"
    elif found[1] == "extensions.refstorage":
        return UnsupportedFormat(
            f"{root} keeps its refs in a reftable, which a2a-tui cannot read. Convert it, with "
            f"git 2.48 or later, and try again: git -C {here} refs migrate --ref-format=files"
        )
    else:
        what = f"uses git's {found[1]}, which a2a-tui cannot read"
    if holds_nothing(root):
        way = f"It holds no commit, so run `rm -r {here}/.git`, and then `a2a-tui init {here}`"
    else:
        way = "Give the bus a folder of its own, with `a2a-tui init DIR` or `a2a-tui join URL DIR`"
    return UnsupportedFormat(f"{root} {what}. {way}")
