"""Which of one commit's changes to one task need an explanation, given the task's past."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from a2a_tui.audit import task_file_rules
from a2a_tui.audit.commit_index import CommitIndex, Suspicion, losing
from a2a_tui.audit.findings import Kind
from a2a_tui.audit.task_file_rules import Breach, TaskFiles, as_second_answer
from a2a_tui.bus.snapshot import Snapshot
from a2a_tui.git.repository import Repository
from a2a_tui.protocol.layout import RIVALS

_MERGED = "Its parents had different answers, and the merge dropped one."
_ANSWERED_AGAIN = "An earlier answer had been removed, and this one differs from it."
_REUSED = "This id's task was compacted, and has come back with other content."


@dataclass(frozen=True)
class Step:
    repository: Repository
    commit_index: CommitIndex
    snapshot: Callable[[str], Snapshot]
    past: list[Suspicion]
    """Newest first, the legitimate ones too."""
    decided: list[str]
    """The paths of the decisions that the commit brings."""
    after: TaskFiles

    def suspicions(self, parents: list[TaskFiles]) -> Iterator[Suspicion]:
        """Yield the changes that need an explanation. A merge is held to each of its parents."""
        is_merge = len(parents) > 1
        for before in parents:
            for breach, excuse in (*self._changed(before), *self._returned(before)):
                if not is_merge:
                    yield self._suspicion(before, breach, excuse)
                elif not self._came_from_the_other_side(before, breach):
                    yield self._suspicion(before, as_second_answer(breach, _MERGED), excuse)
        if mismatches := list(task_file_rules.of_envelope(self.after)):
            old = {
                (b.slot, b.detail)
                for before in parents
                for b in task_file_rules.of_envelope(before)
            }
            for breach in mismatches:
                if (breach.slot, breach.detail) not in old and not self._was_reported(breach):
                    yield self._suspicion(parents[0], breach, "")

    def _changed(self, before: TaskFiles) -> Iterator[tuple[Breach, str]]:
        after = self.after
        kept = {blob for path in self.decided for blob in after.kept_by(path)}
        rivals = (after.decisions[path].rival for path in self.decided)
        settled = tuple(f"{RIVALS}/{after.id}/{key}/" for key in rivals if key)
        gone = {(suspicion.slot, suspicion.old) for suspicion in self.past}
        for rule in (
            task_file_rules.of_request,
            task_file_rules.of_answer,
            task_file_rules.of_records,
        ):
            for breach in rule(before, after):
                is_addition = not breach.old and breach.kind is not Kind.TWO_ANSWERS
                if is_addition and self._is_restored(breach, gone):
                    continue
                is_explained = breach.old in kept or breach.path.startswith(settled)
                yield breach, after.commit if is_explained else ""

    def _is_restored(self, breach: Breach, gone: set[tuple[str, str]]) -> bool:
        """Return whether the change puts back what was lost.

        A file that a decision set aside is not one that anybody may put back.
        """
        was_set_aside = self.commit_index.rulings(losing(self.after.id, breach.new))
        return (breach.slot, breach.new) in gone and not was_set_aside

    def _returned(self, before: TaskFiles) -> Iterator[tuple[Breach, str]]:
        """Yield the breaches in files that come back.

        What comes back after a removal is held to what was removed.
        """
        after = self.after
        for rule, kind, is_back in (
            (task_file_rules.of_request, Kind.REQUEST_DELETED, after.copies and not before.copies),
            (
                task_file_rules.of_answer,
                Kind.RESPONSE_DELETED,
                after.responses and not before.responses,
            ),
        ):
            removals = (s for s in self.past if s.kind == kind and self._precedes(s, before))
            if not (is_back and (removal := next(removals, None))):
                continue
            if removal.detail == task_file_rules.QUEUED:
                self.commit_index.close(removal)  # As when `git commit -a` missed half of a move.
            rulings = [
                ruling
                for ruling in self.commit_index.rulings(losing(after.id, removal.old))
                if self.repository.reaches(ruling.revision, removal.revision)
            ]
            for breach in rule(TaskFiles(self.snapshot(removal.parent), after.id), after):
                if breach.new or breach.kind is Kind.ENVELOPE_DELETED:
                    if removal.is_compaction:
                        breach = replace(breach, kind=Kind.ID_REUSED, detail=_REUSED)
                    excuse = rulings[-1].revision if rulings else ""
                    yield as_second_answer(breach, _ANSWERED_AGAIN), excuse

    def _came_from_the_other_side(self, before: TaskFiles, breach: Breach) -> bool:
        """Return whether a merge took this from its other parent.

        Then it was judged in the commit that did it.
        """
        return any(
            (suspicion.slot, suspicion.old) == (breach.slot, breach.old)
            and self._precedes(suspicion, self.after)
            and not self._precedes(suspicion, before)
            for suspicion in self.past
        )

    def _was_reported(self, breach: Breach) -> bool:
        """Return whether this is known already, so that restoring a faulty envelope byte for byte
        is no new finding."""
        return any((s.slot, s.detail) == (breach.slot, breach.detail) for s in self.past)

    def _precedes(self, suspicion: Suspicion, task: TaskFiles) -> bool:
        return bool(task.commit) and self.repository.reaches(task.commit, suspicion.revision)

    def _suspicion(self, before: TaskFiles, breach: Breach, excuse: str) -> Suspicion:
        where = self.after.commit, before.commit, self.after.id, breach.slot
        what = breach.kind, breach.path, breach.detail
        return Suspicion(*where, *what, breach.old, breach.new, excuse)


def is_whole_removal(before: TaskFiles, after: TaskFiles) -> bool:
    is_finished = before.responses and before.copies == [before.archive]
    return bool(is_finished and not after.all_files)
