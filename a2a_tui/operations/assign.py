"""Give a queued task to an agent, by a decision that leaves the request unchanged."""

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import record_decision
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.operations.agents import agents_in
from a2a_tui.operations.escalations.waiting import no_agent_id
from a2a_tui.operations.lookup import find
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import Decision
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.task import State
from a2a_tui.text import one_line


def assign(bus: Bus, task_id: str, agent: str, reason: str = "") -> str:
    def decide(draft: Draft) -> str:
        record = find(bus, draft, task_id)
        known = [info.id for info in agents_in(bus, draft)]
        if agent not in known:
            there = ", ".join(known) or "none"
            raise InputError(one_line(f"no agent {agent} is on this bus; it has: {there}", 400))
        if (state := record.summary().state) is not State.SUBMITTED:
            raise StateChanged(one_line(f"{record.id} is {state}; only a queued task is assigned"))
        decision = Decision(
            task_id=record.id,
            kind=Kind.NO_AGENT,
            action="assign",
            decided_by=bus.me,
            reason=reason,
            timestamp=jsonfile.now(),
            escalation_id=no_agent_id(record),
            assignee=agent,
        )
        record_decision(draft, decision)
        draft.commit(one_line(f"Assign {record.id} to {agent}", 400))
        return record.id

    return transact(bus, decide)
