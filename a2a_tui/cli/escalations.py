"""escalations and resolve."""

import difflib
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from a2a_tui.cli.output import say, short, show, show_json
from a2a_tui.cli.which_bus import chosen_bus
from a2a_tui.operations.escalations import list_escalations, preview, resolve
from a2a_tui.protocol.escalation import Escalation
from a2a_tui.text import one_line

_COMPARED_LINES = 2000


def list_(arguments: Namespace) -> int:
    found = list_escalations(chosen_bus(arguments))
    found = [escalation for escalation in found if escalation.id.startswith(arguments.id or "")]
    if arguments.json:
        show_json([_as_json(escalation, in_full=bool(arguments.id)) for escalation in found])
    elif found:
        show("\n\n".join("\n".join(_lines(item, in_full=bool(arguments.id))) for item in found))
        if not arguments.id:
            say("\n`a2a-tui escalations ID` shows the two sides.")
        say("Decide with: a2a-tui resolve ID --action A --reason TEXT   (--dry-run previews)")
    else:
        say("no such escalation is open" if arguments.id else "nothing needs a person")
    return 0


def decide(arguments: Namespace) -> int:
    bus = chosen_bus(arguments)
    if arguments.dry_run:
        show("\n".join(preview(bus, arguments.id, arguments.action)))
        return 0
    resolve(bus, arguments.id, arguments.action, arguments.reason)
    say(f"decided: {arguments.action}")
    return 0


def _as_json(escalation: Escalation, *, in_full: bool) -> dict[str, Any]:
    return {
        "id": escalation.id,
        "task_id": escalation.task_id,
        "kind": escalation.kind,
        "detail": escalation.detail,
        "actions": [action.name for action in escalation.actions],
    } | ({"sides": [asdict(side) for side in escalation.sides]} if in_full else {})


def _lines(escalation: Escalation, *, in_full: bool) -> Iterator[str]:
    task = f"  task {short(escalation.task_id)}" if escalation.task_id else ""
    yield f"{escalation.id}  {escalation.kind}{task}"
    yield from (f"  {line}" for line in escalation.detail.splitlines())
    sides = escalation.sides
    for sign, side in zip("-+" if len(sides) == 2 else " ", sides, strict=False):
        facts = ", ".join(filter(None, (side.label, side.author, side.time)))
        yield f"  {sign} {one_line(facts, 300)}"
    if in_full and len(sides) == 2:
        left, right = (side.text.splitlines()[:_COMPARED_LINES] for side in sides)
        difference = list(difflib.unified_diff(left, right, lineterm="", n=20))[2:]
        yield from (f"    {line}" for line in difference or ["(the two are identical)"])
    elif in_full and sides:
        yield from (f"    {line}" for line in sides[0].text.splitlines())
    width = max(len(action.name) for action in escalation.actions)
    yield from (f"  > {action.name:{width}}  {action.label}" for action in escalation.actions)
