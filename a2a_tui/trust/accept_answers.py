"""Let an agent's owner stand behind what another participant did under the agent's name.

Sharing the agent covers all that the other signed as it before; accepting covers only the named
tasks. Release 0.1.0 honours neither.
"""

from collections.abc import Sequence

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.compactions import bring_back
from a2a_tui.bus.decisions import record_decision, with_reason
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_lookup import find
from a2a_tui.bus.task_record import load_if_valid
from a2a_tui.bus.transaction import transact
from a2a_tui.errors import InputError
from a2a_tui.git.blob import FILE, Blob
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.claim import Claim
from a2a_tui.protocol.decision import ACCEPT_ANSWER, Decision
from a2a_tui.protocol.request import Request
from a2a_tui.protocol.response import Response
from a2a_tui.text import listed, one_line
from a2a_tui.trust.provenance import Provenance


def accept_answers(
    bus: Bus, agent: str, task_ids: Sequence[str], reason: str = ""
) -> dict[str, list[str]]:
    """Accept what others signed as `agent` in these tasks, and return their names by task.

    It covers the commits that this clone had when asked, and gives no right to later ones.
    """
    bus.secret_check.check(reason, "the reason")
    seen = Draft(bus.tip())
    provenance = Provenance(bus, seen)
    owners = provenance.servers.of(seen.layout.manifest(agent))
    if bus.me not in owners:
        whose = f"belongs to {listed(sorted(owners))}" if owners else "is nobody's agent"
        raise InputError(one_line(f"{agent} {whose}; only its owner can accept answers as it"))
    ids = dict.fromkeys(find(bus, seen, task_id).id for task_id in task_ids)
    signers = {task_id: _unshared(bus, provenance, agent, task_id) for task_id in ids}
    if bare := [task_id for task_id, commits in signers.items() if not commits]:
        raise InputError(
            one_line(f"nothing in {listed(bare)} is signed as {agent} by another participant", 400)
            + ", or it counts already; nothing was done"
        )

    def decide(draft: Draft) -> None:
        for task_id in ids:
            bring_back(bus.history, draft, task_id)
        draft.commit("Bring compacted tasks back for a decision")
        for task_id, commits in signers.items():
            decision = Decision(
                task_id=task_id,
                kind="MISMATCHED_SIGNATURE",
                action=ACCEPT_ANSWER,
                decided_by=bus.me,
                reason=reason,
                timestamp=jsonfile.now(),
                agent=agent,
                accepts=list(commits),
            )
            record_decision(draft, decision)
        draft.commit(with_reason(one_line(f"Accept what others signed as {agent}"), reason))

    transact(bus, decide)
    return {task_id: sorted(set(commits.values())) for task_id, commits in signers.items()}


def _unshared(bus: Bus, provenance: Provenance, agent: str, task_id: str) -> dict[str, str]:
    """Return the task's commits in which a pinned key spoke as the agent without permission."""
    found, known = {}, set()
    for event in bus.history.events(bus.tip(), task_id):
        if event.blob and event.blob not in known:
            known.add(event.blob)
            signer, then = provenance.keyring.voucher(event.commit), bus.snapshot(event.commit)
            is_named = _speaker(bus.repository.blob(event.blob, FILE)) == agent
            verdict = provenance.speaking_as(signer, agent, then, task_id)
            if signer.name and is_named and not verdict.name:
                found[event.commit] = signer.name
    return found


def _speaker(blob: Blob) -> str | None:
    if request := load_if_valid(Request, blob):
        return request.sender_id
    if (response := load_if_valid(Response, blob)) and response.processed_by:
        return response.processed_by
    return claim.agent if (claim := load_if_valid(Claim, blob)) else None
