"""Chart the rows that a query gave, which is how a chart comes to filter or calculate."""

import re
from typing import Any

from a2a_tui.agents.analyst.charts.choice import MAX_COLORS, CannotChart
from a2a_tui.charts.chart import MAX_CATEGORIES
from a2a_tui.text import one_line

_MOMENT = re.compile(r"\d{4}-\d\d(-\d\d(T[\d:.]+Z?)?)?")


def query_chart(result: dict[str, Any], mark: str | None) -> dict[str, Any]:
    """Return a specification with the last column as y, the first as x, and between them colour."""
    rows = [row for row in result["rows"] if None not in row]
    names = [one_line(name, 60) for name in result["columns"]]
    if not (
        len(names) in (2, 3)
        and rows
        and all(type(row[-1]) in (int, float) for row in rows)
        and not any(isinstance(cell, dict | list) for row in rows for cell in row)
        and len({tuple(row[:-1]) for row in rows}) == len(rows)
        and (len(names) == 2 or len({row[1] for row in rows}) <= MAX_COLORS)
    ):
        raise CannotChart(
            "To be charted, a query must give a label, then perhaps a second label with at most "
            f"{MAX_COLORS} values, and then one number for each."
        )
    labels = [row[0] for row in rows]
    is_dated = all(_MOMENT.fullmatch(str(label)) for label in labels)
    # Dates in another order are a ranking.
    is_timeline = is_dated and labels == sorted(labels)
    if result.get("truncated") or (not is_timeline and len(set(labels)) > MAX_CATEGORIES):
        raise CannotChart(f"The query's {result['row_count']:,} rows are too many to chart.")
    channels = ("x", "y") if len(names) == 2 else ("x", "color", "y")
    encoding: dict[str, dict[str, Any]] = {
        channel: {"field": channel, "type": "nominal", "title": name}
        for channel, name in zip(channels, names, strict=True)
    }
    encoding["x"] |= (
        {"type": "temporal", "scale": {"type": "utc"}} if is_timeline else {"sort": None}
    )
    encoding["y"] |= {"type": "quantitative", "stack": None}
    mark = mark or ("line" if is_timeline else "bar")
    if "color" in encoding and mark == "bar" and not is_timeline:
        encoding["xOffset"] = {"field": "color", "type": "nominal"}
    return {
        "title": f"{names[-1]} by {' and '.join(names[:-1])}",
        "width": 600,
        "mark": {"type": mark, "tooltip": True},
        "encoding": encoding,
        "data": {"values": [dict(zip(channels, row, strict=True)) for row in rows]},
    }
