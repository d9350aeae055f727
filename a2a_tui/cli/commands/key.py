"""`key`: list, announce, link, rotate, use, revoke, pin and export keys."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from a2a_tui.admin.init_and_join import with_whole_history
from a2a_tui.bus.bus import Bus
from a2a_tui.cli.arguments import (
    add_action,
    add_actions,
    add_many,
    bind,
)
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show, show_json, show_table
from a2a_tui.local.age_keys import age_key_paths
from a2a_tui.trust import key_rotation, keys

_KEY = "a public key, a .pub file, or the start of a fingerprint in `key list`"


def declare_key(verb: ArgumentParser) -> None:
    bind(verb, list_)
    verb.set_defaults(json=False)
    actions = add_actions(verb)
    add_action(actions, "list", list_, "list the keys that this clone knows", json=True)
    add_action(actions, "announce", announce, "let tasks be sealed to you, if `join` could not")
    action = add_action(actions, "link", link, "let another machine of yours sign as you")
    action.add_argument("key", metavar="KEY", nargs="+", help="as `join` printed it there")
    add_action(actions, "rotate", rotate, "retire this clone's key for a new one")
    action = add_action(actions, "use", use, "retire this clone's key for an SSH key of yours")
    action.add_argument("path", metavar="FILE", type=Path, help="its .pub, if ssh-agent holds it")
    action = add_action(actions, "revoke", revoke, "yours for everyone; another's only here")
    action.add_argument("key", metavar="KEY", nargs="+", help=_KEY)
    about = "it was never its name's, so nothing that it signed counts here"
    action.add_argument("--impostor", action="store_true", help=about)
    action = add_action(actions, "pin", pin, "believe a key that you checked with its holder")
    action.add_argument("name", metavar="NAME")
    action.add_argument("key", metavar="KEY", nargs="+", help=_KEY)
    about = "write all that a CI runner needs, with a new key linked to yours"
    action = add_action(actions, "export", export, about)
    action.add_argument("file", metavar="FILE", type=Path)
    add_many(action, "--agent", "NAME", "only this agent")


def list_(arguments: Namespace) -> int:
    found = keys.list_keys(bus := open_chosen_bus(arguments))
    keys.newly_pinned(bus)  # The list shows them.
    if arguments.json:
        show_json([asdict(key) for key in found])
        return 0
    rows = (
        (key.name, key.fingerprint, key.state, "signs here" if key.signs_here else key.how)
        for key in found
    )
    show_table(("NAME", "FINGERPRINT", "STATE", "HOW"), rows)
    opening = [
        (key.name, each.recipient, "in use" if each.in_use else "old", each.file or "")
        for key in found
        for each in key.age_keys
    ]
    if opening:
        show("")
        show_table(("NAME", "KEY THAT OPENS SEALED TASKS", "STATE", "FILE"), opening)
    return 0


def announce(arguments: Namespace) -> int:
    keys.announce_key(bus := _bus(arguments))
    say(f"Tasks can be sealed to {bus.me}, and this machine opens them.")
    return 0


def link(arguments: Namespace) -> int:
    bus, given = _bus(arguments), " ".join(arguments.key)
    text, _, code = given.partition(":") if given.startswith("AAAA") else (given, "", "")
    key_rotation.link_key(bus, key := keys.given_key(bus, text), code.strip())
    keys.newly_pinned(bus)
    say(f"{key.fingerprint} now signs as {bus.me} too.")
    if files := age_key_paths(bus.me):
        say(
            "It opens tasks that are sealed from now on. For earlier ones, copy the *.age-key "
            f"files of {files[0].parent} into that folder there."
        )
    return 0


def rotate(arguments: Namespace) -> int:
    key_rotation.rotate_key(bus := _bus(arguments))
    tell_of_own_key(bus)
    return 0


def use(arguments: Namespace) -> int:
    key_rotation.use_key(bus := _bus(arguments), arguments.path)
    tell_of_own_key(bus)
    say("Sign nothing else with it: a commit signed elsewhere could be merged into this bus.")
    return 0


def revoke(arguments: Namespace) -> int:
    bus = _bus(arguments)
    key, before = keys.given_key(bus, " ".join(arguments.key)), bus.key().public
    if is_ours := bus.trust()[0].is_owners(key.fingerprint) and not arguments.impostor:
        first, *linked = key_rotation.revoke_key(bus, key)
    else:
        first, *linked = key_rotation.revoke_here(bus, key, is_impostors=arguments.impostor)
    say(f"{first} is revoked {'for everyone' if is_ours else 'in this clone only'}.")
    for fingerprint in linked:
        say(f"So is {fingerprint}, which it had linked.")
    if not is_ours:
        say(
            "Its holder's tasks still run on an agent that trusts anyone, and their answers only "
            "get a warning. To end their part in the bus: a2a-tui partner remove NAME --reason TEXT"
        )
    if key == before:
        tell_of_own_key(bus)
    return 0


def pin(arguments: Namespace) -> int:
    bus = _bus(arguments)
    keys.pin_key(bus, arguments.name, key := keys.given_key(bus, " ".join(arguments.key)))
    say(f"{key.fingerprint} counts as {arguments.name}'s in this clone.")
    for other in keys.list_keys(bus):
        if (other.name, other.how, other.state) == (arguments.name, "first sight", "active"):
            undo = f"a2a-tui key revoke --impostor {other.fingerprint}"
            say(f"So does {other.fingerprint}. If it is not theirs: {undo}")
    return 0


def export(arguments: Namespace) -> int:
    from a2a_tui.admin.ci_runner import export_runner

    key = export_runner(bus := _bus(arguments), arguments.file, arguments.agent)
    keys.newly_pinned(bus)
    say(f"{arguments.file} holds a private key that signs as {bus.me}. Keep it secret.")
    say("It also opens all that is sealed to you, from the past until you revoke it.")
    say(f"Run with:    a2a-tui work --once --runner {arguments.file}")
    say(f"Revoke with: a2a-tui key revoke {key.fingerprint}")
    return 0


def tell_of_own_key(bus: Bus) -> None:
    say(f"Your key: {bus.key().public.fingerprint}")
    if line := keys.link_line(bus):
        say(f"{bus.me} has another key on this bus, so what you send here shows as mismatched.")
        say(f"If that is you, run this in the bus on that machine:\n\n  {line}\n")
        say("If it is not, join again under another name.")


def _bus(arguments: Namespace) -> Bus:
    return with_whole_history(open_chosen_bus(arguments))
