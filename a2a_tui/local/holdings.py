"""The claims that this clone made outside any worker."""

from dataclasses import dataclass
from pathlib import Path

from a2a_tui.local.notes import read_note, write_note
from a2a_tui.protocol.names import digest


@dataclass(frozen=True)
class Holding:
    nonce: str
    task_id: str
    agent: str


class Holdings:
    def __init__(self, state: Path) -> None:
        self._directory = state / "held"

    def get(self, nonce: str) -> Holding | None:
        note = read_note(self._path(nonce))
        return Holding(**note) if note else None

    def all(self) -> list[Holding]:
        notes = map(read_note, sorted(self._directory.glob("*.json")))
        return [Holding(**note) for note in notes if note]

    def record(self, holding: Holding) -> None:
        self._directory.mkdir(exist_ok=True)
        write_note(self._path(holding.nonce), vars(holding), durable=True)

    def forget(self, nonce: str) -> None:
        self._path(nonce).unlink(missing_ok=True)

    def _path(self, nonce: str) -> Path:
        # A nonce may have been read from the bus, so it is no file name.
        return self._directory / f"{digest(nonce)}.json"
