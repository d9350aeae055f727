"""Coding tasks that ended on another branch than their own, until a person has looked."""

from dataclasses import dataclass
from pathlib import Path

from a2a_tui.local.notes import read_note, write_note
from a2a_tui.protocol.names import digest


@dataclass(frozen=True)
class Stray:
    task_id: str
    detail: str
    directory: str


def strays(state: Path) -> list[Stray]:
    return [Stray(**note) for note in map(read_note, sorted(state.glob("strays/*.json"))) if note]


def note_stray(state: Path, stray: Stray) -> None:
    write_note(_path(state, stray), vars(stray), durable=True)


def forget_stray(state: Path, stray: Stray) -> None:
    _path(state, stray).unlink(missing_ok=True)


def _path(state: Path, stray: Stray) -> Path:
    return state / "strays" / f"{digest(stray.task_id)}.json"
