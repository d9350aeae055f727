"""What a confined process may reach, as plain data."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import Self

from a2a_tui.lazy_dataclasses import dataclass

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?", re.IGNORECASE)
_LEAST_MEMORY = 16 * 2**20


@dataclass(frozen=True)
class Policy:
    """Paths are absolute. They may pass through links, and those that do not exist are skipped.

    Of the rules that cover a file, the one with the longest path holds. For one and the same
    path, `hidden` comes before `write`, and that before `read`.
    """

    read: tuple[Path, ...] = ()
    """To read and run. The system's own files are named here too."""
    write: tuple[Path, ...] = ()
    hosts: tuple[str, ...] = ()
    """Each is HOST or HOST:PORT. With none, there is no network."""
    memory: int | None = None
    """In bytes. `confined` sees to it, so a mechanism need not."""
    hidden: tuple[Path, ...] = ()
    """What stays outside even though it lies under an allowed path."""
    listed: tuple[Path, ...] = ()
    """Folders that must be listable, as those on Python's import path, but not readable."""
    stand_ins: Mapping[Path, Path] = field(default_factory=dict)
    """For a file that holds a secret, the copy without it that is to be read in its place."""
    nests: bool = False
    """Whether it makes sandboxes of its own, for which it must not be root inside."""
    private: Path | None = None
    """A folder of the task's, in which its home and its temporary folders are made."""

    @property
    def home(self) -> Path:
        """The private home. It lasts for all the commands of one task."""
        assert self.private
        return self.private / "home"

    def allowing(self, read: Iterable[Path] = (), write: Iterable[Path] = ()) -> Self:
        return replace(self, read=(*self.read, *read), write=(*self.write, *write))

    def hiding(self, paths: Iterable[Path]) -> Self:
        return replace(self, hidden=(*self.hidden, *paths))


@dataclass(frozen=True)
class Needs:
    """What a kind of agent needs in its sandbox, besides its handler and the task's files."""

    programs: Sequence[str] = ()
    """Command lines. The programs and scripts that they name are let in, as installed."""
    read: Sequence[Path] = ()
    write: Sequence[Path] = ()
    hosts: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)


def parse_size(text: str) -> int:
    """Return the bytes of a size such as 512M or 2GiB. Raise ValueError if it is none."""
    if not (found := _SIZE.fullmatch(text.strip())):
        raise ValueError("must be a size such as 512M or 2G")
    size = int(float(found[1]) * 1024 ** " kmgt".index((found[2] or " ").lower()))
    if not _LEAST_MEMORY <= size < 2**60:
        raise ValueError("must be 16M or more, with its unit, such as 512M or 2G")
    return size
