"""`list` and `tree`: print the tasks of the bus."""

from argparse import ArgumentParser, Namespace

from a2a_tui.cli.arguments import (
    add_as_of,
    add_examples,
    bind,
)
from a2a_tui.cli.open_bus import open_bus_as_of
from a2a_tui.cli.output import say, show, show_json, show_table
from a2a_tui.cli.task_text import remark, task_json
from a2a_tui.protocol.task import State, Task, usage_of
from a2a_tui.protocol.task_title import without_method
from a2a_tui.protocol.task_tree import tree_rows
from a2a_tui.queries.batches import batch_tasks
from a2a_tui.queries.task_list import all_tasks, open_tasks
from a2a_tui.queries.usage_sums import usage_by_task
from a2a_tui.text import one_line, short_id


def declare_list(verb: ArgumentParser) -> None:
    bind(verb, list_, json=True)
    states = [state.value for state in State]
    about = f"one of {', '.join(states)}"
    verb.add_argument("--state", metavar="S", type=str.lower, choices=states, help=about)
    verb.add_argument("--search", metavar="TEXT", help="only tasks that mention this")
    verb.add_argument("--batch", metavar="NAME", help="only tasks sent under this batch name")
    add_as_of(verb)
    add_examples(verb, "list --state failed", "list --search invoice --json", "list --at yesterday")


def declare_tree(verb: ArgumentParser) -> None:
    bind(verb, tree, json=True)
    add_as_of(verb)


def list_(arguments: Namespace) -> int:
    bus = open_bus_as_of(arguments)
    if arguments.batch is None:
        read = open_tasks if arguments.state in (State.SUBMITTED, State.WORKING) else all_tasks
        tasks = read(bus)
    else:
        tasks = batch_tasks(bus, arguments.batch)
    with_steps = usage_by_task(tasks) if arguments.json else {}
    if arguments.batch is not None:
        if usage := usage_of(tasks):
            say(f"The batch has used {usage.words}.")
        tasks = [task for task in tasks if task.batch == arguments.batch]
    tasks = [task for task in tasks if arguments.state in (None, task.state)]
    if arguments.search and arguments.search.strip():
        from a2a_tui.queries.task_list import search

        found = search(bus, arguments.search)
        tasks = [task for task in tasks if task.id in found]
    if arguments.json:
        show_json([task_json(task, with_steps.get(task.id)) for task in tasks])
    elif tasks:
        rows = (
            (
                short_id(task.id),
                task.shown_state,
                one_line(task.sender_id or "", 20),
                one_line(task.processed_by or task.holder or task.recipient_id or "", 24),
                _about(task, with_batch=arguments.batch is None)
                + remark(task)
                + (f" [{task.usage.brief}]" if task.usage else ""),
            )
            for task in tasks
        )
        show_table(("ID", "STATE", "FROM", "AGENT", "TASK"), rows)
    else:
        say("no task matches" if arguments.state or arguments.search else "no tasks")
    return 0


def _about(task: Task, *, with_batch: bool) -> str:
    is_named = task.name and task.name != without_method(task.title, task.method)
    words = f"{task.name}: {task.title}" if is_named else task.title
    notes = [
        task.batch and with_batch and f"batch {one_line(task.batch, 100)}",
        task.batch and task.retry_of and f"retry of {short_id(task.retry_of)}",
    ]
    return one_line(words, 60) + "".join(f" [{note}]" for note in notes if note)


def tree(arguments: Namespace) -> int:
    rows = tree_rows(all_tasks(open_bus_as_of(arguments)))
    if arguments.json:
        with_steps = usage_by_task([row.task for row in rows])
        show_json([task_json(r.task, with_steps.get(r.task.id)) | {"depth": r.depth} for r in rows])
        return 0
    for row in rows:
        task, title = row.task, one_line(row.task.title, 60)
        show(f"{row.guide}{short_id(task.id)}  {task.shown_state}  {title}{remark(task)}")
    return 0
