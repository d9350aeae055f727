"""`notify`: have workers tell you, by a command or a URL, when something happens."""

import sys
from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime
from typing import Any

from a2a_tui.cli.arguments import add_action, add_actions, add_examples, add_many, bind
from a2a_tui.cli.chosen_tasks import catch_up
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show_json, show_table
from a2a_tui.notifications import manage
from a2a_tui.notifications.event import events_named
from a2a_tui.text import counted


def declare_notify(verb: ArgumentParser) -> None:
    bind(verb, list_)
    verb.set_defaults(json=False)
    actions = add_actions(verb)
    adding = add_action(actions, "add", add, "add a target, or replace the one of that name")
    adding.add_argument("name", metavar="NAME")
    way = adding.add_mutually_exclusive_group(required=True)
    way.add_argument("--command", metavar="CMD", help="it reads the event as JSON on stdin")
    way.add_argument("--url", metavar="URL", help="an Apprise URL; - reads it from stdin")
    about = "needs-you, failed, finished or stalled; default: the first two"
    add_many(adding, "--on", "EVENT", about)
    add_action(actions, "list", list_, "list the targets, and say if one is failing", json=True)
    for name, run, about in (
        ("test", test, "send a test message to a target"),
        ("remove", remove, "remove a target"),
    ):
        add_action(actions, name, run, about).add_argument("name", metavar="NAME")
    add_examples(
        verb,
        "notify add phone --url ntfy://my-secret-topic",
        "notify add log --command 'tee -a events.jsonl' --on finished",
        "notify test phone",
    )


def add(arguments: Namespace) -> int:
    on = events_named(",".join(arguments.on))
    bus, name = open_chosen_bus(arguments), arguments.name
    url = sys.stdin.readline().lstrip("\ufeff") if arguments.url == "-" else arguments.url
    verb = "replaced" if manage.targets_of(bus).has(name) else "added"
    catch_up(bus)  # Or what has happened since the last fetch would pass for news.
    target = manage.add_target(bus, name, command=arguments.command, url=url, on=on)
    say(f"{verb} {name}. From now on, a worker on this clone tells it of: {', '.join(target.on)}")
    if problem := manage.why_unusable(target):
        say(f"warning: {problem}")
    say(f"`a2a-tui notify test {name}` sends it a test message")
    return 0


def list_(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    found, damaged = manage.list_targets(bus), manage.targets_of(bus).damage()
    if arguments.json:
        show_json([_as_json(status) for status in found])
    elif found:
        show_table(("NAME", "EVENTS", "TO", "STATUS"), map(_row, found))
    elif not damaged:
        say("nobody is notified; see `a2a-tui notify add --help`")
    for damage in damaged:
        say(damage.notice)
    return 0


def test(arguments: Namespace) -> int:
    manage.try_target(open_chosen_bus(arguments), arguments.name)
    say(f"{arguments.name} took the test message")
    return 0


def remove(arguments: Namespace) -> int:
    targets, name = manage.targets_of(open_chosen_bus(arguments)), arguments.name
    waiting = targets.backlog(name).waiting if targets.has(name) else 0
    targets.remove(name)
    say(f"removed {name}" + (f", with {counted(waiting, 'unsent event')}" if waiting else ""))
    return 0


def _row(status: manage.TargetStatus) -> list[str]:
    return [status.target.name, ",".join(status.target.on), status.target.shown, status.words]


def _as_json(status: manage.TargetStatus) -> dict[str, Any]:
    target, sent_at = status.target, status.backlog.sent_at
    sent = f"{datetime.fromtimestamp(sent_at, UTC):%Y-%m-%dT%H:%M:%SZ}" if sent_at else None
    return {
        "name": target.name,
        "command": target.shown if target.command else None,
        "url": target.shown if target.url else None,
        "on": target.on,
        "waiting": status.backlog.waiting,
        "last_sent": sent,
        "problem": status.problem,
    }
