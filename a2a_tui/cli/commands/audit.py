"""`audit`: check the whole history; acknowledge findings, export the trail, sign a checkpoint."""

import sys
import time
from argparse import SUPPRESS, ArgumentParser, Namespace
from itertools import groupby
from pathlib import Path

from a2a_tui.audit import findings as acknowledging
from a2a_tui.audit import report
from a2a_tui.audit.commit_scanner import Progress
from a2a_tui.audit.decision_log import decision_log
from a2a_tui.audit.export import as_csv, trail
from a2a_tui.audit.findings import Finding
from a2a_tui.bus.bus import Bus
from a2a_tui.cli.arguments import (
    add_action,
    add_actions,
    add_many,
    add_reason,
    bind,
)
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show, show_json
from a2a_tui.errors import InputError
from a2a_tui.text import one_line
from a2a_tui.trust.checkpoints import Checkpoint, make_checkpoint, read_checkpoint

_CHECKPOINT_BYTES = 2**16


def declare_audit(verb: ArgumentParser) -> None:
    bind(verb, audit, json=True)
    verb.add_argument(
        "--checkpoint", metavar="FILE", type=Path, help="also check the history against this"
    )
    add_many(verb, "--trust", "NAME", "also count what this participant has acknowledged")
    verb.add_argument("--full", action="store_true", help="read every commit again")
    actions = add_actions(verb)
    action = add_action(actions, "acknowledge", acknowledge, "accept findings, with a reason")
    about = "a finding's id, or a commit for all its findings"
    action.add_argument("ids", metavar="ID", nargs="+", help=about)
    add_reason(action)
    add_action(actions, "decisions", decisions, "say who decided what, and why")
    action = add_action(actions, "export", export, "print who did what and when, as CSV")
    action.add_argument("--json", action="store_true", default=SUPPRESS, help="print JSON")
    add_action(actions, "checkpoint", checkpoint, "print a signed note of the newest commit")


def audit(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    given = _read_checkpoint(arguments.checkpoint) if arguments.checkpoint else None
    found = report.audit(
        bus, trust=arguments.trust, checkpoint=given, anew=arguments.full, progress=_progress()
    )
    if arguments.json:
        findings = [finding.as_json() for finding in found.findings]
        show_json({"ok": found.ok, "findings": findings, "head": found.head})
    else:
        for commit, of_commit in groupby(found.findings, lambda finding: finding.commit):
            show("\n".join([f"commit {commit}", *map(_in_words, of_commit), ""]))
        show(found.summary)
    if given:
        say(_about(bus, given))
    if any(finding.fails and finding.is_on_the_bus for finding in found.findings):
        say("If one was deliberate: a2a-tui audit acknowledge ID --reason TEXT")
    return 0 if found.ok else 1


def acknowledge(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    findings = acknowledging.chosen(report.audit(bus, progress=_progress()), arguments.ids)
    say(acknowledging.acknowledge(bus, findings, arguments.reason))
    return 0


def decisions(arguments: Namespace) -> int:
    if arguments.json:
        raise InputError("this list is for reading; `audit export --json` has each decision")
    show(decision_log(open_chosen_bus(arguments), _progress()))
    return 0


def export(arguments: Namespace) -> int:
    rows = trail(open_chosen_bus(arguments), _progress())
    if arguments.json:
        show_json(rows)
    else:
        sys.stdout.buffer.write(as_csv(rows))
    return 0


def checkpoint(arguments: Namespace) -> int:
    bus = open_chosen_bus(arguments)
    sys.stdout.buffer.write(make_checkpoint(bus).encode())
    say(f"signed by {bus.me} with {bus.key().public.fingerprint}")
    return 0


def _in_words(finding: Finding) -> str:
    lines = [f"  {finding.id}  {finding.kind.words}  {one_line(finding.path, 1000)}"]
    lines.append(f"    {one_line(finding.detail, 1000)}")
    if finding.acknowledgement:
        lines.append(f"    {finding.acknowledgement}")
    return "\n".join(lines)


def _read_checkpoint(path: Path) -> Checkpoint:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return read_checkpoint(file.read(_CHECKPOINT_BYTES))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _about(bus: Bus, given: Checkpoint) -> str:
    key = given.key.fingerprint
    note = (
        "" if key in bus.trust()[0].pins.keys else ", which is not pinned here: ask if it is theirs"
    )
    return f"The checkpoint of {given.time} is signed as {given.signer} with {key}{note}."


def _progress() -> Progress:
    due = 0.0

    def tell(words: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            say(words)
            due = time.monotonic() + 5

    return tell
