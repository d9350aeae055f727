"""`report`: volume, failures, time to answer and cost over a period."""

import shutil
import sys
from argparse import ArgumentParser, Namespace
from datetime import datetime

from a2a_tui.cli.arguments import add_examples, bind
from a2a_tui.cli.open_bus import open_chosen_bus, tell_if_out_of_date
from a2a_tui.cli.output import say, show, show_json, show_table
from a2a_tui.errors import InputError
from a2a_tui.queries.report import GROUPINGS, HEADINGS, read_report, read_since
from a2a_tui.text import one_line

_BARS = 12


def declare_report(verb: ArgumentParser) -> None:
    bind(verb, report, json=True)
    about = "only tasks sent since then, such as 7d, yesterday or 2026-05-20"
    verb.add_argument("--since", metavar="WHEN", help=about)
    about = "what each row stands for (default: agent)"
    verb.add_argument("--by", type=str.lower, choices=GROUPINGS, default="agent", help=about)
    verb.add_argument("--csv", action="store_true", help="print CSV for a spreadsheet")
    add_examples(verb, "report --since 7d", "report --by batch --csv > report.csv")


def report(arguments: Namespace) -> int:
    if arguments.json and arguments.csv:
        raise InputError("give --json or --csv, not both")
    now, by = datetime.now(), arguments.by
    since = None if arguments.since is None else read_since(arguments.since, now)
    found = read_report(bus := open_chosen_bus(arguments), since)
    tell_if_out_of_date(bus)
    if arguments.json:
        show_json([row.as_json() for row in found.rows(by)])
    elif arguments.csv:
        sys.stdout.buffer.write(found.as_csv(by))
    elif not found.tasks:
        say("no tasks" if since is None else f"no task was sent {found.period}")
    else:
        from a2a_tui.charts.draw import draw

        rows, total = found.rows(by), found.total()
        cells = ([one_line(row.name, 30), *row.cells()] for row in (*rows, total))
        show_table((by.upper(), *HEADINGS), cells)
        show("")
        width = min(shutil.get_terminal_size().columns, 80)
        show(
            "\n".join(line.plain.rstrip() for line in draw(found.volume(total, _BARS, now), width))
        )
        say(f"Tasks {found.period}. MEDIAN is the time to answer; COST is what agents reported.")
    return 0
