"""The clones that were opened on this machine."""

from contextlib import suppress
from pathlib import Path

from a2a_tui.local.home import state_home
from a2a_tui.local.notes import read_note, write_note

_NOTE = "clone.json"


def remember_bus(state: Path, root: Path) -> None:
    if read_note(state / _NOTE).get("root") != str(root):
        with suppress(OSError):
            write_note(state / _NOTE, {"root": str(root)})


def known_buses() -> list[Path]:
    notes = map(read_note, state_home().glob(f"*/{_NOTE}"))
    roots = {Path(note["root"]) for note in notes if note}
    return sorted(root for root in roots if (root / ".git").exists())
