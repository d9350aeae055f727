"""A task's chart, as pictures that can be saved like its other files."""

from collections.abc import Generator
from functools import partial

from a2a_tui.bus.bus import Bus
from a2a_tui.charts.chart import Chart, chart_in
from a2a_tui.charts.picture import FORMATS, picture
from a2a_tui.queries.task_detail import Detail
from a2a_tui.queries.task_files import Part, TaskFile


def pictures_of(bus: Bus, detail: Detail) -> list[TaskFile]:
    """Return a file for each format, which is made when it is read, or none if it has no chart."""
    if (chart := chart_in(detail.answer.get("result"))) is None:
        return []
    root = bus.root if detail.task.sealed else None
    return [
        TaskFile(Part.PICTURE, f"chart.{form}", form, 0, "", partial(_pieces, chart, form), root)
        for form in FORMATS
    ]


def _pieces(chart: Chart, form: str) -> Generator[bytes, None, None]:
    yield picture(chart, form)
