"""The results of the tasks that a task waited for, for whoever answers it by hand."""

from dataclasses import replace

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_lookup import locate
from a2a_tui.queries.task_detail import Detail, task_detail
from a2a_tui.tasks.dependencies import input_ids, outcome_of

_SHOWN = 50


def task_inputs(bus: Bus, task_id: str) -> tuple[list[Detail], list[str]]:
    """Return the first of those tasks, each with its final answer, and the ids of the rest."""
    draft = bus.pending().draft
    record = locate(bus, draft, task_id)
    ids, found = input_ids(bus, draft, record) if record else [], []
    for outcome in (outcome_of(bus, draft, id) for id in ids[:_SHOWN]):
        if outcome.attempt and outcome.last:
            last = task_detail(bus, outcome.last.id)
            title = outcome.attempt.summary().title
            found.append(replace(last, task=replace(last.task, id=outcome.attempt.id, title=title)))
    return found, ids[_SHOWN:]
