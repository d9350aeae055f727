"""The clones that were opened on this machine. Each state folder names the clone that owns it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.local.home import state_home
from a2a_tui.local.notes import read_note_as, write_note

_NOTE = "clone.json"


@dataclass(frozen=True)
class Owner:
    root: str
    branch: str | None = None


def remember_bus(state: Path, root: Path, branch: str) -> None:
    if read_note_as(state / _NOTE, Owner) != (owner := Owner(str(root), branch)):
        with suppress(OSError):
            write_note(state / _NOTE, vars(owner), durable=True)


def forget_bus(state: Path) -> None:
    (state / _NOTE).unlink(missing_ok=True)


def known_buses() -> list[Path]:
    roots = {Path(owner.root) for owner in _owners().values()}
    return sorted(root for root in roots if (root / ".git").exists())


def states_of(root: Path) -> dict[Path, Owner]:
    """Return the state folders that name this clone."""
    return {state: owner for state, owner in _owners().items() if owner.root == str(root)}


def _owners() -> dict[Path, Owner]:
    notes = {path.parent: read_note_as(path, Owner) for path in state_home().glob(f"*/{_NOTE}")}
    return {state: owner for state, owner in notes.items() if owner}
