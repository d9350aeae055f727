"""Queued requests that no worker will take: invalid, short of context, unserved or held."""

from a2a_tui.agents.manifests import AgentInfo
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_record import Record
from a2a_tui.escalations.case import Case, Option, Ruling, fingerprint, request_side
from a2a_tui.escalations.kinds.approval import approval, untrusted_cancel
from a2a_tui.escalations.kinds.coding import overlapping
from a2a_tui.protocol.decision import RUN_ANYWAY
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.tasks.readiness import missing_context, why_no_agent


def no_agent_id(record: Record) -> str:
    """The id that this task's NO_AGENT escalation has, whether or not it is open."""
    return Case(Kind.NO_AGENT, record.id, fingerprint(record.request_file), "", ()).id


def why_waiting(bus: Bus, draft: Draft, record: Record, agents: list[AgentInfo]) -> Case | None:
    file = record.request_file
    assert file

    def case(kind: Kind, detail: str, *options: Option) -> Case:
        return Case(
            kind,
            record.id,
            fingerprint(file),
            detail,
            options,
            lambda: [request_side("the request", file)],
        )

    def rejection(why: str) -> Option:
        def stage(ruling: Ruling) -> None:
            ruling.end(record, ErrorCode.REJECTED, "rejected", why)

        return Option("reject", "Answer the sender with a rejection", stage)

    if problem := record.problem:
        set_aside = Option(
            "set-aside",
            "Take it out of the queue; its bytes stay in the decision",
            lambda ruling: ruling.set_aside(file, record.claim_file),
        )
        answerable = [rejection(problem)] if is_safe_id(record.id) and file.blob.is_regular else []
        return case(Kind.INVALID_REQUEST, problem, set_aside, *answerable)
    if record.processing:
        return untrusted_cancel(bus, draft, record)
    if problem := missing_context(bus, draft, record):
        anyway = Option(RUN_ANYWAY, "Let it run without a parent's output", _record_only)
        is_cyclic = record.request is not None and record.request.parent_id == record.id
        detail = problem if is_cyclic else f"{problem} This task runs once the parent is answered."
        return case(Kind.MISSING_CONTEXT, detail, rejection(problem), anyway)
    if problem := why_no_agent(draft, record, agents):
        assignments = [
            Option(
                f"assign:{agent.id}", f"Assign it to {agent.id}", _record_only, assignee=agent.id
            )
            for agent in agents
            if is_safe_id(agent.id)
        ]
        return case(Kind.NO_AGENT, problem, *assignments, rejection(problem))
    return approval(bus, draft, record) or overlapping(bus, draft, record)


def _record_only(_ruling: Ruling) -> None:
    """The decision's own record is what admission reads."""
