"""The code repository in which the console was opened, and what to offer for it."""

import os
import re
import shutil
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.coding.git_checkout import linked_directory
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.directories import state_home, worktrees_home
from a2a_tui.protocol.layout import ENVIRONMENT
from a2a_tui.protocol.safe_names import digest
from a2a_tui.system.files import write_whole


@dataclass(frozen=True)
class CodeProject:
    """A checkout of code. It runs no git, so the console's own thread may ask it."""

    root: Path
    common_dir: Path
    """The git directory that all worktrees of the repository share."""

    def agents(self, configured: Mapping[str, AgentConfig]) -> list[str]:
        """Return the agents that work in this repository, the best for a new task first."""
        ranks = {
            name: (agent.paused, Path(agent.repo) != self.root)
            for name, agent in configured.items()
            if agent.repo and _common_dir(Path(agent.repo)) == self.common_dir
        }
        return sorted(ranks, key=ranks.__getitem__)

    def name_for(self, assistant: str, taken: Container[str]) -> str:
        """Return a name for a new agent that is not taken."""
        folder = re.sub(r"[^a-z0-9]+", "-", self.root.name.lower())[:30].strip("-")
        longer = f"{assistant}-{folder or 'code'}"
        names = chain([assistant, longer], (f"{longer}-{number}" for number in count(2)))
        return next(name for name in names if name not in taken)

    @property
    def is_declined(self) -> bool:
        return os.path.exists(self._declined)

    def decline(self) -> None:
        """Remember that the person wants no offer in this repository."""
        with suppress(OSError):
            write_whole(self._declined, bytes(self.root))

    @property
    def _declined(self) -> Path:
        return state_home() / "declined" / digest(str(self.common_dir))


def project_around(directory: Path, bus: Bus) -> CodeProject | None:
    """Return the checkout that holds a directory, unless that is a bus."""
    try:
        here = directory.resolve()
    except OSError:  # The shell stands in a folder that was deleted.
        return None
    root = next((at for at in (here, *here.parents) if os.path.exists(at / ".git")), None)
    if root is None or os.path.exists(root / ENVIRONMENT):
        return None
    if (common := _common_dir(root)) == _common_dir(bus.root):
        return None
    if root.is_relative_to(worktrees_home().resolve()) and common.name == ".git":
        root = common.parent  # A task's own worktree is soon gone.
    return CodeProject(root, common)


def installed_assistants() -> list[str]:
    """Return the presets whose programs are on the PATH."""
    from a2a_tui.agents.preset.catalog import PRESETS

    return [name for name, preset in PRESETS.items() if shutil.which(preset.program)]


def _common_dir(root: Path) -> Path:
    own = linked_directory(root) or root / ".git"
    with suppress(OSError):
        own /= os.fsdecode((own / "commondir").read_bytes()).rstrip("\r\n")
    return Path(os.path.realpath(own))
