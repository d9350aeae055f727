"""HISTORY_REWRITTEN: the remote's branch no longer has commits that this clone saw there.

A restore merges the old commits in, so that they keep their signatures. Where no merge can serve,
their changes are copied and count as unsigned: requests then need approval again, and a restored
compaction or decision may be a finding of the audit. An accepted loss stays listed there.
"""

from collections import defaultdict
from collections.abc import Iterator

from a2a_tui.bus.branch import REWRITTEN
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.bus.transaction import write_draft
from a2a_tui.bus.working_tree.checkout import Imported
from a2a_tui.bus.working_tree.unpushed_commits import REPLAYED, is_bus_only, replay
from a2a_tui.errors import StateChanged
from a2a_tui.escalations.case import Case, Option
from a2a_tui.git.blob import Blob
from a2a_tui.git.commits import write_commit
from a2a_tui.protocol.escalation import Kind, Side
from a2a_tui.text import counted, one_line

RESTORE = "restore"
_SHOWN_COMMITS = 50
_SUBJECT = "Bring back the commits that a force-push dropped"
_Changes = dict[str, Blob | None]


def rewritten_history(bus: Bus) -> Case | None:
    old, new = bus.branch.confirmed(), bus.repository.ref(REWRITTEN)
    if not (old and new):
        return None
    dropped = len(bus.repository.commits(old, [new]))
    detail = (
        f"The remote's branch was force-pushed, and has lost {counted(dropped, 'commit')}. "
        "This clone still has everything, and writes nothing until you decide."
    )
    kept = f"This clone keeps the lost commits, which `git log {_keepsake(old)}` lists."
    options = [
        Option(RESTORE, "Put the lost changes back on top of the new history"),
        Option("accept", "Carry on from the new history as it is", local_effect=kept),
    ]

    def sides() -> Iterator[Side]:
        yield from _only_in(bus, "gone from the remote", old, new)
        yield from _only_in(bus, "new on the remote", new, old)

    return Case(Kind.HISTORY_REWRITTEN, None, [old], detail, options, sides)


def _only_in(bus: BusReader, label: str, head: str, other: str) -> Iterator[Side]:
    if ids := bus.repository.commits(head, [other]):
        newest = map(bus.repository.commit, reversed(ids[-_SHOWN_COMMITS:]))
        lines = [one_line(f"{c.id[:8]} {c.author}: {c.subject}") for c in newest]
        if (more := len(ids) - len(lines)) > 0:
            lines.append(f"and {more:,} older")
        yield Side(label, f"{other[:8]}..{head[:8]}", "\n".join(lines))


def stage_recovery(bus: Bus, action: str) -> Draft:
    old, new = bus.branch.confirmed(), bus.repository.ref(REWRITTEN)
    if not (old and new):
        raise StateChanged("the remote has its old history again; nothing was done")
    draft = Draft(bus.clone.snapshot(new))
    if action == RESTORE and not reunite(bus, draft, old):
        replay(bus.clone, draft, old, since=None)
    return draft


def carry_on_from(bus: Bus, draft: Draft) -> None:
    """Push the recovery, and make it this clone's history.

    Call with the clone's lock held. It never force-pushes.
    """
    old, head, clone = bus.branch.confirmed(), write_draft(bus, draft), bus.clone
    assert old and head and draft.tip.commit
    clone.set_ref(_keepsake(old), old)
    bus.branch.push_once(head, draft.tip.commit)
    local = bus.repository.ref(clone.branch_ref)
    # Commits of the old history must not pass for the user's unpushed work and go out again.
    clone.set_ref(REPLAYED, bus.repository.merge_base(local, old) if local else None)
    bus.branch.accept(head)
    clone.set_ref(REWRITTEN, None)
    bus.identity()  # It may have changed, and our next commit must name the new one.
    if local and (bus.repository.reaches(old, local)):
        bus.checkout.follow(bus.tip(), Imported(), replayed=True)


def _keepsake(commit: str) -> str:
    return f"refs/a2a/before-rewrite/{commit[:12]}"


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
    """Group the changes since `fork` by task. A file that is no task's is a group of its own."""
    before, after = bus.clone.snapshot(fork), bus.clone.snapshot(head)
    groups: dict[str, _Changes] = defaultdict(dict)
    for change in bus.clone.trees.compare(before.tree, after.tree):
        located = after.layout.locate(change.path)
        groups[located[1] if located else f"/{change.path}"][change.path] = change.new
    return groups
