"""List the open escalations, preview an action, and record a person's decision."""

from collections.abc import Iterator
from contextlib import suppress

from a2a_tui.agents.manifests import agents_in
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import record_decision
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import UnknownTask, find
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.errors import BusError, InputError, StateChanged
from a2a_tui.escalations.case import Case, Option, Ruling, fingerprint, rejection
from a2a_tui.escalations.kinds import force_push
from a2a_tui.escalations.kinds.approval import approval
from a2a_tui.escalations.kinds.blocked_task import case_for, no_agent_id
from a2a_tui.escalations.kinds.waiting_for_person import for_person, people_here
from a2a_tui.escalations.registry import matching, open_cases, pick
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import NO_TASK, Decision
from a2a_tui.protocol.escalation import UNRECORDED, Escalation, Kind
from a2a_tui.protocol.layout import DECISIONS
from a2a_tui.protocol.task import State
from a2a_tui.tasks.cancel import find_unfinished
from a2a_tui.tasks.readiness import NeedsApproval, assess
from a2a_tui.tasks.sync import sync
from a2a_tui.tasks.unblock import stage_unblocked
from a2a_tui.text import inert, one_line
from a2a_tui.trust.policy import APPROVE
from a2a_tui.trust.signature_status import with_signatures

_NO_REASON = "give a reason with --reason TEXT; it is kept with the decision"


def list_escalations(bus: Bus) -> list[Escalation]:
    pending = bus.pending()
    cases = open_cases(bus, pending.draft, pending.invalid)
    return [with_signatures(bus, pending.draft, case.escalation()) for case in cases]


def preview(bus: Bus, escalation_id: str, action: str) -> list[str]:
    """Return what the action would move, one line each."""
    pending = bus.pending()
    case = pick(bus, pending.draft, pending.invalid, escalation_id)
    option = _option(case, action)
    before, after = pending.draft, pending.draft.fork()
    if case.kind is Kind.HISTORY_REWRITTEN:
        after = force_push.stage_recovery(bus, option.name)
        before = Draft(after.tip)
    elif option.stage:
        rule(after, case, option, bus.me, "")
    return [one_line(line, 500) for line in (*_moves(before, after), option.local_effect) if line]


def resolve(bus: Bus, escalation_id: str, action: str, reason: str) -> str:
    """Carry out an action on an escalation, record the decision, and return the action's label.

    Raises StateChanged, and does nothing, if the case is no longer what was shown.
    """
    me, pending = bus.me, bus.pending()
    seen = matching(bus, pending.draft, pending.invalid, escalation_id)
    if not reason.strip() and any(case.kind not in UNRECORDED for case in seen):
        raise InputError(_NO_REASON)
    bus.secret_check.check(reason, "the reason")
    if len(seen) == 1 and seen[0].kind is Kind.HISTORY_REWRITTEN:
        _resolve_rewritten(bus, seen[0], chosen := _option(seen[0], action), reason)
        return chosen.label

    def decide(draft: Draft) -> Option:
        case = pick(bus, draft, pending.invalid, escalation_id)
        if not reason.strip():
            raise InputError(_NO_REASON)
        rule(draft, case, option := _option(case, action), me, reason)
        stage_unblocked(bus, draft)
        return option

    option = _option(seen[0], action) if len(seen) == 1 else None
    if option is None or option.stage:
        option = transact(bus, decide)
        if any(case.rival for case in seen):
            # A file that was dropped here stayed on disk while it was undecided. Clear it away.
            with suppress(BusError):
                transact(bus, carry_only, fetch=False)
    if option.locally:
        option.locally()
    return option.label


