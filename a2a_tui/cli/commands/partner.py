"""`partner`: list who takes part in the bus, remove someone, or take that back."""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from a2a_tui.admin import remove_partner
from a2a_tui.admin.init_and_join import with_whole_history
from a2a_tui.cli.arguments import add_action, add_actions, add_examples, add_reason, bind
from a2a_tui.cli.chosen_tasks import catch_up
from a2a_tui.cli.open_bus import open_chosen_bus, tell_if_out_of_date
from a2a_tui.cli.output import say, show, show_json, show_table
from a2a_tui.protocol.decision import REMOVE, RESTORE
from a2a_tui.queries.partners import Partner, list_partners
from a2a_tui.text import listed, one_line


def declare_partner(verb: ArgumentParser) -> None:
    bind(verb, list_)
    verb.set_defaults(json=False)
    actions = add_actions(verb)
    add_action(actions, "list", list_, "list who takes part, and how far you trust them", json=True)
    for name, about in (
        (REMOVE, "end someone's part in the bus, by a signed decision"),
        (RESTORE, "take a removal back"),
    ):
        action = add_action(actions, name, decide, about)
        action.set_defaults(action=name)
        action.add_argument("name", metavar="NAME")
        add_reason(action)
        action.add_argument("--dry-run", action="store_true", help="only say what it would do")
        action.add_argument("--yes", action="store_true", help="do not ask, even on a terminal")
    add_examples(verb, "partner list", "partner remove acme --reason 'the contract has ended'")


def list_(arguments: Namespace) -> int:
    partners = list_partners(bus := with_whole_history(open_chosen_bus(arguments)))
    tell_if_out_of_date(bus)
    if arguments.json:
        show_json([_as_json(partner) for partner in partners])
        return 0
    header = "NAME", "STATUS", "KEY", "COMPARED", "AGENTS", "TRUSTED BY", "LAST SEEN"
    show_table(header, (row for partner in partners for row in _rows(partner)))
    for partner in partners:
        if removal := partner.removal or partner.undecided:
            advice = "" if partner.removal else " Follow or ignore that in `a2a-tui escalations`."
            said = f"{removal.by} removed {partner.name}: “{one_line(removal.reason)}”."
            say(one_line(said + advice, 500))
    if any(p.keys and not (p.compared or p.removal) for p in partners):
        say("Once you have compared a fingerprint with its holder: a2a-tui key pin NAME KEY")
    return 0


def decide(arguments: Namespace) -> int:
    bus = with_whole_history(open_chosen_bus(arguments))
    action, name = arguments.action, arguments.name
    if not arguments.dry_run:
        remove_partner.check_reason(bus, arguments.reason)
    asks = sys.stdin.isatty() and sys.stdout.isatty() and not arguments.yes
    previewed = None
    if arguments.dry_run or asks:
        catch_up(bus)
        previewed = remove_partner.preview(bus, action, name)
        _show_list(f"If you {action} {one_line(name, 60)}:", previewed)
    if not arguments.dry_run:
        if asks and not _is_confirmed(f"{action.capitalize()} {one_line(name, 60)}?"):
            say("Nothing was done.")
            return 1
        effects = remove_partner.decide(bus, action, name, arguments.reason)
        _show_list(f"{one_line(name, 60)} is {action}d.", [] if effects == previewed else effects)
    _show_list("Left for you to do:", remove_partner.left_to_do(action, name))
    if action == REMOVE and not arguments.dry_run:
        say(f"If this was a mistake: a2a-tui partner restore {shlex.quote(name)} --reason TEXT")
    return 0


def _is_confirmed(question: str) -> bool:
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _show_list(heading: str, lines: Iterable[str]) -> None:
    show("\n".join([heading, *(f"  - {line}" for line in lines)]))


def _rows(partner: Partner) -> Iterable[tuple[str, ...]]:
    """Yield a row, and one more for each further key that counts."""
    keys = [
        (key.fingerprint, "yes" if key.compared else "no")
        for key in partner.keys
        if key.state == "active"
    ] or [("none that counts" if partner.keys else "none (plain git)", "")]
    seen = _moment(partner.last_seen)
    yield (
        f"{partner.name} (you)" if partner.is_me else partner.name,
        partner.status,
        *keys[0],
        listed(partner.agents, 2),
        partner.trust_in_brief,
        f"{seen.astimezone():%Y-%m-%d %H:%M}" if seen else "never",
    )
    yield from (("", "", *key, "", "", "") for key in keys[1:])


def _as_json(partner: Partner) -> dict[str, Any]:
    removal, seen = partner.removal or partner.undecided, _moment(partner.last_seen)
    return {
        "name": partner.name,
        "is_me": partner.is_me,
        "status": partner.status,
        "keys": [asdict(key) for key in partner.keys],
        "compared": partner.compared,
        "agents": partner.agents,
        "trusted_by": partner.trusted_by,
        "open_to": partner.open_to,
        "last_seen": seen and seen.isoformat().replace("+00:00", "Z"),
        "removed": partner.removal is not None,
        "removal": removal and removal.model_dump(include={"by", "reason", "commit", "agents"}),
    }


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(min(max(seconds, 0), 2**34), UTC)
