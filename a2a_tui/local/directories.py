"""Where local files go, and which clones were opened on this machine."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import read_state_as, write_state

_APP = "a2a-tui"
_NOTE = "clone.json"


def config_home() -> Path:
    return _moved("config") or platformdirs.user_config_path(_APP)


def state_home() -> Path:
    return _moved("state") or platformdirs.user_state_path(_APP)


def personal_bus() -> Path:
    return _moved("bus") or platformdirs.user_data_path(_APP) / "bus"


def worktrees_home() -> Path:
    """Return where worktrees go: apart from the state, which people feel free to delete."""
    return _moved("worktrees") or platformdirs.user_data_path(_APP) / "worktrees"


def _moved(part: str) -> Path | None:
    home = os.environ.get("A2A_TUI_HOME")
    return Path(os.path.expanduser(home)).resolve() / part if home else None


@dataclass(frozen=True)
class Owner:
    root: str
    branch: str | None = None


def remember_bus(state: Path, root: Path, branch: str) -> None:
    if read_state_as(state / _NOTE, Owner) != (owner := Owner(str(root), branch)):
        with suppress(OSError):
            write_state(state / _NOTE, vars(owner), durable=True)


def forget_bus(state: Path) -> None:
    (state / _NOTE).unlink(missing_ok=True)


def known_buses() -> list[Path]:
    roots = {Path(owner.root) for owner in _owners().values()}
    return sorted(root for root in roots if (root / ".git").exists())


def states_of(root: Path) -> dict[Path, Owner]:
    """Return the state folders that name this clone."""
    return {state: owner for state, owner in _owners().items() if owner.root == str(root)}


def _owners() -> dict[Path, Owner]:
    notes = {path.parent: read_state_as(path, Owner) for path in state_home().glob(f"*/{_NOTE}")}
    return {state: owner for state, owner in notes.items() if owner}
