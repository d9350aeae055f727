"""The profile as a Markdown report."""

from collections.abc import Iterator
from typing import Any

from a2a_tui.agents.analyst.markdown import bullets, escaped, paragraph, table
from a2a_tui.text import counted

_SHORT_TYPES = {"TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ"}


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
    elif "understood" in result:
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
