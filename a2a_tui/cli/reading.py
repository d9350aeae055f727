"""list, show, tree and wait."""

from argparse import Namespace

from a2a_tui.bus.bus import Bus
from a2a_tui.cli.outcome import outcome_text
from a2a_tui.cli.output import say, show, show_json, show_table
from a2a_tui.cli.task_text import detail_json, detail_text, remark, task_json
from a2a_tui.cli.which_bus import chosen_bus
from a2a_tui.protocol.task import State
from a2a_tui.protocol.task_tree import tree_rows
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.task_list import all_tasks, open_tasks
from a2a_tui.queries.wait import Followed, follow
from a2a_tui.text import one_line, short_id
from a2a_tui.trust.signature_status import signatures_of


def list_(arguments: Namespace) -> int:
    bus = _bus_then(arguments)
    read = open_tasks if arguments.state in (State.SUBMITTED, State.WORKING) else all_tasks
    tasks = [task for task in read(bus) if arguments.state in (None, task.state)]
    if arguments.search and arguments.search.strip():
        from a2a_tui.queries.task_list import search

        found = search(bus, arguments.search)
        tasks = [task for task in tasks if task.id in found]
    if arguments.json:
        show_json([task_json(task) for task in tasks])
    elif tasks:
        rows = (
            (
                short_id(task.id),
                task.state,
                one_line(task.sender_id or "", 20),
                one_line(task.processed_by or task.holder or task.recipient_id or "", 24),
                one_line(task.title, 60) + remark(task),
            )
            for task in tasks
        )
        show_table(("ID", "STATE", "FROM", "AGENT", "TASK"), rows)
    else:
        say("no task matches" if arguments.state or arguments.search else "no tasks")
    return 0


def show_task(arguments: Namespace) -> int:
    bus = _bus_then(arguments)
    if arguments.step:
        detail = task_detail(bus, arguments.id)
        followed = Followed(detail, detail.task.id)
    else:
        followed = follow(bus, arguments.id)
    signatures = signatures_of(bus, followed.detail.task.id, followed.last_id)
    if arguments.json:
        show_json(detail_json(followed, signatures))
    else:
        show(detail_text(followed, signatures, bus.root))
    return 0


def tree(arguments: Namespace) -> int:
    rows = tree_rows(all_tasks(_bus_then(arguments)))
    if arguments.json:
        show_json([task_json(row.task) | {"depth": row.depth} for row in rows])
        return 0
    for row in rows:
        task, title = row.task, one_line(row.task.title, 60)
        show(f"{row.guide}{short_id(task.id)}  {task.state}  {title}{remark(task)}")
    return 0


def wait_for(arguments: Namespace) -> int:
    from a2a_tui.cli.waiting import wait_with_files

    followed = wait_with_files(bus := chosen_bus(arguments), arguments.id, arguments.timeout)
    signatures = signatures_of(bus, followed.detail.task.id, followed.last_id)
    if signatures.response and signatures.response.status == "mismatched":
        say(f"warning: the answer is {signatures.response}")
    if arguments.json:
        show_json(detail_json(followed, signatures))
    else:
        show(outcome_text(followed.detail, bus.root))
    return int(followed.detail.task.state.is_failure)


def _bus_then(arguments: Namespace) -> Bus:
    bus = chosen_bus(arguments)
    if arguments.at is None:
        return bus
    from a2a_tui.queries.time_travel import bus_at

    past = bus_at(bus, arguments.at)
    say(f"as of {past.as_of}")
    return past
