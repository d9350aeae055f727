"""List the open escalations, preview an action, and record a person's decision."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from a2a_tui.agents.manifests import agents_in
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.conflicting_versions import rivals_of
from a2a_tui.bus.decisions import common_readers, record_decision, with_reason
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import UnknownTask, find
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.bus.working_tree.dropped_files import Drop
from a2a_tui.errors import BusError, InputError, StateChanged
from a2a_tui.escalations.case import Case, Option, Ruling, fingerprint, message_in, rejection
from a2a_tui.escalations.kinds import force_push
from a2a_tui.escalations.kinds.approval import approval
from a2a_tui.escalations.kinds.blocked_task import case_for, no_agent_id
from a2a_tui.escalations.kinds.sealed_task import assignment
from a2a_tui.escalations.kinds.waiting_for_person import for_person, people_here
from a2a_tui.escalations.preview import Preview, preview_of
from a2a_tui.escalations.registry import matching, open_cases, pick
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import NO_TASK, Decision
from a2a_tui.protocol.escalation import UNRECORDED, Escalation, Kind
from a2a_tui.protocol.sealed import WouldDisclose, seal_on
from a2a_tui.protocol.task import State
from a2a_tui.tasks.act_on_many import ActionResult, stage_each
from a2a_tui.tasks.cancel import find_unfinished
from a2a_tui.tasks.inbox import Inbox, assess
from a2a_tui.tasks.readiness import NeedsApproval, Readiness
from a2a_tui.tasks.sync import sync
from a2a_tui.tasks.unblock import stage_unblocked
from a2a_tui.text import inert, listed, one_line
from a2a_tui.trust.participants import is_alone
from a2a_tui.trust.policy import APPROVE
from a2a_tui.trust.signature_status import with_signatures

_NO_REASON = "give a reason with --reason TEXT; it is kept with the decision"


def list_escalations(bus: Bus) -> list[Escalation]:
    pending = bus.pending()
    cases = open_cases(bus, pending.draft, pending.invalid)
    return [with_signatures(bus, pending.draft, case.escalation()) for case in cases]


def preview(bus: Bus, escalation_id: str, action: str) -> Preview:
    """Return what the action would do, and change nothing."""
    pending = bus.pending()
    case = pick(bus, pending.draft, pending.invalid, escalation_id)
    option = _option(case, action)
    before, after, decision = pending.draft, pending.draft.fork(), None
    if case.kind is Kind.HISTORY_REWRITTEN:
        after = force_push.stage_recovery(bus, option.name)
        before = Draft(after.tip)
    elif option.stage:
        decision = rule(after, case, option, bus.me, "")
    return preview_of(before, after, decision, option.local_effect)


def resolve(bus: Bus, escalation_id: str, action: str, reason: str) -> str:
    """Carry out an action on an escalation, record the decision, and return the action's label.

    Raises StateChanged, and does nothing, if the case is no longer what was shown.
    """
    me, pending = bus.me, bus.pending()
    seen = matching(bus, pending.draft, pending.invalid, escalation_id)
    lacks_reason = _lacks_reason(bus, reason)
    if lacks_reason and any(case.kind not in UNRECORDED for case in seen):
        raise InputError(_NO_REASON)
    bus.secret_check.check(reason, "the reason")
    if len(seen) == 1 and seen[0].kind is Kind.HISTORY_REWRITTEN:
        _resolve_rewritten(bus, seen[0], chosen := _option(seen[0], action), reason)
        return chosen.label

    def decide(draft: Draft) -> Option:
        case = pick(bus, draft, pending.invalid, escalation_id)
        if lacks_reason:
            raise InputError(_NO_REASON)
        rule(draft, case, option := _option(case, action), me, reason)
        stage_unblocked(bus, draft)
        return option

    option = _option(seen[0], action) if len(seen) == 1 else None
    if option is None or option.stage:
        option = transact(bus, decide)
        if any(case.rival for case in seen):
            _clear_dropped_files(bus)
    if option.locally:
        option.locally()
    return option.label


def resolve_many(
    bus: Bus, escalation_ids: Sequence[str], action: str, reason: str
) -> list[ActionResult]:
    """Carry out one action on many escalations in one push, and report on each.

    The ids are whole. An escalation that is no longer what was shown is left alone.
    """
    pending, ids = bus.pending(), list(dict.fromkeys(escalation_ids))
    seen = {case.id: case for case in open_cases(bus, pending.draft, pending.invalid)}
    if _lacks_reason(bus, reason) and any(
        seen[id].kind not in UNRECORDED for id in ids if id in seen
    ):
        raise InputError(_NO_REASON)
    bus.secret_check.check(reason, "the reason")
    results = {}
    for case in (seen[id] for id in ids if id in seen):
        # These make no commit, or a push of their own kind.
        is_local = any(option.name == action and not option.stage for option in case.options)
        if is_local or case.kind is Kind.HISTORY_REWRITTEN:
            try:
                results[case.id] = ActionResult(
                    case.id, True, resolve(bus, case.id, action, reason)
                )
            except (InputError, StateChanged) as error:
                results[case.id] = ActionResult(case.id, False, str(error))
    if rest := [id for id in ids if id not in results]:
        results |= {r.id: r for r in _decide_together(bus, pending.invalid, rest, action, reason)}
    return [results[id] for id in ids]


def _decide_together(
    bus: Bus, invalid: list[Drop], ids: Sequence[str], action: str, reason: str
) -> list[ActionResult]:
    lacks_reason = _lacks_reason(bus, reason)

    def decide(draft: Draft) -> tuple[list[ActionResult], list[tuple[Case, Option]]]:
        cases: dict[str, Case] = {}
        changed: set[str | None] = set()
        decided: list[tuple[Case, Option]] = []

        def look() -> None:
            cases.clear()
            changed.clear()
            cases.update((case.id, case) for case in open_cases(bus, draft, invalid))

        def stage(escalation_id: str) -> str:
            if (case := cases.get(escalation_id)) and case.task_id in changed:
                look()
            if (case := cases.get(escalation_id)) is None:
                raise StateChanged("it has changed since it was shown, or is decided already")
            if lacks_reason:
                raise InputError(_NO_REASON)
            rule(draft, case, option := _option(case, action), bus.me, reason)
            decided.append((case, option))
            changed.add(case.task_id)
            if case.kind is Kind.DEPENDENCY_FAILED and action == "cancel":
                look()  # The tasks that it ended may have waited for other failures too.
            return option.label

        look()
        results = stage_each(draft, ids, stage, f"Decide several escalations: {one_line(action)}")
        stage_unblocked(bus, draft)
        return results, decided

    results, decided = transact(bus, decide)
    if any(case.rival for case, _ in decided):
        _clear_dropped_files(bus)
    for _, option in decided:
        if option.locally:
            option.locally()
    return results


def _lacks_reason(bus: Bus, reason: str) -> bool:
    return not (reason.strip() or is_alone(bus))


def _clear_dropped_files(bus: Bus) -> None:
    """Clear away a file that was dropped here, and stayed on disk while it was undecided."""
    with suppress(BusError):
        transact(bus, carry_only, fetch=False)


def rule(draft: Draft, case: Case, option: Option, actor: str, reason: str) -> Decision:
    """Stage an action and its record as one commit."""
    ruling = Ruling(draft, actor, reason, readers=_readers_of_reason(draft, case))
    task_id = case.task_id or NO_TASK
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
    decision = decision.model_copy(update=ruling.fields)
    decision = record_decision(draft, decision, ruling.losers, readers=ruling.readers)
    subject = f"Decide {case.kind} on {one_line(case.task_id or 'the bus')}: {option.name}"
    is_first_answer = not was_finished and case.kind is not Kind.CONFLICT_EXISTS
    if is_first_answer and Record(draft, task_id).responses:
        subject = f"{draft.layout.processed_subject(task_id)}\n\n{subject}"
    draft.commit(with_reason(subject, decision.reason))
    return decision


def _readers_of_reason(draft: Draft, case: Case) -> set[str] | None:
    """Return who reads every sealed version that the case is about, or None if none is sealed."""
    if case.task_id is None:
        return None
    record = Record(draft, case.task_id)
    rivals = (rival.content for rival in rivals_of(draft, record.id))
    versions = filter(None, (record.inbox, record.processing, *rivals))
    seals = filter(None, (seal_on(message_in(file)) for file in versions))
    return common_readers([record, *case.related], seals)


def _option(case: Case, action: str) -> Option:
    for option in case.options:
        if option.name == action and option.refusal:
            raise InputError(inert(f"'{action}' cannot be done here: {option.refusal}"))
        if option.name == action:
            return option
    offered = ", ".join(option.name for option in case.options if not option.refusal)
    raise InputError(inert(f"'{action}' does not apply here; choose from {offered}"))


def _resolve_rewritten(bus: Bus, case: Case, option: Option, reason: str) -> None:
    fetched = bus.branch.fetch()
    with bus.clone.lock(patience=60):
        bus.branch.adopt(fetched)
        draft = force_push.stage_recovery(bus, option.name)
        rule(draft, case, option, bus.me, reason)
        force_push.carry_on_from(bus, draft)


def approve(bus: Bus, task_id: str, reason: str = "") -> str:
    """Approve a task that awaits approval, and return its id.

    It covers the bytes that this clone had when asked. If they change, nothing is done.
    """
    try:
        record = find(bus, draft := bus.pending().draft, task_id)
    except UnknownTask:
        sync(bus)
        record = find(bus, draft := bus.pending().draft, task_id)
    case = _approval_case(bus, draft, record, assess(bus, draft, record))
    resolve(bus, case.id, APPROVE, reason or "approved")
    return record.id


def approve_many(bus: Bus, task_ids: Sequence[str], reason: str = "") -> list[ActionResult]:
    """Approve those of these tasks that await approval in one push, and report on each.

    As with `approve`, each approval covers the bytes that this clone had when asked.
    """
    bus.secret_check.check(reason, "the reason")
    pending, ids = bus.pending(), list(dict.fromkeys(task_ids))
    draft, inbox = pending.draft, Inbox(bus, pending.draft)
    cases, results = {}, {}
    for task_id in ids:
        try:
            record = find(bus, draft, task_id)
            cases[task_id] = _approval_case(bus, draft, record, inbox.of(record.id))
        except (InputError, StateChanged) as error:
            results[task_id] = ActionResult(task_id, False, str(error))
    if shown := [case.id for case in cases.values()]:
        decided = _decide_together(bus, pending.invalid, shown, APPROVE, reason or "approved")
        by_case = {result.id: result for result in decided}
        for task_id, case in cases.items():
            result = by_case[case.id]
            said = "is approved" if result.is_done else f"is not approved: {result.message}"
            results[task_id] = ActionResult(task_id, result.is_done, f"{case.task_id} {said}")
    return [results[task_id] for task_id in ids]


def _approval_case(bus: Bus, draft: Draft, record: Record, found: Readiness | None) -> Case:
    if not isinstance(found, NeedsApproval):
        state = record.summary().state
        raise StateChanged(one_line(f"no agent here holds {record.id} for approval; it is {state}"))
    return approval(bus, draft, record, found)


def reject(bus: Bus, task_id: str, reason: str = "") -> str:
    """Finish a queued task as rejected, and return what happened in words.

    The decision settles the task's escalation. With none open, it counts as a refused approval.
    """
    bus.secret_check.check(reason, "the reason")
    return transact(bus, lambda draft: _rejecting(bus, draft, reason)(task_id))


def reject_many(bus: Bus, task_ids: Sequence[str], reason: str = "") -> list[ActionResult]:
    """Reject those of these tasks that are queued in one push, and report on each."""
    bus.secret_check.check(reason, "the reason")
    subject = "Reject several tasks"
    return transact(bus, lambda d: stage_each(d, task_ids, _rejecting(bus, d, reason), subject))


def _rejecting(bus: Bus, draft: Draft, reason: str) -> Callable[[str], str]:
    """Return a function that stages one task's rejection on this draft."""
    inbox, people = Inbox(bus, draft), people_here(bus)

    def stage(task_id: str) -> str:
        record = find_unfinished(bus, draft, task_id)
        if record.processing:
            raise StateChanged(f"{record.id} is already running; cancel it instead")
        found = inbox.of(record.id)
        case = (
            case_for(bus, draft, record, found, agents=[])
            or for_person(bus, draft, record, found, people)
            or Case(Kind.APPROVAL, record.id, fingerprint(record.inbox), "", ())
        )
        rule(draft, case, rejection(record), bus.me, reason)
        return f"{record.id} is rejected"

    return stage


