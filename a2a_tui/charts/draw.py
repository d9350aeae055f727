"""Draw a chart as lines of text.

Plotille plots the lines and points. Each of its canvases is an object of its own, so any
thread may draw, which plotext's one global figure would not allow. No label is passed to it.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise

from rich.bar import END_BLOCK_ELEMENTS, FULL_BLOCK
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from a2a_tui.charts.chart import Chart, Point
from a2a_tui.text import one_line

_COLOURS = ("cyan", "yellow", "magenta", "green", "blue", "default")
_FILLS = "█▒▓░#=+o*x"
_SIGNS = "●▲■◆▼○△□◇▽"
_SIZES = "·•●"
_NO_DOTS = "\u2800"
_NARROWEST, _WIDEST = 24, 140
_MOST_ROWS = 31
"""More bars than this along a scale stand upright, so that all are in view together."""
_MOST_ROWS_OF_SERIES = 1200


@dataclass(frozen=True)
class Drawing:
    """A chart that Rich draws at the width that it has."""

    chart: Chart

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield from draw(self.chart, options.max_width)


def draw(chart: Chart, width: int) -> list[Text]:
    width = min(max(width, _NARROWEST), _WIDEST)
    most = _MOST_ROWS if len(chart.series) == 1 else _MOST_ROWS_OF_SERIES
    if chart.mark == "bar" and (chart.scale == "category" or len(chart.points) <= most):
        return [Text(chart.title, "bold"), *_bar_chart(chart, width)]
    return [Text(chart.title, "bold"), *_plot(chart, width, _height(width))]


def _height(width: int) -> int:
    """Return an odd number of rows, so that one is the middle. Seven fit a console of 80x24."""
    return min(max((width - 40) // 5, 7), 17) | 1


def bars(
    rows: Sequence[tuple[str, float]], width: int, words: Callable[[float], str] | None = None
) -> list[Text]:
    """Return a line for each row: its label, its value in `words`, and a bar."""
    return _bars([(label, {0: value}) for label, value in rows], width, words or figure)


def figure(value: float) -> str:
    """Return a number with at least four significant digits, and all of its whole part."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _bar_chart(chart: Chart, width: int) -> list[Text]:
    name, series = _x_names(chart), chart.series
    stacks: dict[float, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    labels = {}
    for point in chart.points:
        end = "" if point.x_end is None else f" to <{name(point.x_end)}"
        labels[point.x] = name(point.x) + end
        stacks[point.x][series.index(point.series)] += point.y
    if len(series) == 1 or (chart.is_stacked and all(point.y >= 0 for point in chart.points)):
        rows = [(labels[x], stack) for x, stack in stacks.items()]
        return [*_bars(rows, width, figure), *_legend(series, _FILLS)]
    rows = [
        (f"{one_line(labels[x], max(width // 6, 10))} · {series[at]}", {at: value})
        for x, stack in stacks.items()
        for at, value in sorted(stack.items())
    ]
    return _bars(rows, width, figure)


def _bars(
    rows: Sequence[tuple[str, dict[int, float]]], width: int, words: Callable[[float], str]
) -> list[Text]:
    """Draw rows that each have a label, and a value for each series by its number."""
    labels = [Text(one_line(label)) for label, _ in rows]
    totals = [sum(parts.values()) for _, parts in rows]
    figures = [words(total) for total in totals]
    label_width = min(max((label.cell_len for label in labels), default=0), width * 2 // 5)
    figure_width = max(map(cell_len, figures), default=0)
    room = max(width - label_width - figure_width - 2, 1)
    low = min([0, *totals])
    span = max([0, *totals]) - low or 1
    is_plain = all(parts.keys() == {0} for _, parts in rows)
    for line, said, total, (_, parts) in zip(labels, figures, totals, rows, strict=True):
        line.truncate(label_width, overflow="ellipsis", pad=True)
        line.append(f" {said:>{figure_width}} " + " " * int((min(total, 0) - low) / span * room))
        lengths = {at: abs(value) / span * room for at, value in sorted(parts.items())}
        if is_plain:
            whole, eighths = divmod(int(lengths[0] * 8), 8)
            line.append(FULL_BLOCK * whole + END_BLOCK_ELEMENTS[eighths].strip(), _colour(0))
            continue
        edges = map(int, accumulate(lengths.values(), initial=0.0))
        for at, (start, end) in zip(lengths, pairwise(edges), strict=True):
            line.append(_FILLS[at] * (end - start), _colour(at))
    return labels


def _plot(chart: Chart, width: int, height: int) -> list[Text]:
    values = [point.y for point in chart.points]
    low, high = _round_range(values if chart.mark == "point" else [0, *values])
    ticks = {0: high, height // 2: (low + high) / 2, height - 1: low}
    labels = {row: f"{value:,.10g}" for row, value in ticks.items()}
    margin = max(map(len, labels.values()))
    room = max(width - margin - 2, 4)
    first, last = _middle(chart.points[0]), max(map(_middle, chart.points))

    def across(x: float) -> float:
        return max(x - first, 0) / (last - first) if last > first else 0.5

    def dot(x: float, y: float) -> tuple[int, int]:
        up = (y - low) / (high - low)
        return round(across(x) * (room * 2 - 1)), round(up * (height * 4 - 1))

    layers = [_layer(chart, at, dot, room, height) for at in range(len(chart.series))]
    lines = [Text(chart.titles["y"], "dim")] if chart.mark == "point" else []
    for row in range(height):
        line = Text()
        line.append(f"{labels.get(row, ''):>{margin}} {'┤' if row in labels else '│'}", "dim")
        for cells in zip(*(layer[row] for layer in layers), strict=True):
            # A sign or a size lies over another series' dots.
            at = max(range(len(cells)), key=lambda n: (cells[n] != " ", cells[n] < _NO_DOTS))
            line.append(cells[at], _colour(at))
        lines.append(line)
    rule = _x_axis(chart, lambda x: round(across(x) * (room * 2 - 1)) // 2, room)
    lines.append(Text(f"{'':{margin}} └{rule}", "dim"))
    if chart.scale != "time":
        lines.append(Text(f"{'':{margin}}  {chart.titles['x']}", "dim"))
    if "size" in chart.titles and len(layers) == 1:
        most = figure(max(point.size or 0 for point in chart.points))
        lines.append(Text(f"{chart.titles['size']}: {' '.join(_SIZES)} up to {most}", "dim"))
    return [*lines, *_legend(chart.series, _SIGNS)]


def _layer(
    chart: Chart, at: int, dot: Callable[[float, float], tuple[int, int]], width: int, height: int
) -> list[str]:
    """Return the rows of one series, without colour."""
    from plotille import Canvas

    canvas = Canvas(width, height, xmax=width * 2, ymax=height * 4)
    name, is_alone = chart.series[at], len(chart.series) == 1
    points = [point for point in chart.points if point.series == name]
    dots = [dot(_middle(point), point.y) for point in points]
    largest = max(abs(point.size or 0) for point in points) or 1
    if chart.mark == "point":
        for point, (x, y) in sorted(zip(points, dots, strict=True), key=lambda p: p[0].size or 0):
            size = _SIZES[min(int(3 * math.sqrt(abs(point.size or 0) / largest)), 2)]
            marker = _SIGNS[at] if not is_alone else "•" if point.size is None else size
            canvas.point(x, y, marker=marker)
    elif chart.mark == "bar" and is_alone:
        for x, y in set(dots):
            canvas.line(x, dot(0, 0)[1], x, y)
    else:
        for start, end in set(pairwise([dots[0], *dots])):
            canvas.line(*start, *end)
        if not is_alone:
            canvas.point(*dots[-1], marker=_SIGNS[at])
    return canvas.plot("\n").replace(_NO_DOTS, " ").split("\n")


def _x_axis(chart: Chart, column: Callable[[float], int], width: int) -> str:
    """Return the rule under a plot, with a tick and a name for as many of the points as fit."""
    name, rule = _x_names(chart), ""
    for x in sorted({_middle(point) for point in chart.points}):
        at, label = column(x), one_line(name(x), 16)
        # A name follows its tick, but at the right edge it comes before it.
        is_at_edge = at + cell_len(label) + 2 > width
        tick = f" {label}┴" if is_at_edge else f"┴{label} "
        gap = (at + 1 - cell_len(tick) if is_at_edge else at) - cell_len(rule)
        if gap >= (3 if rule else 0):
            rule += "─" * gap + tick
    return rule + "─" * (width - cell_len(rule))


def _x_names(chart: Chart) -> Callable[[float], str]:
    if chart.scale == "category":
        return lambda x: chart.categories[int(x)]
    if chart.scale == "number":
        return lambda x: f"{x:.10g}"

    def written(x: float) -> str:
        return f"{datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=x)}"[:19]

    moments = {written(point.x) for point in chart.points}
    ends = ("-01-01 00:00:00", "-01 00:00:00", " 00:00:00", ":00", "")
    shared = next(end for end in ends if all(moment.endswith(end) for moment in moments))
    return lambda x: written(x).removesuffix(shared)


def _round_range(values: list[float]) -> tuple[float, float]:
    """Return round numbers that enclose the values."""
    low, high = min(values), max(values)
    span = max(high - low, abs(high) * 1e-6, 1e-100) if high > low else abs(high) or 1
    step = 10 ** math.floor(math.log10(span / 2))
    low, high = math.floor(low / step) * step, math.ceil(high / step) * step
    return low, max(high, low + step)


def _middle(point: Point) -> float:
    return point.x if point.x_end is None else (point.x + point.x_end) / 2


def _legend(series: list[str], signs: str) -> Iterator[Text]:
    if len(series) > 1:
        keys = (Text.assemble((signs[n], _colour(n)), f" {name}") for n, name in enumerate(series))
        yield Text("  ").join(keys)


def _colour(at: int) -> str:
    return _COLOURS[at % len(_COLOURS)]
