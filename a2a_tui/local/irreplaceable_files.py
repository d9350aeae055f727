"""Read the local files that cannot be made again, so that a damaged one never passes for absent."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from a2a_tui.errors import InputError
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import parse_state
from a2a_tui.system.files import write_whole

T = TypeVar("T")


@dataclass(frozen=True)
class Damage:
    path: Path
    detail: str
    """What is wrong with the file, and what that affects."""
    mend: str = ""
    """The way back."""
    task_id: str | None = None

    def __str__(self) -> str:
        return f"{self.path}: {self.detail}"

    @property
    def notice(self) -> str:
        return f"{self}. `a2a-tui doctor` gives the way back"


class Damaged(InputError):
    """Something was not done, as it needs a local file that is damaged or has gone missing."""

    def __init__(self, damage: Damage) -> None:
        super().__init__(damage.notice)
        self.damage = damage


@dataclass(frozen=True)
class RecordKind(Generic[T]):
    """One kind of durable JSON note, with the words for the loss of one."""

    shape: type[T]
    affected: str
    mend: str

    def read(self, path: Path) -> T | None:
        """Return None if the file is absent. Raises Damaged if it cannot be used."""
        try:
            return parse_state(path.read_bytes(), self.shape)
        except FileNotFoundError:
            return None
        except (ValueError, OSError):
            raise Damaged(Damage(path, f"it is damaged, so {self.affected}", self.mend)) from None

    def intact(self, paths: Iterable[Path]) -> Iterator[T]:
        """Yield those that can be read. The rest stay in place, for `damage` to report."""
        for path in paths:
            with suppress(Damaged):
                if (record := self.read(path)) is not None:
                    yield record

    def damage(self, paths: Iterable[Path]) -> Iterator[Damage]:
        for path in sorted(paths):
            try:
                self.read(path)
            except Damaged as error:
                yield error.damage


class GuardedFile(Generic[T]):
    """A file with a copy of its last good version, which shows damage and is the way back."""

    affected: str
    """What stops while the file is damaged."""
    anew: str
    """What it costs to start without it."""

    def __init__(self, path: Path, copy: Path, marker: Path | None = None) -> None:
        """`marker` is made elsewhere, to show that the file existed even if both are lost."""
        self.path, self._copy, self._marker = path, copy, marker
        self._copied: bytes | None = None

    def parse(self, data: bytes) -> T:
        """Return the value in these bytes.

        Raise ValueError, with the reason, if they are no such file.
        """
        raise NotImplementedError

    def dump(self, value: T) -> bytes:
        raise NotImplementedError

    def default(self) -> T:
        """Return what a clone has before the file is first written."""
        raise NotImplementedError

    def is_cut_short(self, data: bytes, last_good: bytes) -> bool:
        """Return whether it is damaged although it parses."""
        return False

    @property
    def is_new(self) -> bool:
        """Whether this clone never had the file."""
        return not (self._traces() or self.path.exists())

    def read(self) -> T:
        try:
            data = self.path.read_bytes()
        except FileNotFoundError:
            if not self._traces():
                return self.default()
            if self.path.exists():  # Another process has just made it.
                return self.read()
            raise self._damaged("it is missing, though this clone had it") from None
        except OSError as error:
            raise self._damaged(f"it cannot be read ({error.strerror})") from None
        if data != self._copied and self.is_cut_short(data, self._last_good()):
            raise self._damaged("it is cut short")
        try:
            value = self.parse(data)
        except ValueError as error:
            raise self._damaged(str(error)) from None
        self._keep_copy(data)
        return value

    def write(self, value: T) -> None:
        write_whole(self.path, data := self.dump(value), durable=True)
        self._keep_copy(data)

    def _keep_copy(self, data: bytes) -> None:
        if data == self._copied:
            return
        with suppress(OSError):  # Reading must work on a full disk.
            if data != self._last_good():
                write_whole(self._copy, data, durable=True)
            if self._marker and not self._marker.exists():
                write_whole(self._marker, b"", durable=True)
            self._copied = data

    def _last_good(self) -> bytes:
        try:
            return self._copy.read_bytes()
        except OSError:
            return b""

    def _traces(self) -> list[Path]:
        return [path for path in (self._copy, self._marker) if path and path.exists()]

    def _damaged(self, why: str) -> Damaged:
        aside = [shell("mv", self.path, kept_name(self.path))] if self.path.exists() else []
        forget = [shell("rm", *traces)] if (traces := self._traces()) else []
        try:
            self.parse(self._last_good())
        except ValueError:
            back = "No good copy is left here, so mend it or restore it from a backup."
        else:
            folder = [] if self.path.parent.exists() else [shell("mkdir", "-p", self.path.parent)]
            steps = " && ".join([*aside, *folder, shell("cp", self._copy, self.path)])
            back = f"To go back to the last good version, run `{steps}`."
        anew = f"To start anew, {self.anew}, run `{' && '.join(aside + forget)}`."
        return Damaged(Damage(self.path, f"{why}. {self.affected}", f"{back} {anew}"))


def damage_met_by(read: Callable[[], object]) -> list[Damage]:
    try:
        read()
    except Damaged as error:
        return [error.damage]
    return []


def kept_name(path: Path) -> Path:
    """Return a free name beside a damaged file, under which its bytes can be kept."""
    number = 1
    while (kept := path.with_name(f"{path.name}.damaged-{number}")).exists():
        number += 1
    return kept


def keep_aside(path: Path) -> Path:
    """Rename a damaged file so that nothing reads it any more, and return its new path."""
    return path.rename(kept_name(path))


def shell(*words: str | Path) -> str:
    return shlex.join(map(str, words))