def rule(draft: Draft, case: Case, option: Option, actor: str, reason: str) -> None:
    """Stage an action and its record as one commit."""
    ruling, task_id = Ruling(draft, actor, reason), case.task_id or NO_TASK
    was_finished = bool(Record(draft, task_id).responses)
    if option.stage:
        option.stage(ruling)
    decision = Decision(
        task_id=case.task_id,
        kind=case.kind,
        action=option.name.partition(":")[0],
        decided_by=actor,
        reason=reason,
        timestamp=jsonfile.now(),
        escalation_id=case.id,
        assignee=option.assignee,
        rival=case.rival,
    )
    record_decision(draft, decision.model_copy(update=ruling.fields), ruling.losers)
    subject = f"Decide {case.kind} on {one_line(case.task_id or 'the bus')}: {option.name}"
    is_first_answer = not was_finished and case.kind is not Kind.CONFLICT_EXISTS
    if is_first_answer and Record(draft, task_id).responses:
        subject = f"{draft.layout.processed_subject(task_id)}\n\n{subject}"
    draft.commit(f"{subject}\n\nReason: {one_line(reason, 2000)}")


def _option(case: Case, action: str) -> Option:
    for option in case.options:
        if option.name == action:
            return option
    offered = ", ".join(option.name for option in case.options)
    raise InputError(inert(f"'{action}' does not apply to this {case.kind}; choose from {offered}"))


def _resolve_rewritten(bus: Bus, case: Case, option: Option, reason: str) -> None:
    fetched = bus.branch.fetch()
    with bus.clone.lock(patience=60):
        bus.branch.adopt(fetched)
        draft = force_push.stage_recovery(bus, option.name)
        rule(draft, case, option, bus.me, reason)
        force_push.carry_on_from(bus, draft)


def _moves(before: Draft, after: Draft) -> Iterator[str]:
    changed = {path: new for path, new in after.changes.items() if before.blob(path) != new}
    left = {path: old for path in changed if (old := before.blob(path))}
    # What is set aside comes first, as it makes room for the rest.
    for path, new in sorted(changed.items(), key=lambda change: "/lost/" not in change[0]):
        if new is None:
            continue
        source = next((origin for origin, old in left.items() if old == new), None)
        if source:
            del left[source]
        is_kept = path.startswith(f"{DECISIONS}/")
        if is_kept and path.endswith("/decision.json"):
            yield f"record the decision in {path}"
        elif source:
            yield f"move {source} → {path}"
        else:
            yield f"{'keep' if is_kept else 'write'} {path}"
    yield from (f"remove {path}" for path in left if changed[path] is None)


def approve(bus: Bus, task_id: str, reason: str = "") -> str:
    """Approve a task that awaits approval, and return its id.

    It covers the bytes that this clone had when asked. If they change, nothing is done.
    """
    try:
        record = find(bus, draft := bus.pending().draft, task_id)
    except UnknownTask:
        sync(bus)
        record = find(bus, draft := bus.pending().draft, task_id)
    if not isinstance(found := assess(bus, draft, record), NeedsApproval):
        state = record.summary().state
        raise StateChanged(one_line(f"no agent here holds {record.id} for approval; it is {state}"))
    resolve(bus, approval(bus, draft, record, found).id, APPROVE, reason or "approved")
    return record.id


def reject(bus: Bus, task_id: str, reason: str = "") -> str:
    """Finish a queued task as rejected, and return what happened in words.

    The decision settles the task's escalation. With none open, it counts as a refused approval.
    """
    bus.secret_check.check(reason, "the reason")

    def decide(draft: Draft) -> str:
        record = find_unfinished(bus, draft, task_id)
        if record.processing:
            raise StateChanged(f"{record.id} is already running; cancel it instead")
        found = assess(bus, draft, record)
        case = (
            case_for(bus, draft, record, found, agents=[])
            or for_person(bus, draft, record, found, people_here(bus))
            or Case(Kind.APPROVAL, record.id, fingerprint(record.inbox), "", ())
        )
        rule(draft, case, rejection(record), bus.me, reason)
        return f"{record.id} is rejected"

    return transact(bus, decide)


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
