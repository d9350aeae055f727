"""Remember how far tasks have got, for a task that comes after very many of them.

Without this, each of a thousand answers would have all the other ones read again.
"""

from collections.abc import Callable
from dataclasses import replace

from a2a_tui.bus.draft import Draft
from a2a_tui.bus.reader import BusReader
from a2a_tui.tasks.dependencies import Outcome, outcome_of
from a2a_tui.tasks.open_task_cache import followed_by


class OutcomeCache:
    """Holds outcomes without their records. Safe to share between threads."""

    def __init__(self) -> None:
        self._last: tuple[str | None, dict[str, Outcome]] = None, {}

    def reader(self, bus: BusReader, draft: Draft) -> Callable[[str], Outcome]:
        """Return a function that gives a task's outcome on this draft."""
        tip, (tree, known) = draft.tip, self._last
        if tree != tip.tree:
            changes = tip.trees.compare(tree, tip.tree) if tree and known else ()
            ids = {found[1] for change in changes if (found := tip.layout.locate(change.path))}
            ids |= followed_by(tip, ids)
            known = {id: kept for id, kept in dict(known).items() if ids.isdisjoint(kept.read)}
            self._last = tip.tree, known
        staged = draft.touched_tasks()
        staged |= followed_by(draft, staged)

        def read(task_id: str) -> Outcome:
            if (kept := known.get(task_id)) and staged.isdisjoint(kept.read):
                return kept
            found = outcome_of(bus, draft, task_id)
            if staged.isdisjoint(found.read) and found.state is not None:
                known[task_id] = replace(found, attempt=None, last=None)
            return found

        return read
