"""What lets a later step go on with an assistant's conversation. It never leaves this machine.

Each line of tasks has a folder for each agent and sender, and a handler is given only that one.
All of it can be deleted: an assistant then starts anew, with the history in its prompt.
"""

import os
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.json_state import parse_state, write_state
from a2a_tui.protocol.safe_names import digest
from a2a_tui.system.files import remove_tree
from a2a_tui.system.untrusted_files import read_inside

DIRECTORY_VARIABLE = "A2A_TUI_CONVERSATION_DIR"
_FOLDER = "conversations"
_KEPT_SECONDS = 30 * 86_400


@dataclass(frozen=True)
class Session:
    """An assistant's own conversation, as one step left it."""

    program: str
    id: str
    task_id: str
    """The last step that it was told of."""
    link: str = ""
    """The name of the link by which it knows its working directory, if it has one."""


@dataclass(frozen=True)
class Conversation:
    directory: Path

    def session_of(self, task_id: str) -> Session | None:
        with suppress(OSError, ValueError):
            name = self.file(task_id, "json").name
            return parse_state(read_inside(self.directory, name, 2**16), Session)
        return None

    def save(self, task_id: str, session: Session) -> None:
        with suppress(OSError):  # That costs a later resume, and not this task.
            self.directory.mkdir(parents=True, exist_ok=True)
            write_state(self.file(task_id, "json"), asdict(session))

    def take(self, task_id: str, taker: str) -> bool:
        """Reserve a step's session for one later step. False if another has it."""
        note = self.file(task_id, "taken")
        with suppress(FileExistsError):
            note.symlink_to(digest(taker))  # One call both tests and writes.
        return os.readlink(note) == digest(taker)

    def file(self, task_id: str, ending: str) -> Path:
        return self.directory / f"{digest(task_id)}.{ending}"


def conversation_in(state: Path, *key: str) -> Conversation:
    return Conversation(state / _FOLDER / digest(*key))


def steered_files(state: Path, agent: str, task_id: str) -> Path:
    """Return where the output of a steered task waits for the step that goes on with it."""
    return state / _FOLDER / f"files-{digest(agent, task_id)}"


def clear_old_conversations(state: Path) -> None:
    for folder in state.glob(f"{_FOLDER}/*"):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                remove_tree(folder)
