"""The program behind each kind of agent."""

import shlex
import sys
from pathlib import Path
from typing import Any

from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol import jsonfile

_BUILTIN_MODULES = {"data_analyst": "a2a_tui.agents.analyst"}


def command_line(agent: AgentConfig) -> list[str]:
    if agent.builtin:
        # -P keeps the working directory, which holds a partner's files, off the import path.
        return [sys.executable, "-P", "-m", _BUILTIN_MODULES[agent.builtin]]
    return shlex.split(agent.command or "")


def shipped_manifest(role: str) -> dict[str, Any]:
    package = Path(__file__).parent.parent
    installed, checkout = package / "roles", package.parent / ".well-known" / "agents"
    directory = installed if installed.is_dir() else checkout
    return jsonfile.load_object((directory / f"{role}.json").read_bytes())
