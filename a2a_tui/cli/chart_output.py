"""Draw a task's chart on a terminal, and save it as a picture."""

import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.cli.output import say
from a2a_tui.errors import BusError, InputError
from a2a_tui.queries.task_detail import Detail
from a2a_tui.text import short_id


def add_save_chart(verb: ArgumentParser) -> None:
    verb.add_argument(
        "--save-chart", metavar="FILE", type=_picture_name, help="save its chart as .png or .svg"
    )


def _picture_name(typed: str) -> Path:
    if (path := Path(typed)).suffix.lower() not in (".png", ".svg"):
        raise ArgumentTypeError("the name must end in .png or .svg")
    return path


def draw_chart(detail: Detail, *, offer_saving: bool) -> None:
    """Draw the task's chart, if it has one and a person is looking."""
    result = detail.answer.get("result")
    if not (isinstance(result, dict) and "spec" in result and sys.stdout.isatty()):
        return
    from rich.console import Console

    from a2a_tui.charts.chart import chart_in
    from a2a_tui.charts.draw import Drawing

    if chart := chart_in(result):
        Console().print("", Drawing(chart))
        if offer_saving:
            named = shlex.quote(short_id(detail.task.id))
            say(f"Save it with: a2a-tui wait {named} --save-chart chart.png")


def save_chart(bus: Bus, detail: Detail, target: Path) -> None:
    from a2a_tui.queries.chart_pictures import pictures_of
    from a2a_tui.queries.task_files import save

    pictures = {Path(file.name).suffix: file for file in pictures_of(bus, detail)}
    if not pictures:
        raise BusError(f"{target} was not saved: the answer has no chart that can be drawn")
    try:
        save(pictures[target.suffix.lower()], target, overwrite=True)
    except OSError as error:
        raise InputError(f"{target} was not saved: {error.strerror}") from error
    say(f"Saved {target}")
