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


def tidy(bus: Bus, settle: float) -> None:
    """Bring the checkout up to date and send dropped files. The spool keeps what it has."""
    scope = Scope(includes=lambda subject: not is_parcel(subject), settle=settle)
    transact(bus, carry_only, fetch=False, scope=scope)


def write_draft(bus: Bus, draft: Draft) -> str | None:
    if not draft.commits:
        return draft.parent
    head, me, key = draft.parent, bus.author, bus.key()
    tree = bus.repository.commit(head).tree if head else None
    signed_for = _signed_for(bus, draft)
    reader_key = bus.sealing.own_keys.missing_announcement(draft, key.public)
    for planned in with_files(with_announcement(draft, me.name, key.public), reader_key):
        tree = bus.clone.trees.rewrite(tree, planned.changes)
        trailers = f"{CARRIED}\n{signed_for}" if planned.author else signed_for
        message = f"{planned.message.rstrip()}\n\n{trailers}"
        author = planned.author or me
        head = write_commit(
            bus.repository, tree, [head], message, author=author, committer=me, signer=key.sign
        )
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
        while True:
            if bus.repository.ref(REWRITTEN):
                raise HistoryRewritten
            tip = bus.branch.tip()
            bus.checkout.renames.undo_lost(bus.clone.snapshot(tip))
            pending = bus.pending(scope)
            self._carried = pending.carried
            draft = pending.draft
            draft.is_checked_out = (
                bus.checkout.can_follow
                if self._scope.skip_checkout
                else bus.checkout.follow(draft.tip, pending.on_tip, replayed=False)
            )
            try:
                outcome = decide(draft)
                stage_lost_context(bus.history, draft)
                head = write_draft(bus, draft)
                is_needed = head != tip or bus.branch.is_missing_upstream
                has_landed = not (head and is_needed) or bus.branch.swap(head, scope.after_loss)
            except BaseException:
                bus.checkout.renames.undo_lost(bus.tip())
                raise
            if has_landed:
                self._settle(pending, head)
                return outcome
            if time.monotonic() > self._deadline:
                bus.checkout.renames.undo_lost(bus.tip())
                raise BusError("the bus is so busy that every push was outrun; try again")
            time.sleep(random.uniform(0, 0.01))

    def _settle(self, pending: Pending, head: str | None) -> None:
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
        if tip.commit != pending.draft.tip.commit or not pending.draft.is_checked_out:
            is_unmoved = bus.repository.ref(bus.clone.branch_ref) == pending.unpushed
            bus.checkout.follow(tip, pending.on_draft, replayed=pending.is_bus_only and is_unmoved)
        bus.has_unsettled_drops = pending.has_unsettled
