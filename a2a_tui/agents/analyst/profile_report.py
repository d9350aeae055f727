"""The profile as a Markdown report, with each column's distribution drawn in text."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from rich.cells import cell_len, set_cell_size

from a2a_tui.agents.analyst.column_statistics import present, top_values
from a2a_tui.agents.analyst.database import MOMENT, NUMERIC, UNORDERED, Column, Database, Table
from a2a_tui.agents.analyst.histogram_bins import number_bins, period
from a2a_tui.agents.analyst.markdown import bullets, escaped, paragraph, table
from a2a_tui.text import counted, one_line

_SHORT_TYPES = {"TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ"}
_BINS, _PERIODS, _TOP = 10, 13, 5
_LABEL_WIDTH, _BAR_WIDTH = 24, 24

Bars = list[tuple[str, int]]


def profile_report(
    result: dict[str, Any],
    profiles: list[dict[str, Any]],
    shown: set[str],
    drawings: list[dict[str, str]],
) -> str:
    blocks = []
    if "kept" in result:
        changes = [f"Kept {each}." for each in result["kept"]]
        changes += [f"Replaced {each}." for each in result["replaced"]]
        blocks += [paragraph(result["summary"]), bullets(changes)]
    elif "understood" in result:  # It says which columns were picked.
        blocks.append(paragraph(result["summary"]))
    for profile, drawn in zip(profiles, drawings, strict=True):
        blocks += _table_blocks(profile, shown, drawn)
    if ignored := result.get("ignored_files"):
        blocks += ["# Not read as tables", bullets(ignored)]
    return "\n\n".join(blocks) + "\n"


def _table_blocks(profile: dict[str, Any], shown: set[str], drawn: dict[str, str]) -> Iterator[str]:
    rows = profile["row_count"]
    yield f"# {escaped(profile['file'], 70)}"
    yield f"{counted(rows, 'row')}, {counted(len(profile['columns']), 'column')}."
    if profile["notes"]:
        yield bullets(profile["notes"])
    columns = [column for column in profile["columns"] if column["name"] in shown]
    # Seven figures side by side leave no room for a name or a timestamp, hence two tables.
    if columns:
        yield "## Columns"
        yield table(["Column", "Type", "Nulls", "Distinct"], list(map(_counts, columns)), {2, 3})
    if ranged := [column for column in columns if column["min"] is not None]:
        cells = [[_text(each[key]) for key in ("name", "min", "max", "mean")] for each in ranged]
        yield "## Ranges"
        yield table(["Column", "Min", "Max", "Mean"], cells, {1, 2, 3})
    for column in columns:
        drawing = drawn.get(column["name"])
        if drawing or column.get("top_values"):
            yield f"## {escaped(column['name'], 70)}"
        if drawing:
            yield drawing
        if column.get("top_values"):
            yield from _detail_blocks(column, rows)
    if len(drawn) < len(columns):
        yield paragraph(f"Only the first {len(drawn)} columns are drawn. Name others to see them.")


def _counts(column: dict[str, Any]) -> list[str]:
    kind = _SHORT_TYPES.get(column["type"], column["type"])
    return [column["name"], kind, f"{column['null_count']:,}", f"{column['distinct_count']:,}"]


def _detail_blocks(column: dict[str, Any], rows: int) -> Iterator[str]:
    if quantiles := column.get("quantiles"):
        cells = [_text(value) for value in quantiles.values()]
        yield table(list(quantiles), [cells], set(range(len(cells))))
    frequent = [
        [_text(each["value"]), f"{each['count']:,}", f"{each['count'] / rows:.1%}"]
        for each in column["top_values"]
    ]
    yield table(["Most frequent", "Rows", "Share"], frequent, {1, 2})


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2f}" if 1e4 <= abs(value) < 1e12 else f"{value:.6g}"
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def histogram(database: Database, table: Table, column: Column, figures: dict[str, Any]) -> str:
    """Return a fenced block, or nothing if there is no shape to show."""
    distinct = figures["distinct_count"]
    if distinct < 2 or UNORDERED.fullmatch(column.type):
        return ""
    if NUMERIC.fullmatch(column.type) and distinct > _TOP:
        return _drawn(_number_bars(database, table, column))
    if MOMENT.fullmatch(column.type) and distinct > _TOP:
        return _drawn(*_period_bars(database, table, column))
    top = top_values(database, table, column, _TOP)
    if column.type != "VARCHAR" and distinct <= _TOP:
        top.sort(key=lambda each: each["value"])
    elif top[0]["count"] == 1:
        return ""
    bars = [(str(each["value"]), each["count"]) for each in top]
    (total,) = database.row(f"SELECT count(*) FROM {present(table, column)}")
    rest = total - sum(count for _, count in bars)
    others = f"and {counted(distinct - len(top), 'other value')} in {counted(rest, 'row')}"
    return _drawn(bars, others if rest else "", total)


def _number_bars(database: Database, table: Table, column: Column) -> Bars:
    bins = number_bins(database, table, column, _BINS)
    query = f"SELECT {bins.number('v')}, count(*) FROM {present(table, column)} GROUP BY ALL"
    counts = {int(number): count for number, count in database.rows(query)}
    numbers = range(min(counts), max(counts) + 1)
    edges = [_short(bins.edge(number)) for number in range(numbers.start, numbers.stop + 1)]
    width = max(map(len, edges))
    return [
        (f"{low:>{width}} to <{high}", counts.get(number, 0))
        for number, low, high in zip(numbers, edges, edges[1:], strict=False)
    ]


def _period_bars(database: Database, table: Table, column: Column) -> tuple[Bars, str]:
    name, spelling = period(database, table, column, _PERIODS)
    bars = database.rows(
        f"WITH found AS (SELECT date_trunc('{name}', v::TIMESTAMP) AS start, count(*) AS times "
        f"FROM {present(table, column)} WHERE isfinite(v) GROUP BY ALL) "
        "SELECT strftime(start, ?), coalesce(times, 0) FROM found FULL JOIN "
        f"(SELECT unnest(range(min(start), max(start), INTERVAL '1 {name}')) AS start FROM found) "
        f"USING (start) WHERE times > 0 OR '{name}' <> 'millennium' ORDER BY start",
        spelling,
    )
    return [(label, count) for label, count in bars], f"by {name}"


def _short(edge: Decimal) -> str:
    plain = f"{edge.normalize():f}"
    return plain if len(plain) <= 9 else f"{edge.normalize():e}"


def _drawn(bars: Bars, remark: str = "", total: int = 0) -> str:
    counts = [count for _, count in bars]
    labels = [label if label.isprintable() else one_line(label) for label, _ in bars]
    width = min(max(map(cell_len, labels)), _LABEL_WIDTH)
    lines = []
    for label, count in zip(labels, counts, strict=True):
        if cell_len(label) > width:
            label = set_cell_size(label, width - 1) + "…"
        # Shorter than a line, so that neighbours stay apart. Any row at all leaves a mark.
        bar = "▇" * round(count / max(counts) * _BAR_WIDTH) or "▏" * bool(count)
        figure = f"{count:,}".rjust(len(f"{max(counts):,}"))
        share = count / (total or sum(counts))
        # The figures after it keep a label from closing the fence.
        lines.append(f"{set_cell_size(label, width)}  {figure} {share:4.0%} {bar}".rstrip())
    return "\n".join(["```", *lines, *filter(None, [remark]), "```"])
