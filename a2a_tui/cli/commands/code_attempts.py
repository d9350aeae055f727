"""`code compare` and `code pick`: judge several agents' attempts at one prompt."""

from argparse import Namespace
from typing import Any

from a2a_tui.admin import compare_attempts
from a2a_tui.admin.compare_attempts import Compared
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show_json, show_table
from a2a_tui.text import short_id


def compare(arguments: Namespace) -> int:
    attempts = compare_attempts.compare(open_chosen_bus(arguments), arguments.id)
    if arguments.json:
        show_json([_as_json(attempt) for attempt in attempts])
    else:
        header = ("ID", "AGENT", "STATE", "CHECK", "FILES", "LINES", "TIME", "COST")
        show_table(header, map(_row, attempts))
    return 0


def pick(arguments: Namespace) -> int:
    bus, status = open_chosen_bus(arguments), 0
    plan = compare_attempts.plan_pick(bus, arguments.id)
    for is_done, words in compare_attempts.carry_out(bus, plan):
        say(words)
        status |= not is_done
    for note in plan.notes:
        say(note)
    if not (plan.to_cancel or plan.to_discard):
        say("no other attempt runs, or has a branch here")
    elif not status:
        say(f"{plan.label}'s attempt is picked")
    return status


def _row(attempt: Compared) -> tuple[str, ...]:
    facts = short_id(attempt.latest.id), attempt.label, attempt.state, attempt.check or ""
    size = str(len(attempt.files)), f"+{attempt.added} -{attempt.removed}"
    cost = attempt.usage.brief if attempt.usage else ""
    return *facts, *(("", "") if attempt.patch is None else size), attempt.duration, cost


def _as_json(attempt: Compared) -> dict[str, Any]:
    has_patch = attempt.patch is not None
    return {
        "id": attempt.first.id,
        "last_id": attempt.latest.id,
        "agent": attempt.first.recipient_id,
        "state": attempt.state,
        "check": attempt.check,
        "changed_files": [file.name for file in attempt.files] if has_patch else None,
        "added": attempt.added if has_patch else None,
        "removed": attempt.removed if has_patch else None,
        "seconds": attempt.seconds,
        "usage": attempt.usage and attempt.usage.as_json(),
    }