def assign(
    bus: Bus, task_id: str, agent: str, reason: str = "", *, readers: Sequence[str] = ()
) -> str:
    """Give a queued task to an agent, and return the id under which it goes on.

    `readers` are those to whom a person gives permission to pass a sealed task on.
    """

    def decide(draft: Draft) -> str:
        record = find(bus, draft, task_id)
        _check_agent(bus, draft, agent)
        task_id_now = _stage_assignment(bus, draft, record, agent, reason, readers)
        if task_id_now != record.id:
            stage_unblocked(bus, draft)
        return task_id_now

    return transact(bus, decide)


def assign_many(
    bus: Bus, task_ids: Sequence[str], agent: str, reason: str = ""
) -> list[ActionResult]:
    """Give those of these tasks that are queued to an agent in one push, and report on each."""

    def decide(draft: Draft) -> list[ActionResult]:
        def stage(task_id: str) -> str:
            assigned = _stage_assignment(bus, draft, find(bus, draft, task_id), agent, reason, ())
            return f"{assigned} is assigned to {agent}"

        _check_agent(bus, draft, agent)
        return stage_each(draft, task_ids, stage, one_line(f"Assign several tasks to {agent}"))

    return transact(bus, decide)


def _check_agent(bus: Bus, draft: Draft, agent: str) -> None:
    known = [info.id for info in agents_in(bus, draft)]
    if agent not in known:
        there = ", ".join(known) or "none"
        raise InputError(one_line(f"no agent {agent} is on this bus; it has: {there}", 400))


def _stage_assignment(
    bus: Bus, draft: Draft, record: Record, agent: str, reason: str, readers: Sequence[str]
) -> str:
    if (state := record.summary().state) is not State.SUBMITTED:
        raise StateChanged(one_line(f"{record.id} is {state}; only a queued task is assigned"))
    option, names = assignment(bus, draft, record, agent)
    if missing := [name for name in names if name not in readers]:
        raise WouldDisclose([record.id], missing)
    if spare := [name for name in readers if name not in (*names, *record.readers)]:
        raise InputError(
            one_line(f"{agent} needs no permission for {listed(spare)} to take {record.id}")
        )
    if option.assignee is None:
        case = Case(Kind.NO_AGENT, record.id, fingerprint(record.request_file), "", ())
        return rule(draft, case, option, bus.me, reason).sent_as or record.id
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
