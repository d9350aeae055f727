"""Which remote task stands for which task of the bus. It is local: no id is taken from the bus."""

from pathlib import Path
from typing import Any

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.irreplaceable_files import Damage, RecordKind
from a2a_tui.local.json_state import write_state
from a2a_tui.protocol.safe_names import digest, path_key

DIRECTORY_VARIABLE = "A2A_TUI_JOURNAL"


@dataclass(frozen=True)
class Entry:
    task_id: str
    message_id: str
    remote_id: str
    """Empty if the answer was a bare message."""
    context_id: str
    question: str = ""
    """A digest of the status in which the remote task asked, if it did."""


@dataclass(frozen=True)
class Context:
    context_id: str


_WORDS = "a forwarded task cannot be followed up", "See at the remote agent what became of it."
_ENTRIES, _CONTEXTS = RecordKind(Entry, *_WORDS), RecordKind(Context, *_WORDS)


def damaged_journals(state: Path) -> list[Damage]:
    kinds: dict[str, RecordKind[Any]] = {"open": _ENTRIES, "contexts": _CONTEXTS, "ended": _ENTRIES}
    return [
        damage
        for part, kind in kinds.items()
        for damage in kind.damage(state.glob(f"forwarded/*/{part}/*.json"))
    ]


@dataclass(frozen=True)
class Journal:
    directory: Path

    @classmethod
    def of(cls, state: Path, agent_name: str, url: str) -> "Journal":
        """Return the journal of one agent at one URL. Ids mean nothing at another URL."""
        return cls(state / "forwarded" / digest(agent_name, url))

    def find(self, task_id: str) -> Entry | None:
        """Return a task's entry, if any.

        Raise Damaged rather than have the task forwarded a second time.
        """
        open_, ended = (self.path(part, task_id) for part in ("open", "ended"))
        return _ENTRIES.read(open_) or _ENTRIES.read(ended)

    def open_entries(self) -> list[Entry]:
        """Return the entries whose remote task may still work or wait."""
        return list(_ENTRIES.intact((self.directory / "open").glob("*.json")))

    def record(self, entry: Entry) -> None:
        self._write("open", entry.task_id, vars(entry))

    def close(self, entry: Entry) -> None:
        self._write("ended", entry.task_id, vars(entry))
        self.path("open", entry.task_id).unlink(missing_ok=True)

    def context_of(self, conversation: str) -> str:
        """Return the remote's context for an A2A client's conversation, or nothing."""
        context = _CONTEXTS.read(self.path("contexts", conversation))
        return context.context_id if context else ""

    def record_context(self, conversation: str, context_id: str) -> None:
        self._write("contexts", conversation, {"context_id": context_id})

    def _write(self, part: str, key: str, note: dict[str, str]) -> None:
        (self.directory / part).mkdir(parents=True, exist_ok=True)
        write_state(self.path(part, key), note, durable=True)

    def path(self, part: str, key: str) -> Path:
        return self.directory / part / f"{path_key(key)}.json"
