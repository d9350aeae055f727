"""`approve`, `reject` and `assign`: decide what becomes of a queued task."""

from argparse import ArgumentParser, Namespace

from a2a_tui.cli.arguments import add_examples, add_permission, add_reason, bind
from a2a_tui.cli.chosen_tasks import add_tasks, catch_up, chosen_ids, only_id, report_each
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say
from a2a_tui.escalations.decide import approve, approve_many, assign, reject, reject_many
from a2a_tui.queries.batches import Batch


def declare_approve(verb: ArgumentParser) -> None:
    bind(verb, approve_tasks)
    add_tasks(verb, "its tasks that await approval")
    add_reason(verb)
    add_examples(verb, "approve 7b1f09aa 5c2e77d0", "approve --batch invoices --from ann")


def declare_reject(verb: ArgumentParser) -> None:
    bind(verb, reject_tasks)
    add_tasks(verb, "its tasks that have not started")
    add_reason(verb)


def declare_assign(verb: ArgumentParser) -> None:
    bind(verb, assign_task, id=True)
    verb.add_argument("agent", metavar="AGENT")
    add_permission(verb)
    add_reason(verb)


def approve_tasks(arguments: Namespace) -> int:
    task_id, bus = only_id(arguments), open_chosen_bus(arguments)
    if task_id is not None:
        say(f"{approve(bus, task_id, arguments.reason)} is approved")
        return 0
    # No sync first: an approval is for what this clone has had a chance to show.
    ids = chosen_ids(bus, arguments, Batch.awaiting_approval_ids, "awaiting approval")
    return report_each(approve_many(bus, ids, arguments.reason))


def reject_tasks(arguments: Namespace) -> int:
    task_id, bus = only_id(arguments), open_chosen_bus(arguments)
    if task_id is not None:
        say(reject(bus, task_id, arguments.reason))
        return 0
    catch_up(bus)
    ids = chosen_ids(bus, arguments, Batch.queued_ids, "queued")
    return report_each(reject_many(bus, ids, arguments.reason))


def assign_task(arguments: Namespace) -> int:
    bus, agent = open_chosen_bus(arguments), arguments.agent
    task_id = assign(bus, arguments.id, agent, arguments.reason, readers=arguments.reader)
    say(f"{task_id} is assigned to {agent}")
    if not task_id.startswith(arguments.id):
        say("That is a new id: a sealed task is sent anew to reach more readers.")
    return 0
