"""Derive the open cases from the bus, and find the one that a person means."""

import re
from collections.abc import Iterable, Iterator

from a2a_tui.agents.manifests import agents_in
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.conflicting_versions import rivals_of
from a2a_tui.bus.decisions import decisions_on, reason_of
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_record import Record, open_records
from a2a_tui.bus.working_tree.dropped_files import Drop
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.escalations.case import Case
from a2a_tui.escalations.kinds import (
    blocked_task,
    conflicting_file,
    duplicate_request,
    duplicate_response,
    force_push,
    overlap_or_changed_branch,
    secret_or_review,
    stale_claim,
    undelivered,
    waiting_for_person,
)
from a2a_tui.escalations.kinds.damaged_local_file import damaged_files
from a2a_tui.escalations.kinds.failed_dependency import failed_dependencies
from a2a_tui.escalations.kinds.impersonation import alarms
from a2a_tui.escalations.kinds.partner_decision import partner_decisions
from a2a_tui.escalations.kinds.permission import permission_requests
from a2a_tui.escalations.kinds.removed_answer import removed_answer
from a2a_tui.escalations.kinds.usage_limit import usage_limits
from a2a_tui.protocol.decision import NO_TASK, NOTICE
from a2a_tui.protocol.layout import DECISIONS, RIVALS
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.tasks.inbox import Inbox
from a2a_tui.tasks.leases import stale_claims
from a2a_tui.tasks.readiness import NeedsApproval, WaitsForTasks, displaced_answers
from a2a_tui.text import one_line

_ID_START = re.compile("[0-9a-f]{4,}")
"""A shorter start could come to mean another escalation between listing and deciding."""


def open_cases(
    bus: Bus,
    draft: Draft,
    invalid: list[Drop],
    *,
    but_approvals: bool = False,
    asking: Iterable[str] | None = None,
) -> Iterator[Case]:
    """With `asking`, only those tasks' questions count, which saves reading every task's row."""
    yield from permission_requests(bus)
    yield from damaged_files(bus)
    yield from overlap_or_changed_branch.changed_branches(bus, draft)
    if case := force_push.rewritten_history(bus):
        yield case
    yield from (undelivered.failure(bus, failure) for failure in bus.failures.all())
    held = (item for item in draft.quarantined if not item.held_with)
    yield from (secret_or_review.quarantined(bus, draft, item) for item in held)
    yield from partner_decisions(bus)
    yield from alarms(bus, draft)
    contested = set()
    for task_id in filter(is_safe_id, draft.folders(RIVALS)):
        record = Record(draft, task_id)
        for rival in rivals_of(draft, task_id):
            if rival.note.kind == "request":
                contested.add(task_id)
                yield duplicate_request.rival_request(draft, record, rival)
            elif rival.note.kind == "response":
                yield duplicate_response.rival_answer(bus, draft, record, rival)
            elif task_id == NO_TASK and not rival.key.startswith(NOTICE):
                yield conflicting_file.rival_file(draft, rival)
    for task_id in bus.history.answered_twice(draft.tip):
        if (record := Record(draft, task_id)).responses:
            yield from duplicate_response.overwritten_answers(bus, draft, record)
    for task_id in bus.history.lost_their_answer(draft.tip):
        record = Record(draft, task_id)
        is_bare = record.archive and not (record.responses or record.inbox or record.processing)
        if is_bare and (removed := displaced_answers(bus, draft, record)):
            yield removed_answer(bus, draft, record, removed)
    agents, inbox, stalled = agents_in(bus, draft), Inbox(bus, draft), []
    config, mine = bus.config(), {}
    persons = waiting_for_person.people_here(bus)
    for record in open_records(draft):
        if type(inbox.of(record.id)) is WaitsForTasks and not record.inbox:
            continue
        if but_approvals and isinstance(inbox.of(record.id), NeedsApproval):
            continue
        conflicts = list(duplicate_request.request_conflicts(bus, draft, record))
        yield from conflicts
        if conflicts:
            contested.add(record.id)
        elif record.id not in contested:
            found = inbox.of(record.id)
            stalled.append(blocked_task.case_for(bus, draft, record, found, agents))
            if case := waiting_for_person.for_person(bus, draft, record, found, persons):
                mine[record.id] = case
    listed = contested | mine.keys()
    stale = (record for record in stale_claims(bus, draft) if record.id not in listed)
    yield from (stale_claim.stale_claim(bus, draft, record) for record in stale)
    yield from filter(None, stalled)
    yield from failed_dependencies(bus, draft, inbox)
    yield from usage_limits(bus, draft, inbox)
    yield from (undelivered.unsendable_drop(bus, drop) for drop in invalid)
    yield from waiting_for_person.questions(bus, draft, config.name, asking)
    yield from mine.values()


def matching(bus: Bus, draft: Draft, invalid: list[Drop], prefix: str) -> list[Case]:
    cases = list(open_cases(bus, draft, invalid))
    is_well_formed = _ID_START.fullmatch(prefix)
    if is_well_formed and (found := [case for case in cases if case.id.startswith(prefix)]):
        return found
    shown = one_line(prefix)
    if meant := [case.id for case in cases if prefix and (case.task_id or "").startswith(prefix)]:
        raise InputError(f"'{shown}' names a task; give its escalation: {', '.join(meant[:5])}")
    if not is_well_formed:
        raise InputError(f"'{shown}' is no escalation's id; `a2a-tui escalations` lists them")
    return []


def pick(bus: Bus, draft: Draft, invalid: list[Drop], prefix: str) -> Case:
    found = matching(bus, draft, invalid, prefix)
    if len({case.id for case in found}) > 1:
        raise InputError(f"'{prefix}' could be any of {len(found)} escalations")
    if found:
        return found[0]
    for task in draft.folders(DECISIONS):
        for decision in reversed(decisions_on(draft, task)):
            if (decision.escalation_id or "").startswith(prefix):
                said = f"{decision.decided_by} already decided this: {decision.action}"
                why = f" ({one_line(reason_of(draft, decision), 200)})" if decision.reason else ""
                raise StateChanged(f"{one_line(said, 200)}{why}. Nothing was done")
    raise StateChanged(
        f"no escalation '{prefix}' is open: the state has changed since it was listed, "
        "or the id is mistyped. Nothing was done"
    )
