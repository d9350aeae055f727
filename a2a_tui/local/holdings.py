"""The claims that this clone made outside any worker."""

from dataclasses import dataclass
from pathlib import Path

from a2a_tui.local.damage import Damage, RecordKind
from a2a_tui.local.notes import write_note
from a2a_tui.protocol.names import digest


@dataclass(frozen=True)
class Holding:
    nonce: str
    task_id: str
    agent: str


_RECORDS = RecordKind(
    Holding,
    "a claim that you made cannot be answered or given back",
    "No single open task fits it.",
)


class Holdings:
    def __init__(self, state: Path) -> None:
        self.directory = state / "held"

    def get(self, nonce: str) -> Holding | None:
        return next(_RECORDS.intact([self.path(nonce)]), None)

    def all(self) -> list[Holding]:
        return list(_RECORDS.intact(sorted(self.directory.glob("*.json"))))

    def damage(self) -> list[Damage]:
        return list(_RECORDS.damage(self.directory.glob("*.json")))

    def record(self, holding: Holding) -> None:
        self.directory.mkdir(exist_ok=True)
        write_note(self.path(holding.nonce), vars(holding), durable=True)

    def forget(self, nonce: str) -> None:
        self.path(nonce).unlink(missing_ok=True)

    def path(self, nonce: str) -> Path:
        # A nonce may have been read from the bus, so it is no file name.
        return self.directory / f"{digest(nonce)}.json"
