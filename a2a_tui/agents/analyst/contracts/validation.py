"""The csv_parquet_contract_validation capability.

Values are judged as the contract spells them, and not as a profile would read them: `n/a` is no
number unless it is among the `missingValues`. Rows count from 1 below the header, without the empty
ones.
"""

import unicodedata
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import duckdb

from a2a_tui.agents.analyst.attachments import (
    attached_files,
    chosen_table,
    conventions_of,
    load_tables,
)
from a2a_tui.agents.analyst.contracts.rules import among, broken, literal, typed
from a2a_tui.agents.analyst.contracts.schema import Contract, Field, contract_of
from a2a_tui.agents.analyst.database import Column, Database, Table
from a2a_tui.agents.analyst.instruction_words import (
    folded,
    further_wishes,
    in_quotes,
    without_files,
)
from a2a_tui.agents.analyst.markdown import bullets, escaped, paragraph, quoted
from a2a_tui.agents.analyst.markdown import table as markdown_table
from a2a_tui.agents.analyst.reading.value_formats import without_conventions
from a2a_tui.agents.analyst.task_history import NotUnderstood, Offer, invalid, open_steps, steps_of
from a2a_tui.agents.handler import Job
from a2a_tui.text import counted, one_line

REPORT = "validation.md"
EXAMPLES = 5
_KNOWN = (
    r"(?:re)?valid\w*|invalid|check|against|contract|schema|meets?|match\w*|report|list|say|any"
    r"|which|whether|if|violations?|errors?|problems?|wrong|bad|breaks?|fails?|mended|fixed"
)

Violation = dict[str, Any]


def validate(job: Job, database: Database) -> dict[str, Any]:
    contract, files = contract_of(job, attached := attached_files(job, beside_tables=True))
    tables = load_tables(job, database, files, as_text=True)
    _check_words(job, database, tables, [path.name for path in attached])
    table = chosen_table(job, tables, {field.name for field in contract.fields})
    columns = {column.name: column for column in table.columns}
    fields = {unicodedata.normalize("NFC", field.name): field for field in contract.fields}
    notes = [*table.notes, *(f"Not checked: {each}." for each in contract.unchecked())]
    violations = list(_of_header(contract, list(fields), list(columns)))
    values = {}
    for name in (name for name in fields if name in columns):
        field, column = fields[name], columns[name]
        text = _cell_text(contract, field, column)
        try:
            if _has_decimal_commas(job, database, table, field, column):
                field = field.model_copy(update={"decimal_char": ","})
                notes.append(f"Column {quoted(name)} was read with decimal commas.")
            values[field.name] = _cell_value(field, column, text)
            cells = (
                f"SELECT rowid + 1 AS row, {text} AS t, {values[field.name]} AS v FROM {table.sql}"
            )
            for rule, expected, test in broken(field, is_key=field.name in contract.primary_key):
                violations += _found(database, cells, test, name, rule, expected)
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            cause = one_line(str(error).splitlines()[0], 300)
            raise invalid(f"The contract's field {quoted(name)} is faulty: {cause}") from error
    violations += _of_keys(database, table, contract, values)
    (rows,) = database.row(f"SELECT count(*) FROM {table.sql}")
    verdict = f"breaks {counted(len(violations), 'rule')} of" if violations else "meets"
    summary = f"{one_line(table.file_name, 60)} {verdict} the contract ({counted(rows, 'row')})"
    if unchecked := contract.unchecked():
        summary += f"; {counted(len(unchecked), 'part')} of it not checked"
    result = {
        "summary": f"{'Invalid' if violations else 'Valid'}: {summary}",
        "valid": not violations,
        "file": table.file_name,
        "row_count": rows,
        "violations": violations,
        "notes": notes,
        "contract": contract.model_dump(by_alias=True, exclude_unset=True),
    }
    (job.output_dir / REPORT).write_text(_report(result), "utf-8", "replace")
    return result


def _check_words(job: Job, database: Database, tables: list[Table], files: list[str]) -> None:
    """Raise NotUnderstood if the text asks to check only a part, or to do more than check."""
    for step in takewhile(lambda step: not step.was_asked_back, open_steps(steps_of(job))):
        text = "" if step.text.lstrip().startswith("{") else without_conventions(step.text)
        rest = folded(without_files(text, files, []))
        if words := further_wishes(database, tables, rest, _KNOWN):
            reason = f"I can check a whole table, but can do nothing about {in_quotes(words)}."
            raise NotUnderstood(reason, tables, [Offer("A check of the whole table", "validate")])


