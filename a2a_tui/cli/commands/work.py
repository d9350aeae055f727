"""`work`: run a worker here, or start, stop or report on a detached one."""

import shlex
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext, suppress
from datetime import datetime
from pathlib import Path

from a2a_tui.admin import detached_worker
from a2a_tui.admin.compaction import compaction_advice
from a2a_tui.admin.init_and_join import with_whole_history
from a2a_tui.agents.rest_notices import resting_until
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_record import Record
from a2a_tui.cli.arguments import (
    add_examples,
    add_many,
    bind,
    positive,
)
from a2a_tui.cli.open_bus import open_chosen_bus, tell_of_new_keys
from a2a_tui.cli.output import say, show
from a2a_tui.errors import BusError, InputError
from a2a_tui.escalations.find_damaged_files import blocking_damage
from a2a_tui.local.irreplaceable_files import Damaged
from a2a_tui.local.run_journal import INBOX_ORDER
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.task import CHECK_FAILED
from a2a_tui.queries.live_logs import running_here
from a2a_tui.queries.task_list import open_tasks
from a2a_tui.system.signals import on_any_stop
from a2a_tui.tasks.readiness import AgentResting, NeedsApproval, NoSandbox
from a2a_tui.tasks.wait_messages import waits_for
from a2a_tui.text import counted, one_line, short_id
from a2a_tui.worker.events import Event, Notice, TaskFinished, TaskStarted
from a2a_tui.worker.worker import Until, Worker

_NO_AGENT = "no agent is configured here, so nothing will be claimed; see `a2a-tui agent add`"


def declare_work(verb: ArgumentParser) -> None:
    bind(verb, work)
    # On Python 3.11, argparse cannot wrap the choice below to 80 columns.
    verb.usage = """%(prog)s [--once | --drain | --detach | --service]
                    [--bus DIR] [--agent NAME] [--jobs N] [--runner FILE]
       %(prog)s (--stop | --status) [--bus DIR]"""
    until = verb.add_mutually_exclusive_group()
    until.add_argument("--once", action="store_true", help="finish at most one task")
    until.add_argument("--drain", action="store_true", help="stop when nothing is left to take")
    for flag, about in (
        ("--detach", "start a worker that outlives this terminal"),
        ("--service", "be that worker, in the foreground, for a service manager"),
        ("--stop", "stop the detached worker; its tasks go back to the inbox"),
        ("--status", "say what works here; exit 1 if no detached worker does"),
    ):
        until.add_argument(flag, action="store_true", help=about)
    add_many(verb, "--agent", "NAME", "only this agent")
    about = "tasks at a time (default: 1; detached, one for each agent)"
    verb.add_argument("--jobs", metavar="N", type=positive, help=about)
    about = "take key, agents, pins and checkpoint from `key export`; - is stdin"
    verb.add_argument("--runner", metavar="FILE", type=Path, help=about)
    add_examples(verb, "work --drain", "work --agent coder --jobs 3", "work --detach")


