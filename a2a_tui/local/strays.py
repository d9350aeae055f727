"""Coding tasks that ended on another branch than their own, until a person has looked."""

from dataclasses import dataclass
from pathlib import Path

from a2a_tui.local.damage import Damage, RecordKind
from a2a_tui.local.notes import write_note
from a2a_tui.protocol.names import digest


@dataclass(frozen=True)
class Stray:
    task_id: str
    detail: str
    directory: str


_RECORDS = RecordKind(
    Stray,
    "it is not known which coding task ended off its branch and left edits behind",
    "`a2a-tui list` shows the failed tasks, and each error says where the edits are.",
)


def strays(state: Path) -> list[Stray]:
    return list(_RECORDS.intact(sorted(state.glob("strays/*.json"))))


def damaged_strays(state: Path) -> list[Damage]:
    return list(_RECORDS.damage(state.glob("strays/*.json")))


def note_stray(state: Path, stray: Stray) -> None:
    write_note(_path(state, stray), vars(stray), durable=True)


def forget_stray(state: Path, stray: Stray) -> None:
    _path(state, stray).unlink(missing_ok=True)


def _path(state: Path, stray: Stray) -> Path:
    return state / "strays" / f"{digest(stray.task_id)}.json"
