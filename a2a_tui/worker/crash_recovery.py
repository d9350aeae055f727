"""Free the claims of workers that died, and clear away the files that they left."""

import re
from contextlib import suppress

from a2a_tui.agents.budget import count_run
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.decisions import decisions_on
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.pending import OWN_DROPS
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.task_record import Record, queued
from a2a_tui.errors import BusError
from a2a_tui.escalations.decide import rule
from a2a_tui.escalations.kinds.stale_claim import REQUEUE, stale_claim
from a2a_tui.git.command import git_output
from a2a_tui.git.repository import GitError
from a2a_tui.local.conversations import clear_old_conversations
from a2a_tui.local.lease_clock import unchanged_for
from a2a_tui.local.progress_file import read_report
from a2a_tui.local.run_journal import Run
from a2a_tui.system.files import remove_abandoned_writes
from a2a_tui.system.keeper import KILL_SECONDS
from a2a_tui.system.processes import await_keeper, end_marked, start_time
from a2a_tui.tasks.bus_policy import read_policy
from a2a_tui.tasks.cancel import stage_release
from a2a_tui.tasks.readiness import displaced_answers
from a2a_tui.worker.claiming import nonce_mark

_GRACE_SECONDS = 2
_LOST_WORKER = "lost"
ABANDONED_SECONDS = 600
"""For things whose owner holds no lock, and needs them for an instant only."""


def end_orphans(bus: Bus, already_ended: set[str]) -> list[Run]:
    """End the handlers of this clone's dead workers, and return their runs."""
    # Read again after the check, or a run that ended well just before could be taken for lost.
    dead = {run.worker for run in bus.runs.all() if not bus.runs.is_alive(run.worker)}
    orphans = [run for run in bus.runs.all() if run.worker in dead] if dead else []
    for run in orphans:
        if run.nonce not in already_ended:
            # Once the handler itself is gone, its number may have passed to a stranger's session.
            is_same = run.pid is not None and start_time(run.pid) == (run.pid_started or -1)
            end_marked(run.nonce, _GRACE_SECONDS, leader=run.pid if is_same else None)
            await_keeper(run.nonce, _GRACE_SECONDS + KILL_SECONDS)
    already_ended.clear()
    already_ended.update(run.nonce for run in orphans)
    # A quarantined result keeps its claim with no run, and must not fill its agent's slot.
    finished = {parcel.nonce for parcel in bus.spool.quarantined()} if orphans else set()
    for nonce in already_ended.intersection(finished):
        bus.runs.forget(nonce)
    return [run for run in orphans if run.nonce not in finished]


def journal_lost_claims(bus: Bus, tip: Snapshot) -> bool:
    """Enter this clone's claims that a power cut took from the journal, as a dead worker's.

    Call with the clone's lock held. Returns whether there were any.
    """
    # In this order, since a run is forgotten only after its result is in the spool.
    known = {run.nonce for run in bus.runs.all()} | {parcel.nonce for parcel in bus.spool.all()}
    mark, has_found = nonce_mark(bus), False
    for task_id in queued(tip, tip.layout.processing):
        nonce = claim.nonce if (claim := Record(tip, task_id).claim) else None
        # It comes from the bus, and is about to name a file.
        if nonce and nonce not in known and re.fullmatch(f"{mark}[0-9a-f]{{22}}", nonce):
            bus.runs.record(Run(nonce, task_id, _LOST_WORKER, None))
            has_found = True
    return has_found


def release(bus: Bus, draft: Draft, run: Run) -> None:
    """Give back a claim whose handler is dead and left no result."""
    record = Record(draft, run.task_id)
    has_result = any(parcel.nonce == run.nonce for parcel in bus.spool.all())
    if has_result or not record.is_claimed_by(run.nonce) or record.inbox:
        return
    if record.claim and read_report(bus.runs.scratch(run.nonce)):  # Its worker died.
        with suppress(OSError):
            count_run(bus, run, record.claim.agent, is_cut_short=True)
    stage_release(bus, draft, record)


def is_settled(tip: Snapshot, run: Run) -> bool:
    """Whether the run has no claim, and no push of its claim can still land."""
    return tip.commit != run.base and not Record(tip, run.task_id).is_claimed_by(run.nonce)


def requeue_stale(bus: Bus, draft: Draft, stale: list[Record], actor: str) -> None:
    cap = read_policy(draft).auto_requeue if stale else 0
    for record in stale:
        done = sum(decision.action == REQUEUE for decision in decisions_on(draft, record.id))
        needs_person = record.cancel_file or record.inbox or displaced_answers(bus, draft, record)
        if done < cap and not needs_person:
            case = stale_claim(bus, draft, record)
            reason = f"automatic requeue {done + 1} of {cap}, as this bus's policy allows"
            rule(draft, case, case.options[0], actor, reason)


def clear_leftovers(bus: Bus) -> None:
    state = bus.clone.state
    with suppress(BusError, GitError, OSError):
        bus.runs.clear_leftovers()
        clear_old_conversations(state)
        bus.spending.clear_leftovers()
        for directory in (bus.clone.private, state, *state.iterdir()):
            remove_abandoned_writes(directory, empty_for=ABANDONED_SECONDS)
        drops = {path.name: path for path in state.glob(f"{OWN_DROPS}/*")}
        if not bus.pending().carried:
            for blob, age in unchanged_for(state / "drops.json", drops).items():
                if age >= ABANDONED_SECONDS:
                    drops[blob].unlink(missing_ok=True)
        refs = git_output(bus.root, "for-each-ref", "--format=%(refname)", "refs/a2a/fetch-*")
        for ref, age in unchanged_for(state / "fetches.json", refs.split()).items():
            if age >= ABANDONED_SECONDS:
                bus.repository.delete_ref(ref)
