"""Choose tasks from the inbox, oldest first, and claim them."""

import math
import os
from collections.abc import Mapping
from functools import partial

from a2a_tui.bus import task_moves
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.working_tree.claim_rename import RenameFailed
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.failures import CLAIMING
from a2a_tui.local.run_journal import Run
from a2a_tui.protocol.safe_names import digest
from a2a_tui.tasks.claim import new_nonce, stage_claim
from a2a_tui.tasks.inbox import Inbox


@dataclass(frozen=True)
class Claimed:
    """A claim that was staged. It counts only once the tip shows its nonce."""

    run: Run
    agent_name: str
    agent: AgentConfig


def nonce_mark(bus: Bus) -> str:
    """Return the prefix of this clone's nonces. It spares the journal an fsync for each claim."""
    return digest(os.uname().nodename, str(bus.root), str(bus.clone.state))[:10]


def room_by_agent(
    bus: Bus, draft: Draft, agents: Mapping[str, AgentConfig], unless_set: int | None
) -> dict[str, float]:
    """Return how many more tasks each agent may take, counting all this clone's workers."""
    room = {name: 0 if a.paused else a.jobs or unless_set or math.inf for name, a in agents.items()}
    for name, rest in bus.rests.all().items():
        if name in room and rest.rounds:  # After a rest, one task finds out if the limit is over.
            room[name] = min(room[name], 0 if rest.is_on else 1)
    for run in bus.runs.all():
        claim = Record(draft, run.task_id).claim
        if claim and claim.nonce == run.nonce and claim.agent in room:
            room[claim.agent] -= 1
    return room


def stage_claims(
    bus: Bus,
    draft: Draft,
    worker: str,
    agents: Mapping[str, AgentConfig],
    slots: int,
    room: dict[str, float],
) -> list[Claimed]:
    """Stage claims on up to `slots` ready tasks, as one commit."""
    claimed: list[Claimed] = []
    agents = {name: agent for name, agent in agents.items() if room[name] > 0}
    if slots <= 0 or not agents or CLAIMING in bus.failures.paused_subjects():
        return claimed
    mark = nonce_mark(bus)
    for task_id, ready in Inbox(bus, draft).ready_for(agents):
        name = next((name for name in ready.agents if name in agents), None)
        if name is None:
            continue
        run = Run(mark + new_nonce()[len(mark) :], task_id, worker, draft.tip.commit)
        claim = task_moves.new_claim(name, run.nonce, agents[name].lease)
        journal = partial(bus.runs.record, run)
        try:
            # It checks readiness anew, since the claims before this one count towards a daily cap.
            refusal = stage_claim(bus, draft, Record(draft, task_id), claim, journal)
        except RenameFailed as failure:
            bus.runs.forget(run.nonce)
            bus.failures.add(CLAIMING, task_id, str(failure))
            break
        if refusal:
            bus.runs.forget(run.nonce)
            continue
        claimed.append(Claimed(run, name, agents[name]))
        room[name] -= 1
        if room[name] <= 0:
            del agents[name]
        if len(claimed) == slots or not agents:
            break
    draft.commit(f"Claim {', '.join(item.run.task_id for item in claimed)}")
    return claimed
