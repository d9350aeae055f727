"""The claims that this clone made outside any worker."""

from pathlib import Path

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.irreplaceable_files import Damage, RecordKind
from a2a_tui.local.json_state import write_state
from a2a_tui.protocol.safe_names import digest


@dataclass(frozen=True)
class PersonClaim:
    nonce: str
    task_id: str
    agent: str


_RECORDS = RecordKind(
    PersonClaim,
    "a claim that you made cannot be answered or given back",
    "No single open task fits it.",
)


class PersonClaims:
    def __init__(self, state: Path) -> None:
        self.directory = state / "held"

    def get(self, nonce: str) -> PersonClaim | None:
        return next(_RECORDS.intact([self.path(nonce)]), None)

    def all(self) -> list[PersonClaim]:
        return list(_RECORDS.intact(sorted(self.directory.glob("*.json"))))

    def damage(self) -> list[Damage]:
        return list(_RECORDS.damage(self.directory.glob("*.json")))

    def record(self, own_claim: PersonClaim) -> None:
        self.directory.mkdir(exist_ok=True)
        write_state(self.path(own_claim.nonce), vars(own_claim), durable=True)

    def forget(self, nonce: str) -> None:
        self.path(nonce).unlink(missing_ok=True)

    def path(self, nonce: str) -> Path:
        # A nonce may have been read from the bus, so it is no file name.
        return self.directory / f"{digest(nonce)}.json"
