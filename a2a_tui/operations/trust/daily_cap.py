"""How many tasks an agent has run for one sender in a day."""

import time

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import View, tip_of, unsent_tasks
from a2a_tui.bus.messages import load_if_valid
from a2a_tui.bus.record import Record
from a2a_tui.bus.trust.keyring import Keyring
from a2a_tui.bus.trust.provenance import Provenance
from a2a_tui.git.blob import FILE
from a2a_tui.local.config import CALLERS, AgentConfig
from a2a_tui.operations.lookup import locate
from a2a_tui.protocol.claim import Claim
from a2a_tui.protocol.conversation import CONTINUATION
from a2a_tui.protocol.layout import Place

_DAY = 86_400


def over_cap(
    bus: Bus,
    view: View,
    provenance: Provenance,
    name: str,
    agent: AgentConfig,
    record: Record,
) -> str | None:
    if not (cap := agent.daily_cap) or (sender := _sender(provenance, record)) is None:
        return None
    claimed = _claimed_today(bus, view, provenance.keyring, name) - {record.id}
    others = (locate(bus, view, task_id) for task_id in claimed)
    if sum(_sender(provenance, other) == sender for other in others if other) < cap:
        return None
    return f"{name} has had its {cap} task(s) in a day from {sender}."


def _sender(provenance: Provenance, record: Record) -> str | None:
    """Whose allowance a task uses. None for the owner's own, and for later steps."""
    request, signer = record.request, provenance.of_request(record)
    if not (request and signer.name):
        return "unsigned senders"
    if signer.fingerprint and not provenance.keyring.is_owners(signer.fingerprint):
        return signer.name
    is_own = request.first_sender in (signer.name, request.sender_id)
    is_own = is_own and request.origin_part("via") not in CALLERS
    return None if is_own or request.relation == CONTINUATION else request.first_sender


def _claimed_today(bus: Bus, view: View, keyring: Keyring, name: str) -> set[str]:
    """Counted from our own signed claims, so that a runner with no state keeps the cap."""
    found = set()
    tip, staged = tip_of(view), unsent_tasks(view)
    for task_id, event in bus.history.newest_first(tip, Place.CLAIM):
        if event.blob and keyring.is_owners(keyring.voucher(event.commit).fingerprint):
            if time.time() - bus.repository.commit(event.commit).time > _DAY:
                break
            claim = load_if_valid(Claim, bus.repository.blob(event.blob, FILE))
            found |= {task_id} if claim and claim.agent == name else set()
    claims = {task_id: Record(view, task_id).claim for task_id in staged}
    return found | {id for id, claim in claims.items() if claim and claim.agent == name}
