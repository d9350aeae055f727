"""Do the same to many tasks in one push, and report on each."""

from collections.abc import Callable, Iterable

from a2a_tui.bus.draft import Draft
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.lazy_dataclasses import dataclass


@dataclass(frozen=True)
class ActionResult:
    id: str
    """As the caller gave it."""
    is_done: bool
    message: str
    """What happened, or why the action did not apply."""


def stage_each(
    draft: Draft, ids: Iterable[str], stage: Callable[[str], str], subject: str
) -> list[ActionResult]:
    """Stage an action for each id, together as one commit with this subject.

    `stage` returns what it did in words. To refuse an id, it raises before it stages anything.
    """
    first, results = len(draft.commits), []
    for each in dict.fromkeys(ids):
        try:
            results.append(ActionResult(each, True, stage(each)))
        except (InputError, StateChanged) as error:
            results.append(ActionResult(each, False, str(error)))
    if sum(result.is_done for result in results) > 1:
        # Each commit rewrites the queues' trees, so one for each task would be quadratic.
        draft.squash_from(first, subject)
    return results
