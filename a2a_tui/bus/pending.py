"""Everything that this clone has and the tip lacks, staged on a draft of the tip.

Readers and the transaction share this, so `list` shows what the next push will make true.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import field
from itertools import groupby

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.conflicting_versions import known_blobs
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.quarantine import quarantine_commits, quarantine_drop, quarantine_parcels
from a2a_tui.bus.sealed_only import SealedOnly
from a2a_tui.bus.secret_check import SecretCheck
from a2a_tui.bus.spool_delivery import LastSeen, deliver
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.working_tree.checkout import Checkout, Imported
from a2a_tui.bus.working_tree.dropped_files import Drop, find_drops
from a2a_tui.bus.working_tree.import_changes import import_changes
from a2a_tui.bus.working_tree.unpushed_commits import REPLAYED, is_bus_only, replay
from a2a_tui.git.blob import Blob
from a2a_tui.git.commits import Author
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.spool import Spool, is_quarantined

COMMITS = "commits"
"""The subject that stands for the unpushed commits of the local branch."""
OWN_DROPS = "own-drops"


@dataclass(frozen=True)
class Scope:
    includes: Callable[[str], bool] = lambda subject: True
    settle: float = 0.0
    """Leave files alone for this long, as their author may be about to commit them."""
    thorough: bool = False
    skip_checkout: bool = False
    """Leave the working tree for later: look for no dropped files, and do not update it."""
    after_loss: Callable[[], object] = lambda: None
    """Called when a push is outrun."""


@dataclass
class Pending:
    draft: Draft
    carried: dict[str, str | None] = field(default_factory=dict)
    """The subjects that add to the draft, each with its task id."""
    parcels: list[str] = field(default_factory=list)
    withheld: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The parcels that must not go in the clear, each with its task id and the reason."""
    on_tip: Imported = field(default_factory=Imported)
    on_draft: Imported = field(default_factory=Imported)
    invalid: list[Drop] = field(default_factory=list)
    has_unsettled: bool = False
    unpushed: str | None = None
    """The local branch, if its commits were replayed."""
    is_bus_only: bool = False


def stage_pending(
    clone: Clone,
    checkout: Checkout,
    spool: Spool,
    secret_check: SecretCheck,
    last_seen: LastSeen,
    tip: str | None,
    me: Author,
    scope: Scope,
) -> Pending:
    pending = Pending(draft := Draft(clone.snapshot(tip)))
    local = clone.repository.ref(clone.branch_ref)
    if local and tip and not clone.repository.reaches(tip, local) and scope.includes(COMMITS):
        replay(clone, draft, local, since=clone.repository.ref(REPLAYED))
        if item := quarantine_commits(secret_check, clone, draft, local):
            pending = Pending(draft := Draft(draft.tip))
            draft.quarantined.append(item)
        else:
            pending.unpushed, pending.is_bus_only = local, is_bus_only(clone, draft, local)
        if draft.commits or draft.parent != tip:
            pending.carried[COMMITS] = None
    sealed_only = SealedOnly(draft.tip)
    for name, group in groupby(spool.all(), lambda parcel: parcel.name):
        together = list(group)
        if is_quarantined(name):
            quarantine_parcels(draft, together)
        elif scope.includes(name) and (why := sealed_only.why_withheld(together)):
            pending.withheld[name] = together[0].task_id, why
        elif scope.includes(name):
            count = len(draft.commits)
            deliver(draft, together, last_seen)
            pending.parcels.append(name)
            if len(draft.commits) > count:
                pending.carried[name] = together[0].task_id
    if not scope.skip_checkout and (head := checkout.head()) and head.commit:
        ours = checkout.renames.pending().keys()
        for drop in find_drops(clone, head, ours, thorough=scope.thorough):
            _stage_drop(clone, secret_check, pending, drop, me, scope)
    return pending


def _stage_drop(
    clone: Clone, secret_check: SecretCheck, pending: Pending, drop: Drop, me: Author, scope: Scope
) -> None:
    subject = f"dropped:{drop.theirs.id}"
    if drop.problem:
        pending.invalid.append(drop)
        return
    is_own = _was_written_here(clone, drop)
    if not drop.has_settled(scope.settle):
        pending.has_unsettled = True
        return
    if item := quarantine_drop(secret_check, pending.draft.tip, drop):
        pending.draft.quarantined.append(item)
        return
    if not scope.includes(subject):
        return
    draft, count = pending.draft, len(pending.draft.commits)
    is_spent = import_changes(draft, drop.before, drop.theirs, me, drop.occasion)
    if is_own:
        draft.vouch_from(count)
    targets = [pending.on_draft]
    if len(draft.commits) > count:
        pending.carried[subject] = drop.theirs.id
    elif drop.theirs.id not in draft.touched_tasks():
        targets.append(pending.on_tip)
    # Only bytes that the bus has may ever be taken out of someone's working tree.
    known = known_blobs(Record(draft, drop.theirs.id))
    safe = {
        path: blob.id if blob else None
        for path, blob in drop.paths.items()
        if not blob or blob.id in known
    }
    for imported in targets:
        imported.kept |= safe
        if is_spent:
            imported.spent |= safe.keys()


def _was_written_here(clone: Clone, drop: Drop) -> bool:
    """Whether it is a new request that did not come through git, and so is the owner's."""
    request = drop.theirs.inbox
    if not (request and drop.paths.get(request.path)) or drop.theirs.responses:
        return False
    if drop.before.request_file:
        return False  # To edit a request that is on the bus does not make it ours.
    # Our own first try at sending it puts it among git's objects too.
    marker = clone.state / OWN_DROPS / request.blob.id
    if marker.exists():
        return True
    if came_through_git(clone, request.blob):
        return False
    with suppress(OSError):
        marker.parent.mkdir(exist_ok=True)
        marker.touch()
    return True


def came_through_git(clone: Clone, blob: Blob) -> bool:
    checked_in = Blob.of(blob.read().replace(b"\r\n", b"\n"))
    return clone.repository.has(blob.id) or clone.repository.has(checked_in.id)
