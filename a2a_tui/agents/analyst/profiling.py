"""The data_profiling capability."""

from dataclasses import dataclass
from typing import Any

from a2a_tui.agents.analyst.attachments import attached_files, conventions_of, load_tables
from a2a_tui.agents.analyst.column_statistics import column_detail, table_figures
from a2a_tui.agents.analyst.database import Database, Table
from a2a_tui.agents.analyst.instruction_words import columns_wanted, in_quotes, without_files
from a2a_tui.agents.analyst.markdown import quoted
from a2a_tui.agents.analyst.profile_options import (
    may_be_a_label,
    narrows,
    says_profile,
    unmet_words,
    wants_detail,
)
from a2a_tui.agents.analyst.profile_report import histogram, profile_report
from a2a_tui.agents.analyst.reading.value_formats import (
    Conventions,
    conventions_in,
    without_conventions,
)
from a2a_tui.agents.analyst.task_history import (
    NotUnderstood,
    Offer,
    open_steps,
    parent_result,
    steps_of,
)
from a2a_tui.agents.handler import Job
from a2a_tui.text import counted, one_line

REPORT = "profile.md"
MAX_HISTOGRAMS = 40
WHOLE_PROFILE = Offer("A profile of the whole table", "profile")


@dataclass(frozen=True)
class Focus:
    shown: set[str]
    """The columns in the report. The result always lists them all."""
    detailed: set[str]
    description: str
    """Empty if the text asked for nothing that we know."""


def profile_tables(job: Job, database: Database) -> dict[str, Any]:
    files = attached_files(job)
    inherited = any(path.parent != job.input_dir for path in files)
    follows = not all(step.was_asked_back for step in steps_of(job)[1:])
    said = conventions_in(job.params, job.text)
    told = conventions_of(job)
    if inherited:
        order = [each.get("file") for each in _parent_tables(job)]
        files.sort(key=lambda path: order.index(path.name) if path.name in order else len(order))
    tables = load_tables(job, database, files)
    focus = _asked_focus(job, database, tables, follows=follows)
    profiles = [_profile(database, table, focus) for table in tables]
    result = {"summary": _summary(profiles), **profiles[0], "tables": profiles}
    if ignored := sorted({path.name for path in files} - {table.file_name for table in tables}):
        result["ignored_files"] = ignored
    if told:
        result["conventions"] = told
    if follows:
        result |= _changes(job, result["summary"], focus, inherited=inherited, said=said)
    elif focus.description:
        result |= {"summary": _showing(focus, result["summary"]), "understood": True}
    drawings = [
        _drawings(database, table, profile, focus)
        for table, profile in zip(tables, profiles, strict=True)
    ]
    report = profile_report(result, profiles, focus.shown, drawings)
    (job.output_dir / REPORT).write_text(report, encoding="utf-8", errors="replace")
    if len(profiles) == 1:
        del result["tables"]
    return result


def _parent_tables(job: Job) -> list[dict[str, Any]]:
    tables = parent_result(job).get("tables")
    return [each for each in tables if isinstance(each, dict)] if isinstance(tables, list) else []


def _column_names(tables: list[Table]) -> list[str]:
    return list(dict.fromkeys(column.name for table in tables for column in table.columns))


