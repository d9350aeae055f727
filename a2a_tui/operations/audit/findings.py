"""What an audit reports."""

from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import Any

from a2a_tui.protocol.names import digest
from a2a_tui.text import counted


class Kind(StrEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name

    RESPONSE_EDITED = auto()
    RESPONSE_DELETED = auto()
    ENVELOPE_EDITED = auto()
    ENVELOPE_DELETED = auto()
    REQUEST_EDITED = auto()
    REQUEST_DELETED = auto()
    ATTACHMENT_EDITED = auto()
    ATTACHMENT_DELETED = auto()
    RECORD_EDITED = auto()
    RECORD_DELETED = auto()
    TWO_ANSWERS = auto()
    ENVELOPE_MISMATCH = auto()
    ID_REUSED = auto()
    BAD_COMPACTION = auto()
    BAD_SIGNATURE = auto()
    MISMATCHED_SIGNATURE = auto()
    HISTORY_REWRITTEN = auto()
    CHECKPOINT_FAILED = auto()


@dataclass(frozen=True)
class Acknowledgement:
    by: str
    reason: str
    commit: str
    trusted: bool
    """If not, it is only a claim, and the finding still fails the audit."""

    def __str__(self) -> str:
        if self.trusted:
            return f"Acknowledged by {self.by}: {self.reason}"
        return f"{self.by}, who is not trusted here, claims that it is in order: {self.reason}"


@dataclass(frozen=True)
class Finding:
    kind: Kind
    commit: str
    path: str
    detail: str
    acknowledgement: Acknowledgement | None = None
    was: str = ""
    """The blob that stood there before, if one did."""
    is_on_the_bus: bool = True
    """False for what only this clone sees, which no decision can acknowledge."""

    @property
    def id(self) -> str:
        """The same in every clone."""
        return digest(self.kind, self.commit, self.path)

    @property
    def fails(self) -> bool:
        return not (self.acknowledgement and self.acknowledgement.trusted)

    def as_json(self) -> dict[str, Any]:
        found = {"kind": self.kind, "commit": self.commit, "path": self.path, "detail": self.detail}
        said = asdict(self.acknowledgement) if self.acknowledgement else None
        return found | {"id": self.id, "acknowledged": not self.fails, "acknowledgement": said}


@dataclass(frozen=True)
class Report:
    head: str | None
    commits: int
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        return not any(finding.fails for finding in self.findings)

    @property
    def summary(self) -> str:
        failing = sum(finding.fails for finding in self.findings)
        words = counted(failing, "open finding") if failing else "no open findings"
        if acknowledged := len(self.findings) - failing:
            words += f", {acknowledged:,} acknowledged"
        return f"{self.commits:,} commits up to {(self.head or 'none')[:8]}: {words}"
