"""Follow a task through its replies, continuations and steers, and carry it on."""

from collections.abc import Container, Iterator
from dataclasses import replace

from a2a_tui.bus import follow_up_requests
from a2a_tui.bus.draft import Draft, View, tip_of, unsent_tasks
from a2a_tui.bus.follow_up_requests import is_stray_step
from a2a_tui.bus.indexes.packed_rows import has_parent, unpack
from a2a_tui.bus.inherit_seal import may_be_given
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.task_lookup import ancestors, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import InputError
from a2a_tui.protocol import limits
from a2a_tui.protocol.conversation import (
    CONTINUATION,
    DELEGATION,
    ITERATION,
    NEXT_RELATION,
    REPLY,
    is_steer,
    listed_ids,
    steer_ids,
    step_ids,
)
from a2a_tui.protocol.layout import Place
from a2a_tui.protocol.task import State, Task
from a2a_tui.trust.provenance import Provenance


def next_step(bus: BusReader, view: View, record: Record) -> Record | None:
    """Return a task's steer, the reply to its question, or the continuation of its delegation."""
    if steer := steer_of(bus, view, record):
        return steer
    relation = NEXT_RELATION.get(record.response.state) if record.response else None
    if relation is None:
        return None
    usual, spare = step_ids(record.id, relation)
    for step_id in (spare, usual) if record.is_sealed else (usual,):
        own = locate(bus, view, step_id)
        if own and _follows(own, record.id, relation) and not is_stray_step(record, own):
            return own
    if relation == CONTINUATION and follow_up_requests.is_awaited(view, record.id):
        return None
    children = _children_by_plain_git(bus, view, record.id, relation)
    return next((child for child in children if may_be_given(child, record)), None)


def steer_of(bus: BusReader, view: View, record: Record) -> Record | None:
    """Return the steer that carries a task on: one signed by its sender, or by who runs its agent.

    Anyone else's is an iteration of their own, whose answer does not stand for the task's.
    """
    # History is slower to ask, and a task that was not stopped has a steer only after a race.
    may_be_compacted = record.state is State.CANCELED or record.files is not view
    for steer_id in steer_ids(record.id):
        steer = locate(bus, view, steer_id) if may_be_compacted else Record(view, steer_id)
        if not (steer and steer.exists):
            return None
        if _follows(steer, record.id, ITERATION) and _may_steer(bus, view, record, steer):
            return steer
    return None


def _may_steer(bus: BusReader, view: View, record: Record, steer: Record) -> bool:
    provenance = Provenance(bus, view)
    if (signer := provenance.of_request(steer).name) is None:
        return False
    if signer in (provenance.of_request(r).name for r in (record, lead_up(bus, view, record)[-1])):
        return True
    agent = record.request.recipient_id if record.request else None
    if not agent and record.claim:
        agent = record.claim.agent
    elif not agent and record.response:
        # Whoever ends a queued task signs its response, without being its agent.
        has_run = any(e.place is Place.CLAIM for e in bus.history.events(tip_of(view), record.id))
        agent = record.response.processed_by if has_run else None
    return agent is not None and signer in provenance.servers.of(view.layout.manifest(agent))


def successive_steps(bus: BusReader, view: View, record: Record) -> list[Record]:
    """Return the task, and then each steer, reply or continuation that carries it on."""
    found = {record.id: record}
    while (step := next_step(bus, view, record)) and step.id not in found:
        found[step.id] = record = step
    return list(found.values())


def last_step(bus: BusReader, view: View, record: Record) -> Record:
    return successive_steps(bus, view, record)[-1]


def subtasks(bus: BusReader, view: View, record: Record) -> list[Record]:
    """Return a delegation's subtasks. Only true children count, whatever the response lists."""
    response = record.body.response
    if response is None or response.state is not State.DELEGATED:
        return []
    ids = listed_ids(response.result.get("tasks"))[: limits.SUBTASKS]
    found = (locate(bus, view, task_id) for task_id in ids)
    return [child for child in found if child and _follows(child, record.id, DELEGATION)]


def all_steps(bus: BusReader, view: View, first: Record) -> list[Record]:
    """Return a task with its subtasks, replies and continuations, and theirs."""
    found, waiting = {}, [first]
    while waiting:
        if (record := waiting.pop()).id not in found:
            found[record.id] = record
            following = next_step(bus, view, record)
            waiting += [*([following] if following else []), *subtasks(bus, view, record)]
    return list(found.values())


def open_questions(bus: BusReader, view: View, first: Record) -> list[Record]:
    asking = (r for r in all_steps(bus, view, first) if r.summary().state is State.INPUT_REQUIRED)
    return [record for record in asking if next_step(bus, view, record) is None]


def with_reply(question: Task, reply: Task) -> Task:
    """Return the row of a step that asked a question, marked as closed by its reply."""
    is_canceled = reply.state is State.CANCELED
    return replace(question, question_outcome=State.CANCELED.value if is_canceled else "answered")


def lead_up(bus: BusReader, view: View, record: Record) -> list[Record]:
    """Return the record and its ancestors, back to the request that began its conversation."""
    chain = []
    for step in (record, *ancestors(bus, view, record)):
        chain.append(step)
        if not step.request or not (
            step.request.relation in (DELEGATION, CONTINUATION, REPLY)
            or is_steer(step.id, step.request.parent_id)
        ):
            break
    return chain


def stage_continuations(bus: BusReader, draft: Draft, agents: Container[str]) -> None:
    """Bring finished subtasks back to those of our agents that delegated them."""
    for task_id in follow_up_requests.awaited(draft):
        # Release 0.1.0 does not know that a sealed task waits, and may have compacted it.
        record = locate(bus, draft, task_id) or Record(draft, task_id)
        agent = record.response.processed_by if record.response else None
        if not agent or agent not in agents or record.body.why_closed:
            continue
        outcomes = {c.id: last_step(bus, draft, c) for c in subtasks(bus, draft, record)}
        is_ready = all(last.summary().state.is_final for last in outcomes.values())
        if is_ready and _is_ours_to_continue(bus, draft, record, agent):
            follow_up_requests.stop_awaiting(draft, task_id)
            try:
                follow_up_requests.enqueue(
                    draft, follow_up_requests.continuation(record, agent, outcomes)
                )
            except InputError as error:
                follow_up_requests.end_as_canceled(
                    draft, record, agent, f"it cannot be continued: {error}"
                )
            draft.commit(f"Continue {task_id}")


def _is_ours_to_continue(bus: BusReader, draft: Draft, record: Record, agent: str) -> bool:
    """Whether this clone should continue the delegation.

    A partner may run an agent of the same name, as with the standard roles.
    """
    provenance = Provenance(bus, draft)
    servers = provenance.servers.of(draft.layout.manifest(agent))
    return provenance.of_answer(record).name in (None, bus.me) or bus.me in servers


def _follows(child: Record, parent_id: str, relation: str) -> bool:
    request = child.request
    return request is not None and (request.parent_id, request.relation) == (parent_id, relation)


def _children_by_plain_git(
    bus: BusReader, view: View, parent_id: str, relation: str
) -> Iterator[Record]:
    """Yield the following steps whose ids a plain-git participant chose."""
    tip, unsent = tip_of(view), unsent_tasks(view)
    wanted = parent_id.encode()
    lines = sorted(x for x in bus.catalog.tasks(tip).lines if has_parent(x) and wanted in x)
    for task_id in (*(unpack(line).id for line in lines), *sorted(unsent)):
        if (child := locate(bus, view, task_id)) and _follows(child, parent_id, relation):
            yield child
