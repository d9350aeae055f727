"""Which remote task stands for which task of the bus. It is local: no id is taken from the bus."""

from dataclasses import dataclass
from pathlib import Path

from a2a_tui.local.notes import read_note, write_note
from a2a_tui.protocol.names import digest, path_key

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
class Journal:
    directory: Path

    @classmethod
    def of(cls, state: Path, agent_name: str, url: str) -> "Journal":
        """Ids mean nothing at another URL."""
        return cls(state / "forwarded" / digest(agent_name, url))

    def find(self, task_id: str) -> Entry | None:
        note = read_note(self._path("open", task_id)) or read_note(self._path("ended", task_id))
        return Entry(**note) if note else None

    def open_entries(self) -> list[Entry]:
        """Those whose remote task may still work or wait."""
        notes = map(read_note, (self.directory / "open").glob("*.json"))
        return [Entry(**note) for note in notes if note]

    def record(self, entry: Entry) -> None:
        self._write("open", entry.task_id, vars(entry))

    def close(self, entry: Entry) -> None:
        self._write("ended", entry.task_id, vars(entry))
        self._path("open", entry.task_id).unlink(missing_ok=True)

    def context_of(self, conversation: str) -> str:
        """The remote's context for an A2A client's conversation, or nothing."""
        return str(read_note(self._path("contexts", conversation)).get("context_id", ""))

    def record_context(self, conversation: str, context_id: str) -> None:
        self._write("contexts", conversation, {"context_id": context_id})

    def _write(self, part: str, key: str, note: dict[str, str]) -> None:
        (self.directory / part).mkdir(parents=True, exist_ok=True)
        write_note(self._path(part, key), note, durable=True)

    def _path(self, part: str, key: str) -> Path:
        return self.directory / part / f"{path_key(key)}.json"
