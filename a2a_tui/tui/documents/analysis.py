"""Show the parts of a result that come with a chart or a query."""

from typing import Any

from rich.console import RenderableType
from rich.text import Text

from a2a_tui.charts.chart import chart_in
from a2a_tui.charts.draw import Drawing
from a2a_tui.text import one_line
from a2a_tui.tui.documents.render import Document, code, note, plain, rule

_MOST_NOTES = 20


def only_names_chart(words: str, result: Any) -> bool:
    """Return whether the analyst's summary adds nothing to its chart, which needs the room."""
    chart = chart_in(result)
    return bool(chart and words == f"{chart.mark.title()} chart: {chart.title}, in chart.vl.json")


def chart_or_query(result: Any) -> tuple[Document, Any]:
    """Return a result's chart or query with its notes, and the rest of the result."""
    blocks: list[RenderableType]
    if chart := chart_in(result):
        blocks = [Drawing(chart), note("Press o to save it as PNG or SVG.")]
        shown = {"spec", "file"}
    elif isinstance(result, dict) and isinstance(result.get("sql"), str) and "rows" in result:
        source = result.get("sql_source")
        blocks = [rule(f"query, {source}" if source else "query"), *code(result["sql"], "sql")]
        # The summary has said how many rows there are.
        shown = {"sql", "sql_source", "row_count", "truncated"}
    else:
        return [], result
    if isinstance(notes := result.get("notes"), list) and len(notes) <= _MOST_NOTES:
        blocks += [plain(f"Note: {one_line(str(each), 600)}", "yellow") for each in notes]
        shown.add("notes")
    return [*blocks, Text()], {key: value for key, value in result.items() if key not in shown}
