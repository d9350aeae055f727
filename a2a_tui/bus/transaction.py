"""The one way to change a bus: decide on the tip, commit, push fast-forward, or decide again."""

import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from a2a_tui.bus.branch import REWRITTEN, HistoryRewritten
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.compactions import stage_lost_context
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.pending import Pending, Scope
from a2a_tui.bus.trust.bus_identity import load_identity, remembered_identity
from a2a_tui.bus.trust.own_key import with_announcement
from a2a_tui.bus.trust.reader_keys import with_files
from a2a_tui.bus.working_tree.unpushed_commits import REPLAYED
from a2a_tui.errors import BusError, RemoteRefused
from a2a_tui.git.commits import write_commit
from a2a_tui.git.object_batch import ObjectBatch
from a2a_tui.git.repository import GitError
from a2a_tui.local.spool import is_parcel
from a2a_tui.protocol.commit_trailers import CARRIED, SignedFor

T = TypeVar("T")
Decide = Callable[[Draft], T]
"""Stages commits on the draft. It may be called many times, each on a newer tip."""


def carry_only(_draft: Draft) -> None:
    """Decide nothing new; what is pending still goes out."""


def transact(
    bus: Bus,
    decide: Decide[T],
    *,
    fetch: bool = True,
    patience: float = 120,
    scope: Scope | None = None,
) -> T:
    """Return what `decide` returned on the draft that the remote accepted.

    Whatever is pending in the clone rides along. Without `fetch` the first push is a guess
    that the tip has not moved, which saves a round trip when it is right.
    """
    try:
        is_unsure = bus.branch.confirmed() is None or bus.repository.ref(REWRITTEN)
        fetched = bus.branch.fetch() if fetch or is_unsure else None
        with bus.clone.lock(patience):
            bus.checkout.recover()
            bus.branch.adopt(fetched)
            outcome = _Transaction(bus, scope or Scope(), patience).run(decide)
    except (OSError, GitError) as error:
        raise BusError(f"IO_FAILURE in {bus.root}: {error}") from error
    bus.packer.start_if_due()
    return outcome


def poll(bus: Bus, decide: Decide[None] = carry_only, *, patience: float) -> None:
    """Sync for a reader that does so again and again, within the bus's push rate.

    Under a rate, it skips a fetch that another process has just made, and it pushes only in
    this clone's turn, which it leaves to a worker if one runs here.
    """
    turns, pushes = bus.turns, bus.branch.pushes
    if not turns.rate:
        return transact(bus, decide, patience=patience)
    link = bus.link()
    # A little under the pause between polls, which varies.
    is_fresh = abs(time.time() - link.synced_at) < 0.8 * turns.shortest_poll
    fetch = not (is_fresh and link.state == "synced")
    if turns.seconds_to_turn() or bus.runs.has_live_worker():
        tidy(bus, 0, fetch=fetch, patience=patience)
    else:
        transact(bus, decide, fetch=fetch, patience=patience)
    if fetch or bus.branch.pushes > pushes:
        turns.note_exchange(took_turn=bus.branch.pushes > pushes)
    return None


def tidy(bus: Bus, settle: float, *, fetch: bool = False, patience: float = 120) -> None:
    """Bring the checkout up to date and send dropped files. The spool keeps what it has."""
    scope = Scope(includes=lambda subject: not is_parcel(subject), settle=settle)
    transact(bus, carry_only, fetch=fetch, patience=patience, scope=scope)


def write_draft(bus: Bus, draft: Draft) -> str | None:
    if not draft.commits:
        return draft.parent
    # One time for all, by which others tell the commits of one push.
    head, me, key = draft.parent, replace(bus.author, time=int(time.time())), bus.key()
    tree = bus.repository.commit(head).tree if head else None
    signed_for = _signed_for(bus, draft)
    reader_key = bus.sealing.own_keys.missing_announcement(draft, key.public)
    batch = ObjectBatch(bus.repository, len(draft.commits))
    for planned in with_files(with_announcement(draft, me.name, key.public), reader_key):
        tree = bus.clone.trees.rewrite_in(batch, tree, planned.changes)
        trailers = f"{CARRIED}\n{signed_for}" if planned.author else signed_for
        message = f"{planned.message.rstrip()}\n\n{trailers}"
        author = planned.author or me
        head = write_commit(
            batch, tree, [head], message, author=author, committer=me, signer=key.sign
        )
    batch.flush()
    return head


