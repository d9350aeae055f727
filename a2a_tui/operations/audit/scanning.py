"""Note in the ledger what one commit did."""

from collections.abc import Iterator
from contextlib import suppress

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.bus.trust.keyring import seal_of
from a2a_tui.errors import InputError
from a2a_tui.git.trees import Change
from a2a_tui.operations.audit.acts import Act, acts_on
from a2a_tui.operations.audit.findings import Kind
from a2a_tui.operations.audit.holdings import Holdings
from a2a_tui.operations.audit.ledger import Entry, Ledger, Ruling, Suspicion, choosing, losing
from a2a_tui.operations.audit.suspecting import Step, is_whole_removal
from a2a_tui.protocol.layout import KEEP, KEYS, Layout
from a2a_tui.protocol.names import is_safe_id
from a2a_tui.protocol.trailers import COMPACTED
from a2a_tui.text import one_line


class Scanner:
    def __init__(self, clone: Clone, ledger: Ledger, layout: Layout) -> None:
        self._clone, self._ledger, self._layout = clone, ledger, layout
        self._repository = clone.repository

    def snapshot(self, commit: str | None) -> Snapshot:
        return readable_snapshot(self._clone, commit, self._layout)

    def scan(self, commit_id: str) -> None:
        """Its parents must have been scanned."""
        self._commit = commit = self._repository.commit(commit_id)
        self._seal = seal_of(self._repository, commit_id)
        self._after = after = self.snapshot(commit_id)
        parents = [self.snapshot(parent) for parent in commit.parents] or [self.snapshot(None)]
        changes = [list(after.trees.compare(parent.tree, after.tree)) for parent in parents]
        tasks = {id for pair in zip(parents, changes, strict=True) for id in self._touched(*pair)}
        is_compaction = len(parents) == 1 and COMPACTED in commit.message.splitlines()
        removed = set()
        for task_id in sorted(tasks):
            before, now = [Holdings(p, task_id) for p in parents], Holdings(after, task_id)
            if is_compacted := is_compaction and is_whole_removal(before[0], now):
                removed.add(task_id)
            self._scan_task(before, now, is_compacted)
        if is_compaction:
            self._check_compaction(parents[0], changes[0], removed)
        if self._seal.key or self._seal.is_broken:
            paths = [change.path for change in changes[0]]
            path = next(filter(after.layout.locate, paths), paths[0] if paths else "")
            self._enter("", Act("", path, None))
        self._ledger.add_commit(commit_id)

    def _touched(self, parent: Snapshot, changes: list[Change]) -> Iterator[str]:
        layouts = {parent.layout, self._after.layout}
        if parent.layout.queues != self._after.layout.queues:
            # Pointing the bus at other directories must not hide what the old ones held.
            trees = parent.trees
            changes = [c for tree in (parent, self._after) for c in trees.compare(None, tree.tree)]
        located = (layout.locate(change.path) for layout in layouts for change in changes)
        return (found[1] for found in located if found)

    def _scan_task(self, before: list[Holdings], after: Holdings, is_compacted: bool) -> None:
        past = self._ledger.suspicions_on(after.id)
        known = {file.blob.id for then in before for file in then.all_files}
        known |= {suspicion.old for suspicion in past}
        for act in acts_on(before, after, known):
            self._enter(after.id, act)
        decided = [path for path in after.decisions if after.records[path].blob.id not in known]
        for path in decided:
            self._note_decision(before[0], after, path)
        step = Step(self._repository, self._ledger, self.snapshot, past, decided, after)
        for suspicion in step.suspicions(before):
            if is_compacted:
                suspicion = suspicion._replace(excuse=after.commit, is_compaction=True)
            self._ledger.add(suspicion)

    def _note_decision(self, before: Holdings, task: Holdings, path: str) -> None:
        decision = task.decisions[path]
        subjects = [losing(task.id, blob) for blob in task.kept_by(path)]
        if (answer := task.response_file) and answer != before.response_file:
            subjects.append(choosing(task.id, answer.blob.id))
        named = (decision.model_extra or {}).get("acknowledges")
        subjects += map(str, named) if isinstance(named, list) else ()
        if decision.kind == Kind.HISTORY_REWRITTEN and decision.action == "accept":
            subjects.append(loss := decision.escalation_id or path)
            detail = f"The branch was force-pushed, and {decision.decided_by} accepted the loss."
            self._suspect(Kind.HISTORY_REWRITTEN, path, detail, slot=loss)
        for subject in subjects:
            who, reason = one_line(decision.decided_by), one_line(decision.reason, 2000)
            self._ledger.add(Ruling(task.commit, subject, who, reason))

    def _check_compaction(self, parent: Snapshot, changes: list[Change], removed: set[str]) -> None:
        for change in changes:
            located, name = parent.layout.locate(change.path), change.path.rpartition("/")[2]
            is_announcement = change.path.startswith(f"{KEYS}/") and name.endswith(".pub")
            rides_along = not change.old and (name == KEEP or is_announcement)
            if not (rides_along or (located and located[1] in removed and not change.new)):
                detail = "It is marked as a compaction, but does more than remove whole tasks."
                self._suspect(Kind.BAD_COMPACTION, change.path, detail)
                return

    def _suspect(self, kind: Kind, path: str, detail: str, slot: str = "") -> None:
        self._ledger.add(Suspicion(self._commit.id, "", "", slot, kind, path, detail))

    def _enter(self, task_id: str, act: Act) -> None:
        commit, seal, who, hand = self._commit, self._seal, act.who or "", ""
        if seal.key or seal.is_broken:
            path = self._after.layout.manifest(who)
            manifest = self._after.blob(path) if is_safe_id(who) else None
            agent = (path, manifest.id) if manifest else None
            key = seal.key.fingerprint if seal.key else None
            hand = ascii((bool(act.action), seal.committer, key, seal.vouches, who, agent))
        detail, time = one_line(act.detail, 2000), min(max(commit.time, 0), 2**34)
        self._ledger.add(
            Entry(commit.id, hand, task_id, act.action, who, act.path, detail, time, commit.author)
        )


def readable_snapshot(clone: Clone, commit: str | None, fallback: Layout) -> Snapshot:
    """A commit that broke the bus's configuration is read as if it had today's."""
    with suppress(InputError):
        return clone.snapshot(commit)
    return Snapshot(clone.trees, commit, clone.repository.commit(commit or "").tree, fallback)
