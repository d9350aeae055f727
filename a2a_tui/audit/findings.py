"""What an audit reports, and the signed decision that acknowledges it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import Any

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import record_decision, with_reason
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import InputError
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.safe_names import digest
from a2a_tui.text import counted, one_line
from a2a_tui.trust.participants import is_alone

_SHORTEST = 4


class Kind(StrEnum):
    """What a commit did wrong.

    An envelope is the folder of an answer's files. A record is a decision, or a version that waits
    for one. An id is reused if a compacted task comes back with other bytes, and a compaction is
    bad if it does more than remove whole finished tasks.
    """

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

    @property
    def words(self) -> str:
        return self.replace("_", " ").capitalize()


@dataclass(frozen=True)
class Acknowledgement:
    by: str
    reason: str
    commit: str
    trusted: bool
    """If not, it is only a claim, and the finding still fails the audit."""

    def __str__(self) -> str:
        if self.trusted:
            return f"Acknowledged by {self.by}" + (f": {self.reason}" if self.reason else "")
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


def chosen(report: Report, names: Sequence[str]) -> list[Finding]:
    """Return the findings that these names select.

    Each name starts a finding's id, or a commit's, which stands for all its findings.
    """
    found: dict[str, Finding] = {}
    for name in names:
        start = name.strip().lower()
        if len(start) < _SHORTEST:
            raise InputError(f"give at least {_SHORTEST} characters of a finding's id or commit")
        by_id = [f for f in report.findings if f.id.startswith(start)]
        by_commit = [f for f in report.findings if f.commit.startswith(start)]
        if (meanings := len(by_id) + len({f.commit for f in by_commit})) != 1:
            how_many = "several findings start" if meanings else "no finding starts"
            raise InputError(f"{how_many} with '{one_line(name, 60)}'; see `a2a-tui audit`")
        found |= {finding.id: finding for finding in by_id or by_commit}
    return list(found.values())


def acknowledge(bus: Bus, findings: Sequence[Finding], reason: str) -> str:
    """Publish a decision that acknowledges the findings, and return what happened in words."""
    if not (reason.strip() or is_alone(bus)):
        raise InputError("give a reason with --reason TEXT; it is kept with the decision")
    if local := next((finding for finding in findings if not finding.is_on_the_bus), None):
        raise InputError(f"only what is on the bus can be acknowledged. {local.detail}")
    if not (ids := [finding.id for finding in findings if finding.fails]):
        return "That is acknowledged already."
    fields = {"kind": "AUDIT", "action": "acknowledge", "decided_by": bus.me, "reason": reason}
    decision = Decision.model_validate(fields | {"timestamp": jsonfile.now(), "acknowledges": ids})
    count = f"{len(ids)} finding{'s' * (len(ids) != 1)}"

    def decide(draft: Draft) -> None:
        record_decision(draft, decision)
        draft.commit(with_reason(f"Acknowledge {count}", reason))

    transact(bus, decide)
    return f"Acknowledged {count}."
