"""Redirect an unfinished task: stop it, and queue the iteration that goes on from its edits.

A task that is still queued ends unrun. One that finishes before its worker sees the steer keeps its
answer, which the steer then revises. Offline, the steer is queued and the task runs on until it is
delivered; if another clone has steered it meanwhile, the late steer becomes an escalation.
"""

from collections.abc import Mapping

from a2a_tui.bus import follow_up_requests
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import assignee
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.inherit_seal import sealed_as_due
from a2a_tui.bus.new_request import Outgoing
from a2a_tui.bus.task_lookup import find, locate
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import InputError, RemoteUnreachable, StateChanged
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.conversation import ITERATION, steer_ids
from a2a_tui.protocol.message_text import without_text
from a2a_tui.protocol.sealed import passes_on
from a2a_tui.protocol.task import State
from a2a_tui.tasks import submit
from a2a_tui.tasks.attachments import Attachments, read_attachments
from a2a_tui.tasks.cancel import stage_cancel_of_conversation
from a2a_tui.tasks.conversation import last_step, steer_of
from a2a_tui.tasks.post import Sent, post
from a2a_tui.tasks.submit import Caller
from a2a_tui.tasks.unblock import stage_unblocked
from a2a_tui.text import short_id

_OF_ONE_STEP = ("attachments", "results", "scope")
"""Parameters that a steer does not repeat. With a scope it would queue behind those it held up."""


def steer(
    bus: Bus, task_id: str, text: str, attachments: Attachments = (), caller: Caller | None = None
) -> Sent:
    """Redirect a task's latest step, and return the task under which it goes on."""
    if not text.strip():
        raise InputError("say what the agent should do instead")
    sender, files = caller or Caller(bus.me), read_attachments(attachments)
    outgoing: Outgoing | None = None

    def decide(draft: Draft) -> bool:
        """Stage the steer. False if it must go another way."""
        nonlocal outgoing
        step = last_step(bus, draft, find(bus, draft, task_id))
        outgoing = _composed(bus, draft, step, sender, text, files)
        if outgoing is None or bus.secret_check.parcel(*outgoing.readable):
            return False  # The spool holds a suspected secret for a person.
        if step.state is State.DELEGATED:
            stage_cancel_of_conversation(bus, draft, step, sender.name)
        follow_up_requests.stop_for_steer(draft, outgoing.id, Blob.of(outgoing.request))
        follow_up_requests.enqueue(draft, outgoing)
        draft.commit(f"Steer {step.id}")
        stage_unblocked(bus, draft)
        return True

    is_sent = False
    try:
        # Deciding on the remote's tip puts two steers from two clones one behind the other.
        is_sent = transact(bus, decide, patience=30)
    except RemoteUnreachable:
        draft = bus.pending().draft
        step = last_step(bus, draft, find(bus, draft, task_id))
        if step.state is State.DELEGATED:
            raise
        # If the push did land, the same bytes are not delivered twice.
        outgoing = outgoing or _composed(bus, draft, step, sender, text, files)
    if outgoing is None:
        return _sent_too_late(bus, task_id, text, files, sender)
    if not is_sent:
        return post(bus, [outgoing])[0].told("The task is not stopped until this is sent.")
    return Sent(outgoing.id, True, _caution(bus, outgoing))


def _composed(
    bus: Bus, draft: Draft, step: Record, sender: Caller, text: str, files: Mapping[str, Blob]
) -> Outgoing | None:
    """Return the request that steers this step, or None if the step is not under way."""
    if (step.responses or step.archive) and step.state is not State.DELEGATED:
        return None
    if (request := step.body.request) is None:
        raise InputError(f"{step.id} is invalid, so no agent works on it")
    free = next((id for id in steer_ids(step.id) if not locate(bus, draft, id)), None)
    if free is None:
        raise StateChanged(f"others have steered {step.id} too often; cancel it and iterate on it")
    holder = step.claim.agent if step.claim else step.response and step.response.processed_by
    params = {k: v for k, v in without_text(request.params).items() if k not in _OF_ONE_STEP}
    fields = {
        "method": request.method,
        "params": params | {"raw_prompt": text, "comment": text},
        "parent_id": step.id,
        "relation": ITERATION,
        "recipient_id": holder or assignee(draft, step.id) or request.recipient_id,
        "priority": None if request.priority == "normal" else request.priority,
        "after": request.after if step.waiting else None,
    }
    # The permission that we gave for what it waits for holds for the task in its place.
    has_permission = passes_on(step.stored_request) and step.seal and step.seal.by == bus.me
    readers = step.body.proven_readers() if has_permission else ()
    return sealed_as_due(draft, [sender.request(fields, files, free)], readers=readers)[0]


def _sent_too_late(
    bus: Bus, task_id: str, text: str, files: Mapping[str, Blob], sender: Caller
) -> Sent:
    draft = bus.pending().draft
    step = last_step(bus, draft, find(bus, draft, task_id))
    if step.state is State.INPUT_REQUIRED:
        sent = submit.reply(bus, step.id, text, files, sender)
        return sent.told("It had stopped to ask a question, so this is sent as the reply.")
    sent = submit.iterate(bus, step.id, text, files, sender)
    return sent.told(f"It had already ended ({step.state}), so this is sent as an iteration.")


def _caution(bus: Bus, outgoing: Outgoing) -> str | None:
    """Return what the sender should know of a steer that the remote has."""
    assert outgoing.parsed and outgoing.parsed.parent_id
    tip = bus.tip()
    step = Record(tip, outgoing.parsed.parent_id)
    if not ((counted := steer_of(bus, tip, step)) and counted.id == outgoing.id):
        return (
            f"You neither sent {short_id(step.id)} nor run its agent, so this is a task of your "
            "own. What waits for that one will not take this answer."
        )
    if step.processing and not (step.claim and step.claim.lease_seconds):
        return (
            f"{short_id(step.id)} is held by hand, so this starts once that is answered or a "
            "person has decided: see `a2a-tui escalations`."
        )
    return None
