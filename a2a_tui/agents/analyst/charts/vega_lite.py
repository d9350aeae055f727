"""The visualization_spec capability.

The data's fields are called x, y and so on, as Vega-Lite reads dots and brackets in a name as a
path. A column's name appears only as a title.
"""

import json
import math
from dataclasses import dataclass, field
from typing import Any

from a2a_tui.agents.analyst.attachments import attached_files, chosen_table, load_tables
from a2a_tui.agents.analyst.charts.choice import (
    MAX_CATEGORIES,
    MAX_COLORS,
    CannotChart,
    Choice,
    choose,
    is_moment,
    is_number,
    mentions_chart,
    names_in,
    own_words,
    query_to_chart,
)
from a2a_tui.agents.analyst.charts.query_result import query_chart
from a2a_tui.agents.analyst.database import Column, Database, Table, finite
from a2a_tui.agents.analyst.histogram_bins import Bins, number_bins, period
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.profiling import table_profile
from a2a_tui.agents.analyst.task_history import NotUnderstood, Step, invalid, steps_of
from a2a_tui.agents.handler import Job
from a2a_tui.text import counted, one_line

SPEC = "chart.vl.json"
SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
_MAX_PERIODS, _MAX_BINS = 120, 25
_MAX_POINTS = 2000
"""For a period that the sender chose."""


@dataclass
class Axis:
    sql: str
    encoding: dict[str, Any]
    label: str
    bins: Bins | None = None
    notes: list[str] = field(default_factory=list)


def chart(job: Job, database: Database) -> dict[str, Any]:
    tables = load_tables(job, database, attached_files(job))
    steps = own_words(steps_of(job), tables)
    names = [column.name for table in tables for column in table.columns]
    try:
        if query := query_to_chart(steps, names):
            spec = {"$schema": SCHEMA, **query_chart(*query)}
            left = query[0]["row_count"] - len(spec["data"]["values"])
            notes = [f"Left out {counted(left, 'row')} with a null."] if left else []
            return {"summary": _saved(job, spec), "notes": notes, "spec": spec}
        table = chosen_table(job, tables, {name for s in steps for name in names_in(s, names)})
        return _chart(job, database, table, steps)
    except CannotChart as reason:
        is_question = "?" in job.text and not mentions_chart(job.text)
        raise NotUnderstood(
            str(reason), tables, may_be_a_question=is_question, wants_chart=not is_question
        ) from None


def _chart(job: Job, database: Database, table: Table, steps: list[Step]) -> dict[str, Any]:
    profile = table_profile(database, table)
    distinct = {each["name"]: each["distinct_count"] for each in profile["columns"]}
    choice = choose(steps, table.columns, distinct)
    few = distinct[choice.x.name] <= MAX_CATEGORIES and choice.y and choice.mark != "point"
    axes = {"x": _axis(database, table, choice.x, binned=not few, by=choice.period)}
    is_cloud = axes["x"].bins and not choice.aggregate and choice.mark in (None, "point")
    if choice.y and is_cloud:
        axes["y"] = _axis(database, table, choice.y, binned=True)
    if choice.color:
        axes["color"] = _categories(database, table, choice.color, MAX_COLORS)
    spec, covered = _spec(database, table, choice, axes)
    if choice.period and (count := len(spec["data"]["values"])) > _MAX_POINTS:
        raise CannotChart(f"By {choice.period} it would have {count:,} points, which is too many.")
    notes = [*profile["notes"], *(note for axis in axes.values() for note in axis.notes)]
    if left := profile["row_count"] - covered:
        notes.append(f"Left out {counted(left, 'row')} of {profile['row_count']:,}.")
    summary = _saved(job, spec)
    if not choice.named:
        summary += " (no column was named)"
    if len(steps) > 1 and steps[1].result.get("spec") == spec:
        summary = f"Unchanged: name other columns, a mark or an aggregate. {summary}"
    return {"summary": summary, "file": table.file_name, "notes": notes, "spec": spec}


def _saved(job: Job, spec: dict[str, Any]) -> str:
    """Write the specification to its file, and return the summary."""
    text = json.dumps(spec, indent=2, ensure_ascii=False)
    (job.output_dir / SPEC).write_text(text + "\n", "utf-8", "replace")
    return f"{spec['mark']['type'].capitalize()} chart: {spec['title']}, in {SPEC}"


