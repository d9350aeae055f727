"""Make an SVG or PNG picture of a chart, with Vega's own vl-convert."""

import json
import subprocess
import sys
from typing import Any

from a2a_tui import extras
from a2a_tui.charts.chart import Chart
from a2a_tui.errors import InputError
from a2a_tui.text import one_line

FORMATS = ("png", "svg")
_SECONDS = 60
_SCALES: dict[str, dict[str, Any]] = {
    "category": {"type": "nominal", "sort": None},
    "number": {"type": "quantitative", "scale": {"zero": False}},
    "time": {"type": "temporal", "scale": {"type": "utc"}},
}


def picture(chart: Chart, form: str) -> bytes:
    """Return the picture. A process of its own makes it, as vl-convert loads a JavaScript engine
    that can be neither stopped nor unloaded."""
    extras.require("charts", "vl_convert")
    command, spec = [sys.executable, "-P", "-m", __name__, form], json.dumps(_spec(chart)).encode()
    try:
        done = subprocess.run(command, input=spec, capture_output=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"the picture was not ready after {_SECONDS} s") from None
    if done.returncode:
        cause = one_line(done.stderr.decode(errors="replace")[-300:], 300)
        raise InputError(f"the picture could not be made: {cause}")
    return done.stdout


def _spec(chart: Chart) -> dict[str, Any]:
    """Return a specification of our own, so that none of the sender's URLs or expressions run."""
    first = chart.points[0]
    encoding: dict[str, dict[str, Any]] = {
        "x": dict(_SCALES[chart.scale]),
        "y": {"type": "quantitative", "stack": "zero" if chart.is_stacked else None},
    }
    has_ranges = first.x_end is not None and chart.mark == "bar"
    if "color" in chart.titles:
        encoding["color"] = {"type": "nominal"}
    if first.size is not None:
        encoding["size"] = {"type": "quantitative"}
    for name, channel in encoding.items():
        channel |= {"field": name, "title": chart.titles[name]}
    if has_ranges:
        encoding["x"]["bin"], encoding["x2"] = "binned", {"field": "x2"}
    if "color" in encoding and chart.mark in ("bar", "area") and not chart.is_stacked:
        is_grouped = chart.scale == "category" and chart.mark == "bar"
        encoding |= {"xOffset": {"field": "color"}} if is_grouped else {"opacity": {"value": 0.5}}
    rows = []
    for point in chart.points:
        x = point.x if has_ranges or point.x_end is None else (point.x + point.x_end) / 2
        place = chart.categories[int(x)] if chart.categories else x
        row = {"x": x * 1000 if chart.scale == "time" else place, "x2": point.x_end}
        rows.append(row | {"y": point.y, "color": point.series, "size": point.size})
    return {
        "title": chart.title,
        "width": 600,
        "mark": chart.mark,
        "encoding": encoding,
        "data": {"values": rows},
        # Vega-Lite would paste the titles into the expression that describes each mark.
        "config": {"aria": False},
    }


if __name__ == "__main__":
    import vl_convert

    given = sys.stdin.read()
    sys.stdout.buffer.write(
        vl_convert.vegalite_to_png(given, scale=2, allowed_base_urls=[])
        if sys.argv[1] == "png"
        else vl_convert.vegalite_to_svg(given, allowed_base_urls=[]).encode()
    )
