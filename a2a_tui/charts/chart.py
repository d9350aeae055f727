"""A chart as plain labels and numbers, and the reading of one from a Vega-Lite specification.

A specification is another organisation's, and may name URLs or hold expressions. Only what is
read here is ever drawn or saved.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from a2a_tui.text import one_line

MAX_POINTS = 10_000
MAX_CATEGORIES = 200
MAX_SERIES = 10
_LARGEST = 1e100
_MARKS = {"bar": "bar", "line": "line", "area": "area", "point": "point", "circle": "point"}
Scale = Literal["category", "number", "time"]
_SCALES: dict[str, Scale] = {
    "nominal": "category",
    "ordinal": "category",
    "quantitative": "number",
    "temporal": "time",
}
# Any other key, such as `transform` or `aggregate`, could change what the figures mean.
_KEYS = {"$schema", "title", "description", "width", "height", "config", "mark", "encoding", "data"}
_CHANNELS = {"x", "x2", "xOffset", "y", "y2", "color", "size", "opacity", "tooltip"}
_CHANNEL_KEYS = {"field", "type", "title", "sort", "scale", "bin", "stack", "axis", "legend"}


@dataclass(frozen=True)
class Point:
    x: float
    """A number, seconds since 1970, or an index into the chart's categories."""
    y: float
    series: str = ""
    x_end: float | None = None
    """Where its range ends, in a histogram."""
    size: float | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    mark: str
    scale: Scale
    points: list[Point]
    categories: list[str]
    titles: dict[str, str]
    """By channel: x, y, color and size."""
    is_stacked: bool

    @property
    def series(self) -> list[str]:
        return sorted({point.series for point in self.points})


def chart_in(result: object) -> Chart | None:
    """Return the chart that a task's result has as its `spec`."""
    return read_chart(result.get("spec")) if isinstance(result, dict) else None


def read_chart(spec: object) -> Chart | None:
    """Return a single view of inline data as a chart, or None if it cannot be drawn faithfully."""
    match spec:
        case {"data": {"values": list(rows), **other}, "encoding": dict(encoding), **rest} if (
            not other
            and 0 < len(rows) <= MAX_POINTS
            and rest.keys() <= _KEYS
            and encoding.keys() <= _CHANNELS
        ):
            try:
                return _chart(rest, encoding, rows)
            except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
                return None
    return None


def _chart(spec: dict[Any, Any], encoding: dict[str, Any], rows: list[Any]) -> Chart:
    mark = _MARKS[_member(spec["mark"], "type")]
    used = {name: encoding[name] for name in encoding.keys() - {"opacity", "tooltip"}}
    if mark == "bar" and used["y"]["type"] != "quantitative" and "x2" not in used:
        used["x"], used["y"] = used["y"], used["x"]  # The bars lie on their side.
    _check(used, mark)
    scale = _SCALES[used["x"]["type"]]
    cells = [{name: row[channel["field"]] for name, channel in used.items()} for row in rows]
    categories = _categories(cells, used["x"].get("sort", "")) if scale == "category" else []
    places = {category: place for place, category in enumerate(categories)}
    place = {"category": places.__getitem__, "number": _number, "time": _seconds}[scale]
    points = [_point(place(cell["x"]), cell) for cell in cells]
    is_stacked = "xOffset" not in used and used["y"].get("stack", True) in (True, "zero")
    chart = Chart(
        _label(_member(spec.get("title") or "", "text"), 200),
        mark,
        scale,
        sorted(points, key=lambda point: point.x),
        [_label(category) for category in categories],
        {name: _label(channel.get("title") or channel["field"]) for name, channel in used.items()},
        is_stacked and mark in ("bar", "area"),
    )
    if len(chart.series) > MAX_SERIES:
        raise ValueError("too many series")
    return chart if chart.title else replace(chart, title="{y} by {x}".format(**chart.titles))


def _check(used: dict[str, Any], mark: str) -> None:
    """Raise ValueError if the channels ask for a calculation, or for what is not drawn."""
    for channel in used.values():
        ranges, scale = channel.get("bin"), channel.get("scale") or {}
        if (
            not channel.keys() <= _CHANNEL_KEYS
            or (ranges and ranges != "binned" and not ranges["binned"])
            or scale.get("type", "linear") not in ("linear", "utc", "time")
            or channel.get("stack") in ("normalize", "center")
        ):
            raise ValueError("a calculation")
    has_ranges = "x2" in used and used["x"]["type"] != "quantitative"
    has_spans = mark != "point" and used.keys() & {"y2", "size"}
    if used["y"]["type"] != "quantitative" or has_ranges or has_spans:
        raise ValueError("another kind of chart")


def _point(x: float, cell: dict[str, Any]) -> Point:
    y = _number(cell["y"])
    return Point(
        x,
        (y + _number(cell["y2"])) / 2 if "y2" in cell else y,
        _label(cell.get("color", "")),
        _number(cell["x2"]) if "x2" in cell else None,
        _number(cell["size"]) if "size" in cell else None,
    )


def _categories(cells: list[dict[str, Any]], order: object) -> list[Any]:
    totals: dict[Any, float] = {}
    for cell in cells:
        totals[cell["x"]] = totals.get(cell["x"], 0) + _number(cell["y"])
    if len(totals) > MAX_CATEGORIES:
        raise ValueError("too many categories")
    if order in ("x", "y", "-x", "-y"):
        return sorted(totals, key=totals.__getitem__, reverse=order in ("-x", "-y"))
    if order in ("", "ascending", "descending"):
        return sorted(totals, reverse=order == "descending")
    return list(totals)


def _member(value: Any, key: str) -> Any:
    return value[key] if isinstance(value, dict) else value


def _label(value: object, limit: int = 60) -> str:
    if not isinstance(value, str | int | float):
        raise TypeError("no label")
    return one_line(f"{value:.12g}" if isinstance(value, float) else str(value), limit)


def _number(value: Any) -> float:
    if isinstance(value, bool) or not abs(value) < _LARGEST:
        raise ValueError("no number")
    return float(value)


def _seconds(value: Any) -> float:
    moment = datetime.fromisoformat(value + {4: "-01-01", 7: "-01"}.get(len(value), ""))
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp()
