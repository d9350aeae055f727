"""`escalations` and `resolve`: list what needs a person, and decide it."""

import difflib
import shlex
import sys
import textwrap
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from a2a_tui.cli.arguments import (
    add_examples,
    add_reason,
    bind,
)
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show, show_json
from a2a_tui.escalations.decide import list_escalations, preview, resolve
from a2a_tui.escalations.side_by_side import lines_of, shown_path
from a2a_tui.protocol.escalation import ANSWERABLE, UNRECORDED, Escalation, Side
from a2a_tui.protocol.escalation_words import heading_of
from a2a_tui.text import one_line, short_id
from a2a_tui.trust.participants import is_alone

_COMPARED_LINES = 2000
_FRESH_SECONDS = 60
_WIDTH = 78


def declare_escalations(verb: ArgumentParser) -> None:
    bind(verb, list_, json=True)
    verb.add_argument("id", metavar="ID", nargs="?", help="show this one with its two sides")


def declare_resolve(verb: ArgumentParser) -> None:
    bind(verb, decide)
    verb.add_argument("id", metavar="ID", help="the escalation's id")
    verb.add_argument("--action", metavar="A", required=True, help="one that `escalations` lists")
    add_reason(verb)
    verb.add_argument("--dry-run", action="store_true", help="only say what it would do")
    add_examples(
        verb,
        "resolve 3c9d41e0 --action requeue --dry-run",
        "resolve 3c9d41e0 --action requeue --reason 'The laptop is off'",
    )


def list_(arguments: Namespace) -> int:
    bus, wanted = open_chosen_bus(arguments), arguments.id or ""
    found = [
        escalation
        for escalation in list_escalations(bus)
        if escalation.id.startswith(wanted) or (escalation.task_id or "").startswith(wanted)
    ]
    if arguments.json:
        show_json([_as_json(escalation) for escalation in found])
        return 0
    if found:
        show("\n\n".join("\n".join(_lines(item, in_full=bool(wanted))) for item in found))
        sys.stdout.flush()
        which = found[0].id if len(found) == 1 else "ID"
        say("" if wanted else f"\nCompare:  a2a-tui escalations {which}")
        say(f"Preview:  a2a-tui resolve {which} --action ACTION --dry-run")
        is_optional = all(item.kind in UNRECORDED for item in found) or is_alone(bus)
        reason = "" if is_optional else " --reason TEXT"
        say(f"Decide:   a2a-tui resolve {which} --action ACTION{reason}")
    else:
        say("no such escalation is open" if wanted else "nothing needs a person")
    if bus.remote_url and time.time() - bus.link().synced_at > _FRESH_SECONDS:
        say("This is what the clone knew at its last sync; `a2a-tui sync` fetches the rest.")
    return 0


def decide(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    if arguments.dry_run:
        previewed = preview(bus, arguments.id, arguments.action)
        files = ["", "File by file:", *(f"  {move}" for move in previewed.plain_moves)]
        show("\n".join([*previewed.effects, *(files if previewed.plain_moves else [])]))
        sys.stdout.flush()
        say("This was a preview; nothing was done.")
        return 0
    say(f"Decided: {resolve(bus, arguments.id, arguments.action, arguments.reason)}.")
    return 0


def _as_json(escalation: Escalation) -> dict[str, Any]:
    return {
        "id": escalation.id,
        "task_id": escalation.task_id,
        "kind": escalation.kind,
        "detail": escalation.detail,
        "actions": [action.name for action in escalation.actions],
    }


def _lines(escalation: Escalation, *, in_full: bool) -> Iterator[str]:
    task = f"  task {short_id(escalation.task_id)}" if escalation.task_id else ""
    yield f"{escalation.id}  {heading_of(escalation.kind)}{task}"
    for line in escalation.detail.splitlines():
        wrapped = textwrap.wrap(line, _WIDTH, break_long_words=False, break_on_hyphens=False)
        yield from (f"  {part}" for part in wrapped)
    yield from (f"    {line}".rstrip() for line in _sides(escalation, in_full=in_full))
    if escalation.kind in ANSWERABLE:
        yield f"  To answer: a2a-tui answer {shlex.quote(short_id(escalation.task_id or ''))} TEXT"
    yield (
        "  Otherwise:"
        if escalation.kind in ANSWERABLE
        else "  Choices for --action, the safest first:"
    )
    width = max(len(action.name) for action in escalation.actions)
    yield from (f"    {action.name:{width}}  {action.label}" for action in escalation.actions)


def _sides(escalation: Escalation, *, in_full: bool) -> Iterator[str]:
    if not in_full:
        yield from (_in_brief(escalation, side) for side in escalation.sides)
    elif escalation.has_two_versions:
        left, right = escalation.sides
        yield from ("", f"- {_heading(escalation, left)}", f"+ {_heading(escalation, right)}", "")
        yield from (*_differences(lines_of(escalation, left), lines_of(escalation, right)), "")
    else:
        for side in escalation.sides:
            yield from (
                "",
                _heading(escalation, side),
                *(f"  {line}" for line in lines_of(escalation, side)),
            )
        yield ""


def _in_brief(escalation: Escalation, side: Side) -> str:
    """Return a side's heading. One that is a list, and no file, has its items too."""
    if side.path or not side.text:
        return _heading(escalation, side)
    return one_line(f"{side.label}: {', '.join(side.text.splitlines())}", 200)


def _heading(escalation: Escalation, side: Side) -> str:
    facts = ", ".join(filter(None, (side.author and f"by {side.author}", side.time)))
    signed = f" ({side.signature})" if side.signature else ""
    return one_line(
        f"{': '.join(filter(None, (side.label, facts or shown_path(escalation, side))))}{signed}",
        500,
    )


def _differences(left: list[str], right: list[str]) -> Iterator[str]:
    if left == right:
        yield from (*left, "(both sides read the same)")
        return
    starts = left[:_COMPARED_LINES], right[:_COMPARED_LINES]
    changes = list(difflib.unified_diff(*starts, lineterm="", n=20))[3:]
    yield from ("..." if line[0] == "@" else f"{line[0]} {line[1:]}" for line in changes)
    if starts != (left, right):
        yield f"(only the first {_COMPARED_LINES} lines were compared)"