def _asked_focus(job: Job, database: Database, tables: list[Table], *, follows: bool) -> Focus:
    """Return what the request asks of the profile. Raise NotUnderstood if it asks for more."""
    steps = steps_of(job)
    step, *unanswered = open_steps(steps)
    settles = bool(conventions_in(step.params, step.text))
    # "Day first" mends a request that failed, whose own words still stand.
    asked = " ".join(each.text for each in [*reversed(unanswered if settles else []), step])
    files = [table.file_name for table in tables]
    text = without_files(without_conventions(asked), files, _column_names(tables))
    is_first = len(unanswered) == len(steps) - 1 and (settles or not follows)
    focus = _focus(text if not is_first or narrows(text) else "", tables)
    is_reply = bool(unanswered) and unanswered[0].was_asked_back
    has_data = bool(step.params.get("attachments")) and not is_first
    by_method = is_first and steps[-1].method == "data_profiling"
    is_label = by_method and may_be_a_label(text, _column_names(tables))
    is_told = says_profile(text) or ((is_label or has_data) and not is_reply)
    may_describe = is_told and (is_first or has_data or not focus.description)
    words = unmet_words(database, tables, text, may_describe=may_describe, is_first=is_first)
    if not words and (is_told or focus.description or settles or (is_first and not is_reply)):
        return focus
    if says_profile(text):
        reason = f"I can profile whole columns, but can do nothing about {in_quotes(words)}."
        raise NotUnderstood(reason, tables, [WHOLE_PROFILE])
    reason = f"I cannot work out {quoted(asked.strip(), 100)} by myself."
    raise NotUnderstood(reason, tables, may_be_a_question=True)


def _showing(focus: Focus, summary: str) -> str:
    return f"Showing {one_line(focus.description, 120)}, over all rows. {summary}"


def _focus(text: str, tables: list[Table]) -> Focus:
    names = _column_names(tables)
    wanted, unwanted = columns_wanted(text, names)
    shown = (wanted or set(names)) - unwanted
    detailed = shown if wanted or wants_detail(text) else set()
    listed = ", ".join(quoted(name) for name in names if name in (wanted or unwanted))
    scope = listed if wanted else f"every column but {listed}" if unwanted else "every column"
    plain = scope if unwanted else ""
    description = f"frequent values and quantiles for {scope}" if detailed else plain
    return Focus(shown, detailed, description)


def table_profile(database: Database, table: Table) -> dict[str, Any]:
    (rows,) = database.row(f"SELECT count(*) FROM {table.sql}")
    notes, columns = list(table.notes), []
    for figures, non_finite in table_figures(database, table, rows):
        if non_finite:
            values = counted(non_finite, "NaN or infinite value")
            notes.append(f"Column {quoted(figures['name'])}: {values} counted as null.")
        columns.append(figures)
    return {"file": table.file_name, "row_count": rows, "columns": columns, "notes": notes}


def _profile(database: Database, table: Table, focus: Focus) -> dict[str, Any]:
    profile = table_profile(database, table)
    for column, figures in zip(table.columns, profile["columns"], strict=True):
        if column.name in focus.detailed:
            figures |= column_detail(database, table, column)
    return profile


def _drawings(
    database: Database, table: Table, profile: dict[str, Any], focus: Focus
) -> dict[str, str]:
    pairs = zip(table.columns, profile["columns"], strict=True)
    shown = [pair for pair in pairs if pair[0].name in focus.shown][:MAX_HISTOGRAMS]
    return {column.name: histogram(database, table, column, figures) for column, figures in shown}


def _summary(profiles: list[dict[str, Any]]) -> str:
    first = profiles[0]
    nulls = sum(column["null_count"] for column in first["columns"])
    summary = (
        f"{one_line(first['file'], 60)}: {counted(first['row_count'], 'row')}, "
        f"{counted(len(first['columns']), 'column')}, {counted(nulls, 'null')}"
    )
    if len(profiles) > 1:
        summary += f"; and {counted(len(profiles) - 1, 'more table')}"
    if notes := sum(len(profile["notes"]) for profile in profiles):
        summary += f"; see {counted(notes, 'note')}"
    return summary


def _changes(
    job: Job, summary: str, focus: Focus, *, inherited: bool, said: Conventions
) -> dict[str, Any]:
    """Return what an iteration kept and replaced."""
    kept, replaced = [], []
    if not inherited:
        replaced.append("the data and every figure, from the new attachments")
    elif said or "columns" not in parent_result(job):
        kept.append("the parent's data")
        replaced.append("the parent's answer, by a fresh profile")
    else:
        kept += ["the parent's data", "the figures for every column, over all rows"]
    if focus.description:
        replaced.append(f"the report, now on {focus.description}")
        summary = _showing(focus, summary)
    return {"summary": summary, "kept": kept, "replaced": replaced, "understood": True}
