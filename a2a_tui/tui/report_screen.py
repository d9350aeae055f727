"""Volume, failures, time to answer and cost, with a plot for the selected row."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from rich.text import Text
from textual.content import Content

from a2a_tui.bus.bus import Bus
from a2a_tui.charts.draw import Drawing
from a2a_tui.git.blob import Blob
from a2a_tui.queries.report import GROUPINGS, HEADINGS, Report, Row, read_report, read_since
from a2a_tui.queries.task_files import Part, TaskFile
from a2a_tui.text import one_line
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES, BackgroundJob
from a2a_tui.tui.detail.files_dialog import SaveDialog
from a2a_tui.tui.documents.render import Document, note, plain
from a2a_tui.tui.table_screen import TableScreen
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.row_list import RowList, Rows

_PERIODS = ("7 days", "30 days", None, "24 hours")
_WIDTHS = (7, 10, 7, 7, 9, 11)
_WIDEST_NAME, _MOST_BARS = 40, 31


class _Line(NamedTuple):
    key: str
    row: Row
    cells: Sequence[str]


class ReportScreen(TableScreen, inherit_bindings=False):
    BINDINGS = keys.bindings(keys.REPORT)
    WRITING_ACTIONS = ()

    def __init__(self, bus: Bus) -> None:
        self._list: RowList[_Line] = RowList(_draw, id="report", empty="Reading the bus…")
        self._plot = DocumentView(id="selected")
        super().__init__("Report", self._list, self._plot, read_only=True)
        self._bus, self._by = bus, GROUPINGS[0]
        self._period: str | None = _PERIODS[0]
        self._report: Report | None = None
        self._reading = BackgroundJob(self, self._read)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_selected)

    def action_reload(self) -> None:
        self._reading.request()

    def action_period(self) -> None:
        self._period = _PERIODS[(_PERIODS.index(self._period) + 1) % len(_PERIODS)]
        self.action_reload()

    def action_group(self) -> None:
        self._by = GROUPINGS[(GROUPINGS.index(self._by) + 1) % len(GROUPINGS)]
        self.action_reload()

    def action_save(self) -> None:
        if self._report:
            name, table = f"report-by-{self._by}.csv", Blob.of(self._report.as_csv(self._by))
            file = TaskFile(Part.ARTIFACT, name, name, table.size(), table.id, table.pieces)
            self.app.push_screen(SaveDialog(file))

    async def _read(self) -> None:
        period, by = self._period, self._by
        try:
            self._report, lines = await asyncio.to_thread(_lines, self._bus, period, by)
        except FAILURES as error:
            failure = [plain(str(error), "red")]
            self._plot.show(None, lambda: failure)
            return
        self._table.border_title = f"Report by {by} · {f'last {period}' if period else 'all time'}"
        self._list.show(Rows(lines, attrgetter("key")))
        self._fit_table(len(lines))
        self.call_after_refresh(self._show_selected)

    def _show_selected(self) -> None:
        width = self._list.scrollable_content_region.width - 2
        self._columns.update(_columns(self._by.upper(), HEADINGS, width))
        if (report := self._report) and (line := self._list.selected):
            bars = min(max(self._plot.size.height - 3, 8), _MOST_BARS)
            self._plot.border_title = Content(one_line(line.row.name, 60))
            self._plot.show(
                line.key, lambda: _describe(report, line.row, bars), stamp=lambda: (line, bars)
            )


def _lines(bus: Bus, period: str | None, by: str) -> tuple[Report, list[_Line]]:
    report = read_report(bus, read_since(period, datetime.now()) if period else None)
    total = report.total()
    lines = [_Line(f"{by} {row.name}", row, row.cells()) for row in report.rows(by)]
    return report, [_Line("", total, total.cells()), *lines]


def _describe(report: Report, row: Row, bars: int) -> Document:
    if not report.tasks:
        return [note(f"No task was sent {report.period if report.since else 'yet'}.")]
    cost = f"Reported use: {row.usage.words}." if row.usage else "No cost was reported."
    return [
        Drawing(report.volume(row, bars, datetime.now())),
        note(f"MEDIAN is the time to answer. {cost}"),
    ]


def _draw(line: _Line, width: int) -> Text:
    text = _columns(one_line(line.row.name), line.cells, width)
    text.stylize("" if line.key else "bold")
    return text


def _columns(name: str, cells: Sequence[str], width: int) -> Text:
    text = Text(name)
    text.truncate(min(max(8, width - sum(_WIDTHS)), _WIDEST_NAME), overflow="ellipsis", pad=True)
    text.append("".join(f"{cell:>{room}}" for cell, room in zip(cells, _WIDTHS, strict=True)))
    text.truncate(max(1, width), overflow="ellipsis")
    return text
