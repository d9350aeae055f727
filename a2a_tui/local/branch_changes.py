"""Coding tasks that ended on another branch than their own, until a person has looked."""

from pathlib import Path

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.irreplaceable_files import Damage, RecordKind
from a2a_tui.local.json_state import write_state
from a2a_tui.protocol.safe_names import digest


@dataclass(frozen=True)
class BranchChange:
    task_id: str
    detail: str
    directory: str


_RECORDS = RecordKind(
    BranchChange,
    "it is not known which coding task ended off its branch and left edits behind",
    "`a2a-tui list` shows the failed tasks, and each error says where the edits are.",
)


def branch_changes(state: Path) -> list[BranchChange]:
    return list(_RECORDS.intact(sorted(state.glob("strays/*.json"))))


def damaged_strays(state: Path) -> list[Damage]:
    return list(_RECORDS.damage(state.glob("strays/*.json")))


def record_branch_change(state: Path, change: BranchChange) -> None:
    write_state(_path(state, change), vars(change), durable=True)


def forget_branch_change(state: Path, change: BranchChange) -> None:
    _path(state, change).unlink(missing_ok=True)


def _path(state: Path, change: BranchChange) -> Path:
    return state / "strays" / f"{digest(change.task_id)}.json"