def _axis(
    database: Database, table: Table, column: Column, *, binned: bool, by: str | None = None
) -> Axis:
    title, value = one_line(column.name, 60), finite(column.sql, column.type)
    if is_moment(column):
        name = by or period(database, table, column, _MAX_PERIODS)[0]
        start = f"strftime(date_trunc('{name}', {value}::TIMESTAMP), '%Y-%m-%dT%H:%M:%SZ')"
        encoding = {"type": "temporal", "title": title, "scale": {"type": "utc"}}
        return Axis(f"CASE WHEN isfinite({value}) THEN {start} END", encoding, f"{title} ({name})")
    if not is_number(column):
        return _categories(database, table, column, MAX_CATEGORIES)
    if not binned:
        return Axis(f"({value})::DOUBLE", {"type": "ordinal", "title": title}, title)
    bins = number_bins(database, table, column, _MAX_BINS)
    ranges = {"binned": True, "step": float(bins.step)}
    return Axis(
        bins.number(value), {"type": "quantitative", "title": title, "bin": ranges}, title, bins
    )


def _categories(database: Database, table: Table, column: Column, most: int) -> Axis:
    title, text = one_line(column.name, 60), f"left({column.sql}::VARCHAR, 200)"
    top = (
        f"SELECT {text} AS v FROM {table.sql} WHERE v IS NOT NULL "
        f"GROUP BY v ORDER BY count(*) DESC, v LIMIT {most}"
    )
    axis = Axis(
        f"CASE WHEN {text} IN ({top}) THEN {text} END", {"type": "nominal", "title": title}, title
    )
    (count,) = database.row(f"SELECT count(DISTINCT {text}) FROM {table.sql}")
    if count > most:
        axis.notes.append(f"Shows the {most} most frequent of {count:,} values of {quoted(title)}.")
    return axis


def _spec(
    database: Database, table: Table, choice: Choice, axes: dict[str, Axis]
) -> tuple[dict[str, Any], int]:
    """Return the specification, and how many rows it covers."""
    x, measure, label = axes["x"], "1", "Rows"
    aggregate = "count"
    if choice.y and "y" not in axes:
        aggregate = choice.aggregate or "mean"
        measure = f"({finite(choice.y.sql, choice.y.type)})::DOUBLE"
        label = f"{aggregate.capitalize()} of {one_line(choice.y.name, 60)}"
    values, covered = _values(database, table, axes, measure, aggregate)
    encoding = {channel: {"field": channel, **axis.encoding} for channel, axis in axes.items()}
    encoding |= {f"{name}2": {"field": f"{name}2"} for name, axis in axes.items() if axis.bins}
    amount: dict[str, Any] = {"field": "value", "type": "quantitative", "title": label}
    encoding["size" if "y" in axes else "y"] = amount
    usual = "point" if "y" in axes else "line" if is_moment(choice.x) else "bar"
    mark = choice.mark or usual
    if x.encoding["type"] == "nominal":
        encoding["x"]["sort"] = "-y"
    if "color" in axes and mark in ("bar", "area") and aggregate not in ("sum", "count"):
        # Means do not add up, so they must not be stacked.
        amount["stack"] = None
        if mark == "bar" and x.encoding["type"] in ("nominal", "ordinal"):
            encoding["xOffset"] = {"field": "color", "type": "nominal"}
        else:
            encoding["opacity"] = {"value": 0.5}
    spec = {
        "$schema": SCHEMA,
        "title": f"{label} by {' and '.join(axis.label for axis in axes.values())}",
        "width": 600,
        "mark": {"type": mark, "tooltip": True},
        "encoding": encoding,
        "data": {"values": values},
    }
    return spec, covered


def _values(
    database: Database, table: Table, axes: dict[str, Axis], measure: str, aggregate: str
) -> tuple[list[dict[str, Any]], int]:
    keys = ", ".join(axes)
    cells = ", ".join(f"{axis.sql} AS {channel}" for channel, axis in axes.items())
    groups = database.rows(
        f"SELECT count(*), {aggregate}(measure), {keys} FROM (SELECT {cells}, {measure} AS measure "
        f"FROM {table.sql}) WHERE COLUMNS(*) IS NOT NULL GROUP BY {keys} ORDER BY {keys}"
    )
    if not groups:
        raise invalid("No row has a value in each of the columns to chart.")
    values = []
    for _, amount, *group in groups:
        point = {"value": amount}
        for (channel, axis), key in zip(axes.items(), group, strict=True):
            point[channel] = float(axis.bins.edge(key)) if axis.bins else key
            if axis.bins:
                point[f"{channel}2"] = float(axis.bins.edge(key + 1))
        if any(isinstance(each, float) and not math.isfinite(each) for each in point.values()):
            raise invalid("The numbers are too large to chart.")
        values.append(point)
    return values, sum(group[0] for group in groups)
