"""Tables that wrap prose to fit, and scroll rather than cut a figure."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

MAX_ROWS = 200
MAX_COLUMNS = 40
_WIDEST_WORD = 32
_WIDEST_CELL = 100
_GAP = 2


@dataclass(frozen=True)
class Grid:
    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        shown = [self.header, *self.rows[:MAX_ROWS]]
        count = max(map(len, shown))
        columns = [
            [row[index] if index < len(row) else Text() for row in shown]
            for index in range(min(count, MAX_COLUMNS))
        ]
        gaps = _GAP * (len(columns) - 1)
        widths = _fit(columns, options.max_width - gaps)
        table = Table(
            box=box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            padding=(0, 1, 0, 0),
            border_style="dim",
        )
        for (title, *cells), width in zip(columns, widths, strict=True):
            numeric = all(_is_figure(cell.plain) for cell in cells)
            for cell in (title, *cells):
                cell.justify = None  # The column decides.
            table.add_column(
                title, width=width, overflow="fold", justify="right" if numeric else "left"
            )
        for row in list(zip(*columns, strict=True))[1:]:
            table.add_row(*row)
        yield from console.render(table, options.update_width(max(1, sum(widths) + gaps)))
        if len(self.rows) > MAX_ROWS:
            yield Text(f"Only the first {MAX_ROWS} rows are shown.", "dim")
        if count > MAX_COLUMNS:
            yield Text(f"Only the first {MAX_COLUMNS} of {count} columns are shown.", "dim")


def _is_figure(text: str) -> bool:
    return text == "null" or not text.strip("0123456789.,+-%e() ")


def _fit(columns: list[list[Text]], room: int) -> list[int]:
    """Narrow the columns that can wrap between words, until all fit or none can."""
    widths = [min(_WIDEST_CELL, max(1, *(cell.cell_len for cell in cells))) for cells in columns]
    floors = [_longest_word(cells) for cells in columns]
    while sum(widths) > room:
        slack, index = max((widths[i] - floor, i) for i, floor in enumerate(floors))
        if slack <= 0:
            break
        widths[index] -= 1
    return widths


def _longest_word(cells: list[Text]) -> int:
    lengths = (cell_len(word) for cell in cells for word in cell.plain.split())
    return min(_WIDEST_WORD, max(lengths, default=1)) or 1
