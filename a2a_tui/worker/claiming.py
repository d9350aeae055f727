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
    lease: float


def nonce_mark(bus: Bus) -> str:
    """Return the prefix of this clone's nonces. It spares the journal an fsync for each claim."""
    return digest(os.uname().nodename, str(bus.root), str(bus.clone.state))[:10]


def limit_of(agent: AgentConfig, slots: int | None) -> float:
    """Return how many tasks the agent may run at once, in a worker with so many slots."""
    return agent.jobs or (1 if slots is None else math.inf)


def room_by_agent(
    bus: Bus,
    draft: Draft,
    worker: str,
    agents: Mapping[str, AgentConfig],
    slots: int | None,
    ahead: Mapping[str, int],
) -> dict[str, float]:
    """Return how many more tasks each agent may take, counting all this clone's workers.

    `ahead` adds so many for each task that an agent may run at once.
    """
    holders: dict[str, list[str]] = {name: [] for name in agents}
    for run in bus.runs.all():
        claim = Record(draft, run.task_id).claim
        if claim and claim.nonce == run.nonce and claim.agent in holders:
            holders[claim.agent].append(run.worker)
    rests, room = bus.rests.all(), {}
    for name, agent in agents.items():
        limit = 0 if agent.paused else limit_of(agent, slots)
        if (rest := rests.get(name)) and rest.rounds:
            # After a rest, one task finds out if the limit is over.
            limit = min(limit, 0 if rest.is_on else 1)
        elif set(holders[name]) <= {worker}:  # Our slots cannot hold back another worker's runs.
            limit *= 1 + ahead.get(name, 0)
        room[name] = limit - len(holders[name])
    return room


def stage_claims(
    bus: Bus,
    draft: Draft,
    worker: str,
    agents: Mapping[str, AgentConfig],
    slots: int,
    room: dict[str, float],
    shortest_lease: float,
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
        lease = max(agents[name].lease, shortest_lease)
        claim = task_moves.new_claim(name, run.nonce, lease)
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
        claimed.append(Claimed(run, name, agents[name], lease))
        room[name] -= 1
        if room[name] <= 0:
            del agents[name]
        if len(claimed) == slots or not agents:
            break
    draft.commit(f"Claim {', '.join(item.run.task_id for item in claimed)}")
    return claimed
