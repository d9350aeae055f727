"""Join the commits that a force-push dropped to the new history, signatures and all."""

from collections import defaultdict

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.working_tree.replay import is_bus_only
from a2a_tui.git.blob import Blob
from a2a_tui.git.commits import write_commit

_SUBJECT = "Bring back the commits that a force-push dropped"
_Changes = dict[str, Blob | None]


def reunite(bus: Bus, draft: Draft, old: str) -> bool:
    """Build the draft on a merge of `old`. False if that would have to choose between versions.

    Nor is it done if files outside the bus would be published again.
    """
    clone, new = bus.clone, draft.tip
    fork = bus.repository.merge_base(old, new.commit) if new.commit else None
    if not (fork and is_bus_only(clone, draft, old)):
        return False
    lost, made = _by_task(bus, fork, old), _by_task(bus, fork, new.commit)
    if any(made.get(group, changes) != changes for group, changes in lost.items()):
        return False
    head = old
    if fork != new.commit:
        if bus.clone.snapshot(old).layout != new.layout:
            return False
        changes = {path: blob for group in lost.values() for path, blob in group.items()}
        tree, me, sign = clone.trees.rewrite(new.tree, changes), bus.author, bus.key().sign
        head = write_commit(
            bus.repository, tree, [new.commit, old], _SUBJECT, author=me, committer=me, signer=sign
        )
    draft.start_from(head, clone.trees.compare(new.tree, clone.snapshot(head).tree))
    return True


def _by_task(bus: Bus, fork: str, head: str | None) -> dict[str, _Changes]:
    """A file that is no task's is a group of its own."""
    before, after = bus.clone.snapshot(fork), bus.clone.snapshot(head)
    groups: dict[str, _Changes] = defaultdict(dict)
    for change in bus.clone.trees.compare(before.tree, after.tree):
        located = after.layout.locate(change.path)
        groups[located[1] if located else f"/{change.path}"][change.path] = change.new
    return groups
