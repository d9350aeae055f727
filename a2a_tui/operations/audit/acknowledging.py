"""Say, in a signed decision, that findings have been seen and are in order."""

from collections.abc import Sequence

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import record_decision
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import InputError
from a2a_tui.operations.audit.findings import Finding, Report
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import Decision
from a2a_tui.text import one_line

_SHORTEST = 4


def chosen(report: Report, names: Sequence[str]) -> list[Finding]:
    """Each name starts a finding's id, or a commit's, which stands for all its findings."""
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
    """Returns what happened, in words."""
    if not reason.strip():
        raise InputError("give a reason; it is kept with the decision")
    if local := next((finding for finding in findings if not finding.is_on_the_bus), None):
        raise InputError(f"only what is on the bus can be acknowledged. {local.detail}")
    if not (ids := [finding.id for finding in findings if finding.fails]):
        return "That is acknowledged already."
    fields = {"kind": "AUDIT", "action": "acknowledge", "decided_by": bus.me, "reason": reason}
    decision = Decision.model_validate(fields | {"timestamp": jsonfile.now(), "acknowledges": ids})
    count = f"{len(ids)} finding{'s' * (len(ids) != 1)}"

    def decide(draft: Draft) -> None:
        record_decision(draft, decision)
        draft.commit(f"Acknowledge {count}\n\nReason: {one_line(reason, 2000)}")

    transact(bus, decide)
    return f"Acknowledged {count}."
