"""`doctor`: check the set-up, and say how to mend it."""

import sys
from argparse import ArgumentParser, Namespace

from a2a_tui.admin.doctor import Check, check_of, examine
from a2a_tui.cli.arguments import (
    bind,
)
from a2a_tui.cli.open_bus import open_chosen_bus
from a2a_tui.cli.output import say, show, show_json
from a2a_tui.git.damaged_objects import Unrepaired
from a2a_tui.local.irreplaceable_files import Damaged
from a2a_tui.text import one_line

_KEYS = ("name", "ok", "detail", "mend")


def declare_doctor(verb: ArgumentParser) -> None:
    bind(verb, doctor, json=True)


def doctor(arguments: Namespace) -> int:
    try:
        checks = examine(open_chosen_bus(arguments, tell_of_damage=False))
    except Damaged as error:
        checks = [check_of(error.damage)]
    except Unrepaired as error:
        checks = [Check("clone", False, str(error))]
    is_well = all(check.ok for check in checks)
    if arguments.json:
        rows = [{key: getattr(check, key) for key in _KEYS} for check in checks]
        show_json({"ok": is_well, "checks": rows})
    else:
        for check in checks:
            show(f"{'ok' if check.ok else 'FAIL':6}{check.name}: {one_line(check.detail, 2000)}")
            if check.mend:
                show(f"{'':6}{check.mend}")
    sys.stdout.flush()
    for warning in filter(None, (check.warning for check in checks)):
        say(f"warning: {warning}")
    return int(not is_well)
