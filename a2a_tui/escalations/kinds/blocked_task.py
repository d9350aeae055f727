"""Queued requests that no worker will take: invalid, short of context, unserved or unapproved."""

from a2a_tui.agents.manifests import AgentInfo
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import Case, Option, Ruling, fingerprint, rejection, request_side
from a2a_tui.escalations.kinds.approval import approval, untrusted_cancel
from a2a_tui.escalations.kinds.overlap_or_changed_branch import overlapping
from a2a_tui.escalations.kinds.sealed_task import assignments, cannot_open, needs_permission
from a2a_tui.protocol.decision import RUN_ANYWAY
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.tasks import readiness as why
from a2a_tui.tasks.wait_messages import words_for


def no_agent_id(record: Record) -> str:
    """Return the id that this task's NO_AGENT escalation has, whether or not it is open."""
    return Case(Kind.NO_AGENT, record.id, fingerprint(record.request_file), "", ()).id


def case_for(
    bus: Bus, draft: Draft, record: Record, found: why.Readiness | None, agents: list[AgentInfo]
) -> Case | None:
    """Return the escalation of an open task, if its readiness is one that a person can change."""
    file = record.request_file
    assert file

    def case(kind: Kind, detail: str, *options: Option) -> Case:
        return Case(
            kind,
            record.id,
            fingerprint(file),
            detail,
            options,
            lambda: [request_side(record.files, "the request", file)],
        )

    if problem := record.problem:
        set_aside = Option(
            "set-aside",
            "Take it out of the queue; the history keeps a copy",
            lambda ruling: ruling.set_aside(file, record.claim_file),
        )
        answerable = (
            [rejection(record, problem)] if is_safe_id(record.id) and file.blob.is_regular else []
        )
        return case(Kind.INVALID_REQUEST, problem, set_aside, *answerable)
    if record.processing:
        return untrusted_cancel(bus, draft, record)
    problem = words_for(found).sentence if isinstance(found, why.Blocked) else ""
    anyway = Option(RUN_ANYWAY, "Let it run without the earlier answer", _record_only)
    names = [agent.id for agent in agents if is_safe_id(agent.id)]
    match found:
        case why.Invalid() | why.NotSealed():
            return case(Kind.INVALID_REQUEST, problem, rejection(record, problem))
        case why.ParentUnanswered():
            detail = f"{problem} This task runs once the parent is answered."
            return case(Kind.MISSING_CONTEXT, detail, rejection(record, problem), anyway)
        case why.OwnParent() | why.ParentCalledOff() | why.ParentAnsweredByRemoved():
            return case(Kind.MISSING_CONTEXT, problem, rejection(record, problem), anyway)
        case why.NoAgent():
            options = assignments(bus, draft, record, names)
            return case(Kind.NO_AGENT, problem, *options, rejection(record, problem))
        case why.NeedsApproval():
            return approval(bus, draft, record, found)
        case why.NeedsPermission():
            return needs_permission(bus, draft, record, found)
        case why.CannotOpen():
            return cannot_open(bus, draft, record, found, names)
        case why.Overlaps():
            return overlapping(draft, record, problem)
    return None


def _record_only(_ruling: Ruling) -> None:
    """Change nothing, as the decision's own record is what readiness reads."""
