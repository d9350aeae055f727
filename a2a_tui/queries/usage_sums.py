"""Add up what tasks cost: with their steps, and by agent.

A task's sum covers its replies, steers, subtasks and continuations. An iteration is a task of its
own. An answer counts every run of its task on the machine that gave it, so runs that rested on
another machine are missing.
"""

from collections import defaultdict
from collections.abc import Sequence

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.indexes.packed_rows import Line, text_of, usage_in, usage_of_lines
from a2a_tui.bus.task_lookup import locate
from a2a_tui.protocol import limits
from a2a_tui.protocol.conversation import CONTINUATION, DELEGATION, NEXT_RELATION, REPLY
from a2a_tui.protocol.task import Task, usage_of
from a2a_tui.protocol.usage import Usage
from a2a_tui.tasks.conversation import all_steps


def usage_with_steps(bus: Bus, task: Task) -> Usage | None:
    """Return what a task cost with its replies, steers, subtasks and continuations."""
    if task.state not in NEXT_RELATION and not task.steered_to:
        return task.usage
    draft = bus.pending().draft
    record = locate(bus, draft, task.id)
    return usage_of(step.summary() for step in all_steps(bus, draft, record)) if record else None


def usage_by_task(tasks: Sequence[Task]) -> dict[str, Usage | None]:
    """Return `usage_with_steps` for each of these rows, which include all their steps."""
    if not any(task.usage for task in tasks):
        return {}
    by_id, steps = {task.id: task for task in tasks}, defaultdict(list)
    for task in tasks:
        chain = {task.id: (step := task)}
        while (parent := by_id.get(step.parent_id or "")) and _is_step_of(parent, step):
            if parent.id in chain or len(chain) > limits.CONVERSATION_STEPS:
                break
            chain[parent.id] = step = parent
        for task_id in chain:
            steps[task_id].append(task)
    return {task_id: usage_of(own) for task_id, own in steps.items()}


def _is_step_of(parent: Task, step: Task) -> bool:
    carries_on = step.relation in (REPLY, DELEGATION, CONTINUATION)
    return parent.steered_to == step.id or (carries_on and parent.state in NEXT_RELATION)


def usage_by_agent(bus: Bus) -> dict[str, Usage | None]:
    """Return what each agent's answers on the bus say that they cost."""
    lines = bus.catalog.tasks(bus.tip()).lines
    answered: dict[str, list[Line]] = defaultdict(list)
    for line in lines if any(map(usage_in, lines)) else ():
        answered[text_of(line, "processed_by")].append(line)
    return {agent: usage_of_lines(own) for agent, own in answered.items() if agent}
