"""List the open cases, show what an action would move, and record the decision."""

from collections.abc import Iterator

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import decisions_on, record_decision
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.dropbox import Drop
from a2a_tui.bus.record import Record, open_records
from a2a_tui.bus.rivals import rivals_of
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.operations.agents import agents_in
from a2a_tui.operations.escalations import (
    answers,
    claims,
    files,
    local,
    requests,
    rewritten,
    waiting,
)
from a2a_tui.operations.escalations.case import Case, Option, Ruling
from a2a_tui.operations.leases import stale_claims
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import NO_TASK, Decision
from a2a_tui.protocol.escalation import Escalation, Kind
from a2a_tui.protocol.layout import DECISIONS, RIVALS
from a2a_tui.protocol.names import is_safe_id
from a2a_tui.text import inert, one_line


def list_escalations(bus: Bus) -> list[Escalation]:
    pending = bus.pending()
    return [case.escalation() for case in _cases(bus, pending.draft, pending.invalid)]


def preview(bus: Bus, escalation_id: str, action: str) -> list[str]:
    """What the action would move, one line each."""
    pending = bus.pending()
    case = _pick(bus, pending.draft, pending.invalid, escalation_id)
    option = _option(case, action)
    before, after = pending.draft, pending.draft.fork()
    if case.kind is Kind.HISTORY_REWRITTEN:
        after = rewritten.stage_recovery(bus, option.name)
        before = Draft(after.tip)
    elif option.stage:
        rule(after, case, option, bus.me, "")
    return [one_line(line, 500) for line in (*_moves(before, after), option.local_effect) if line]


def resolve(bus: Bus, escalation_id: str, action: str, reason: str) -> None:
    """Raises StateChanged, and does nothing, if the case is no longer what was shown."""
    if not reason.strip():
        raise InputError("give a reason; it is kept with the decision")
    me, pending = bus.me, bus.pending()
    seen = _matching(bus, pending.draft, pending.invalid, escalation_id)
    if len(seen) == 1 and seen[0].kind is Kind.HISTORY_REWRITTEN:
        return _resolve_rewritten(bus, seen[0], _option(seen[0], action), reason)

    def decide(draft: Draft) -> Option:
        case = _pick(bus, draft, pending.invalid, escalation_id)
        rule(draft, case, option := _option(case, action), me, reason)
        return option

    option = _option(seen[0], action) if len(seen) == 1 else None
    if option is None or option.stage:
        option = transact(bus, decide)
    if option.locally:
        option.locally()
    return None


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
    record_decision(draft, decision, ruling.losers)
    subject = f"Decide {case.kind} on {one_line(case.task_id or 'the bus')}: {option.name}"
    is_first_answer = not was_finished and case.kind is not Kind.CONFLICT_EXISTS
    if is_first_answer and Record(draft, task_id).responses:
        subject = f"{draft.layout.processed_subject(task_id)}\n\n{subject}"
    draft.commit(f"{subject}\n\nReason: {one_line(reason, 2000)}")


def _cases(bus: Bus, draft: Draft, invalid: list[Drop]) -> Iterator[Case]:
    if case := rewritten.rewritten_history(bus):
        yield case
    yield from (local.failure(bus, trouble) for trouble in bus.troubles.all())
    contested = set()
    for task_id in filter(is_safe_id, draft.folders(RIVALS)):
        record = Record(draft, task_id)
        for rival in rivals_of(draft, task_id):
            if rival.note.kind == "request":
                contested.add(task_id)
                yield requests.rival_request(record, rival)
            elif rival.note.kind == "response":
                yield answers.rival_answer(bus, draft, record, rival)
            elif task_id == NO_TASK:
                yield files.rival_file(draft, rival)
    for task_id in bus.history.answered_twice(draft.tip):
        if (record := Record(draft, task_id)).responses:
            yield from answers.overwritten_answers(bus, draft, record)
    agents, stalled = agents_in(bus, draft), []
    for record in open_records(draft):
        conflicts = list(requests.request_conflicts(bus, draft, record))
        yield from conflicts
        if conflicts:
            contested.add(record.id)
        elif record.id not in contested:
            stalled.append(waiting.why_waiting(bus, draft, record, agents))
    yield from (claims.stale_claim(r) for r in stale_claims(bus, draft) if r.id not in contested)
    yield from filter(None, stalled)
    yield from (local.unsendable_drop(bus, drop) for drop in invalid)


def _matching(bus: Bus, draft: Draft, invalid: list[Drop], prefix: str) -> list[Case]:
    return [case for case in _cases(bus, draft, invalid) if prefix and case.id.startswith(prefix)]


def _pick(bus: Bus, draft: Draft, invalid: list[Drop], prefix: str) -> Case:
    found = _matching(bus, draft, invalid, prefix)
    if len({case.id for case in found}) > 1:
        raise InputError(f"'{one_line(prefix)}' could be any of {len(found)} escalations")
    if found:
        return found[0]
    for decision in (d for task in draft.folders(DECISIONS) for d in decisions_on(draft, task)):
        if prefix and (decision.escalation_id or "").startswith(prefix):
            said = f"{decision.decided_by} already decided this: {decision.action}"
            raise StateChanged(one_line(f"{said} ({decision.reason}). Nothing was done", 400))
    raise StateChanged(
        f"no escalation '{one_line(prefix)}' is open: the state has changed since it was listed, "
        "or the id is mistyped. Nothing was done"
    )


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
        draft = rewritten.stage_recovery(bus, option.name)
        rule(draft, case, option, bus.me, reason)
        rewritten.carry_on_from(bus, draft)


def _moves(before: Draft, after: Draft) -> Iterator[str]:
    changed = {path: new for path, new in after.changes.items() if before.blob(path) != new}
    left = {path: old for path in changed if (old := before.blob(path))}
    for path, new in changed.items():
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