def work(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    if arguments.agent and (arguments.detach or arguments.service):
        raise InputError("a detached worker runs every agent; hold one back with `agent pause`")
    if arguments.runner:
        return _work_here(_as_runner(bus, arguments), arguments)
    if arguments.status:
        return _status(bus)
    if arguments.stop:
        say("stopped" if detached_worker.stop_detached(bus) else "no detached worker runs")
        return 0
    if arguments.detach:
        return _detach(bus, arguments.jobs)
    return _work_here(with_whole_history(bus), arguments)


def _as_runner(bus: Bus, arguments: Namespace) -> Bus:
    from a2a_tui.admin.ci_runner import become_runner

    if not (arguments.once or arguments.drain):
        raise InputError("--runner goes with --once or --drain")
    path = arguments.runner
    try:
        with open(0 if str(path) == "-" else path, "rb") as file:
            exported = jsonfile.read_message(file)
    except (OSError, jsonfile.Invalid) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
    return become_runner(bus, exported)


def _refuse_if_damaged(bus: Bus) -> None:
    if found := blocking_damage(bus):
        raise Damaged(found[0])


def _detach(bus: Bus, jobs: int | None) -> int:
    _refuse_if_damaged(bus)
    if found := detached_worker.find_detached(bus):
        say(f"a detached worker already runs, as pid {found.pid}")
        if jobs not in (None, found.jobs):
            raise InputError("to change its --jobs, first run `a2a-tui work --stop`")
        return 0
    pid = detached_worker.start_detached(bus, jobs).pid
    say(f"detached as pid {pid}; `a2a-tui work --stop` ends it")
    return 0


def _status(bus: Bus) -> int:
    if found := detached_worker.find_detached(bus):
        since = f"{datetime.fromtimestamp(found.since):%Y-%m-%d %H:%M}"
        show(f"detached worker: pid {found.pid} on {found.machine}, since {since}")
    elif detached_worker.ended_abruptly(bus):
        show("detached worker: none; the last was killed, or the machine restarted")
    else:
        show("detached worker: none")
    if detached_worker.worker_log(bus).exists():
        show(f"log of the last --detach: {detached_worker.worker_log(bus)}")
    if outage := bus.link().outage:
        show(one_line(str(outage), 2000))
    for task in (Record(bus.tip(), task_id).summary() for task_id in sorted(running_here(bus))):
        show(f"running: {short_id(task.id)}  {task.holder or ''}  {task.title}")
    if (unsent := len(bus.spool.parcels())) and (wait := bus.turns.seconds_to_turn()):
        show(f"waiting for a turn to push: {counted(unsent, 'task')}, for {wait:.0f} s more")
    return 0 if found else 1


def _work_here(bus: Bus, arguments: Namespace) -> int:
    _refuse_if_damaged(bus)
    configured = bus.config().agents
    if unknown := set(arguments.agent) - configured.keys():
        raise InputError(f"no agent named {min(unknown)} is configured here")
    if names := ", ".join(arguments.agent or configured):
        say(f"working as {names}, taking the inbox in order of {INBOX_ORDER}")
    else:
        say(_NO_AGENT)
    for name in arguments.agent or configured:
        if configured[name].paused:
            say(f"{name} is paused; `a2a-tui agent resume {name}` ends that")
        elif (rest := bus.rests.of(name)).is_on:
            say(f"{name} is {resting_until(rest.until)}; `a2a-tui agent resume {name}` ends that")
    if rate := bus.turns.rate:
        say(f"the bus allows {rate} pushes a minute, so claims and results wait for their turn")
    until = (
        Until.ONE_TASK if arguments.once else Until.DRAINED if arguments.drain else Until.STOPPED
    )
    jobs = arguments.jobs or (None if arguments.service else 1)

    is_advised = _advise_compaction(bus, False)

    def tell(event: Event) -> None:
        nonlocal is_advised
        _print(event)
        if isinstance(event, TaskFinished):
            is_advised = _advise_compaction(bus, is_advised)
        if not arguments.service:  # Nobody reads its log, so it leaves the news for a person.
            with suppress(OSError):
                tell_of_new_keys(bus)

    worker = Worker(bus, jobs, tell, arguments.agent, until)
    on_any_stop(worker.stop)
    with detached_worker.serving(bus, jobs) if arguments.service else nullcontext():
        if worker.run():
            if arguments.drain:
                _tell_of_tasks_left(bus)
            return int(until is not Until.STOPPED and bool(bus.spool.damage()))
    if any(parcel.kind == "result" for parcel in bus.spool.parcels()):
        say("a result is not delivered; it is kept here, and the next sync sends it")
    return 1


def _advise_compaction(bus: Bus, is_advised: bool) -> bool:
    """Give the advice once while it holds, and return whether it does."""
    with suppress(BusError, OSError):
        if (advice := compaction_advice(bus)) and not is_advised:
            say(advice[0])
        return bool(advice)
    return is_advised


def _tell_of_tasks_left(bus: Bus) -> None:
    left = open_tasks(bus)
    if count := sum(waits_for(task, AgentResting) for task in left):
        say(f"{counted(count, 'task')} left queued for an agent that rests")
    if count := sum(waits_for(task, NoSandbox) for task in left):
        say(f"{counted(count, 'task')} left queued for an agent that lacks its sandbox")
    if count := sum(waits_for(task, NeedsApproval) for task in left):
        tasks = "1 task awaits" if count == 1 else f"{count:,} tasks await"
        say(f"{tasks} approval; see `a2a-tui escalations`")


def _print(event: Event) -> None:
    match event:
        case TaskStarted(task_id, agent):
            say(f"{agent} started {task_id}")
        case TaskFinished(task_id, agent, check_failed=True):
            mend = f"`a2a-tui code fix {shlex.quote(task_id)}` sends it back"
            say(f"{agent} finished {task_id}: {CHECK_FAILED}; {mend}")
        case TaskFinished(task_id, agent, was_steered=True):
            say(f"{agent} stopped {task_id}: it was steered")
        case TaskFinished(task_id, agent, state):
            say(f"{agent} finished {task_id}: {state}")
        case Notice(text):
            say(text)
