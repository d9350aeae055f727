"""Where local files go."""

import os
from pathlib import Path

import platformdirs

_APP = "a2a-tui"


def config_home() -> Path:
    return _moved("config") or platformdirs.user_config_path(_APP)


def state_home() -> Path:
    return _moved("state") or platformdirs.user_state_path(_APP)


def personal_bus() -> Path:
    return _moved("bus") or platformdirs.user_data_path(_APP) / "bus"


def worktrees_home() -> Path:
    """Apart from the state, which people feel free to delete."""
    return _moved("worktrees") or platformdirs.user_data_path(_APP) / "worktrees"


def _moved(part: str) -> Path | None:
    home = os.environ.get("A2A_TUI_HOME")
    return Path(home).expanduser().resolve() / part if home else None