def _signed_for(bus: Bus, draft: Draft) -> SignedFor:
    if bus.repository.ref(REWRITTEN):  # The history that we recover onto may have a new founding.
        identity = load_identity(bus.clone, bus.history, draft.tip, is_confirmed=False)
    elif remembered := remembered_identity(bus.clone):
        return remembered
    else:
        identity = bus.identity()
    return SignedFor(identity.id, identity.address)


class _Transaction:
    def __init__(self, bus: Bus, scope: Scope, patience: float) -> None:
        self._bus = bus
        self._scope = scope
        self._deadline = time.monotonic() + patience
        self._carried: dict[str, str | None] = {}

    def run(self, decide: Decide[T]) -> T:
        paused_subjects = self._bus.failures.paused_subjects()
        try:
            return self._land(decide, lambda subject: subject not in paused_subjects)
        except RemoteRefused:
            if not self._carried:
                raise
        # One oversized file must not delay the rest: find out whom the remote meant.
        for subject, task_id in list(self._carried.items()):
            try:
                self._land(carry_only, subject.__eq__)
            except RemoteRefused as refusal:
                self._bus.failures.add(subject, task_id, str(refusal))
        return self._land(decide, lambda subject: False)

    def _land(self, decide: Decide[T], includes: Callable[[str], bool]) -> T:
        bus, wanted = self._bus, self._scope.includes
        scope = replace(self._scope, includes=lambda subject: wanted(subject) and includes(subject))
        # After a lost race the checkout waits, so that the next race is short.
        is_hurried = scope.skip_checkout
        while True:
            if bus.repository.ref(REWRITTEN):
                raise HistoryRewritten
            tip, began = bus.branch.tip(), time.monotonic()
            bus.checkout.renames.undo_lost(bus.clone.snapshot(tip))
            pending = bus.pending(scope)
            self._carried = pending.carried
            draft = pending.draft
            draft.is_checked_out = (
                bus.checkout.can_follow
                if is_hurried
                else bus.checkout.follow(draft.tip, pending.on_tip, replayed=False)
            )
            try:
                outcome = decide(draft)
                stage_lost_context(bus.history, draft)
                head = write_draft(bus, draft)
                is_needed = head != tip or bus.branch.is_missing_upstream
                deciding = time.monotonic() - began
                has_landed = not (head and is_needed) or bus.branch.swap(head, scope.after_loss)
            except BaseException:
                bus.checkout.renames.undo_lost(bus.tip())
                raise
            if is_needed:
                bus.turns.note_race(deciding + bus.branch.push_seconds)
            if has_landed:
                self._settle(pending, head, has_followed=draft.is_checked_out and not is_hurried)
                return outcome
            if time.monotonic() > self._deadline:
                bus.checkout.renames.undo_lost(bus.tip())
                raise BusError("the bus is so busy that every push was outrun; try again")
            is_hurried = True
            time.sleep(random.uniform(0, 0.01))

    def _settle(self, pending: Pending, head: str | None, *, has_followed: bool) -> None:
        bus = self._bus
        if head and bus.clone.remote is None:
            bus.branch.accept(head)
        if bus.clone.remote and pending.parcels and head == pending.draft.tip.commit:
            bus.clone.remote.make_tip_durable()  # Whoever pushed them may have died before that.
        for name in pending.parcels:
            bus.spool.remove(name)
        for subject in {*pending.carried, *pending.parcels}:
            bus.failures.clear(subject)
        for name, (task_id, why) in pending.withheld.items():
            bus.failures.add(name, task_id, why)
        if pending.unpushed:
            bus.clone.set_ref(REPLAYED, pending.unpushed)
        if self._scope.skip_checkout:
            return
        tip = bus.tip()
        if tip.commit != pending.draft.tip.commit or not has_followed:
            is_unmoved = bus.repository.ref(bus.clone.branch_ref) == pending.unpushed
            bus.checkout.follow(tip, pending.on_draft, replayed=pending.is_bus_only and is_unmoved)
        bus.has_unsettled_drops = pending.has_unsettled