def _of_header(contract: Contract, fields: list[str], columns: list[str]) -> Iterator[Violation]:
    match = contract.fields_match
    needed = {f.name for f in contract.fields if f.constraints.required} | {*contract.primary_key}
    may_lack = match == "superset" or (match == "partial" and {*fields} & {*columns})
    for name in fields:
        if name not in columns and (name in needed or not may_lack):
            yield _violation(name, "missing_column", "in the table")
    for name in columns:
        if name not in fields and match not in ("subset", "partial"):
            yield _violation(name, "extra_column", "in the contract")
    if match == "exact" and fields != columns and {*fields} == {*columns}:
        yield _violation(", ".join(columns), "column_order", ", ".join(fields))


def _of_keys(
    database: Database, table: Table, contract: Contract, values: dict[str, str]
) -> Iterator[Violation]:
    keys = [
        ("primaryKey", contract.primary_key),
        *(("uniqueKeys", k) for k in contract.unique_keys),
    ]
    for rule, key in keys:
        if key and all(name in values for name in key):
            parts = ", ".join(f"({values[name]})::VARCHAR" for name in key)
            cells = (
                f"SELECT rowid + 1 AS row, [{parts}] AS v, array_to_string(v, ', ') AS t "
                f"FROM {table.sql}"
            )
            test = "list_count(v) = len(v) AND row > min(row) OVER (PARTITION BY v)"
            yield from _found(database, cells, test, ", ".join(key), rule, "no repeats")


def _cell_text(contract: Contract, field: Field, column: Column) -> str:
    missing = contract.missing_values if field.missing_values is None else field.missing_values
    text = f"{column.sql}::VARCHAR"
    return f"CASE WHEN NOT {among(text, list(map(literal, missing)))} THEN {text} END"


def _cell_value(field: Field, column: Column, text: str) -> str:
    is_text = column.type == "VARCHAR" or column.type.startswith(("ENUM", "UUID"))
    if field.type == "string" and not is_text:
        return "NULL::VARCHAR"
    return typed(field, text, as_spelled=is_text)


def _has_decimal_commas(
    job: Job, database: Database, table: Table, field: Field, column: Column
) -> bool:
    """Return whether a column has decimal commas, where the contract is silent: as the sender says,
    or as values like 1,5 show."""
    if field.type != "number" or field.decimal_char or field.group_char or column.type != "VARCHAR":
        return False
    if told := conventions_of(job).get("decimal"):
        return told == "comma"
    commas, points = database.row(
        f"SELECT count(*) FILTER (regexp_full_match({column.sql}, ?)), "
        f"count(*) FILTER (contains({column.sql}, '.')) FROM {table.sql}",
        "-?[0-9]+,([0-9]{1,2}|[0-9]{4,})",
    )
    return bool(commas > points)


def _found(
    database: Database, cells: str, test: str, column: str, rule: str, expected: str
) -> list[Violation]:
    first = database.rows(
        f"SELECT row, left(t, 200), count(*) OVER () FROM (SELECT row, t, {test} AS bad "
        f"FROM ({cells})) WHERE bad ORDER BY row LIMIT {EXAMPLES}"
    )
    if not first:
        return []
    examples = [{"row": row, "value": value} for row, value, _ in first]
    return [_violation(column, rule, expected) | {"count": first[0][2], "examples": examples}]


def _violation(column: str, rule: str, expected: str) -> Violation:
    expected = one_line(expected, 200)
    return {"column": column, "rule": rule, "expected": expected, "count": 1, "examples": []}


def _report(result: dict[str, Any]) -> str:
    blocks = [f"# {escaped(result['file'], 70)}", paragraph(result["summary"])]
    blocks.append(bullets(result["notes"]))
    if violations := result["violations"]:
        rows = [[v["column"], v["rule"], v["expected"], f"{v['count']:,}"] for v in violations]
        blocks.append(markdown_table(["Column", "Rule", "Expected", "Count"], rows, {3}))
    if examples := [
        [v["column"], v["rule"], str(each["row"]), each["value"] or ""]
        for v in violations
        for each in v["examples"]
    ]:
        blocks += ["## Examples", markdown_table(["Column", "Rule", "Row", "Value"], examples, {2})]
    return "\n\n".join(filter(None, blocks)) + "\n"
