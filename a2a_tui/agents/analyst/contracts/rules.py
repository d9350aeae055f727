"""A field's type and constraints as SQL, over a cell's text `t` and its typed value `v`."""

import json
from collections.abc import Iterator

import duckdb

from a2a_tui.agents.analyst.contracts.schema import Field, Scalar
from a2a_tui.agents.analyst.reading.value_formats import matches

_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = "[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
_TYPES = {
    "integer": ("HUGEINT", "[-+]?[0-9]+([.]0+)?"),
    "year": ("INTEGER", "[0-9]{4}"),
    "number": ("DOUBLE", "(?i)[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?|inf|nan)"),
    "date": ("DATE", _DAY),
    "time": ("TIME", _CLOCK),
    "datetime": ("TIMESTAMPTZ", f"{_DAY}[T ]{_CLOCK}(Z|[-+][0-9]{{2}}(:?[0-9]{{2}})?)?"),
    "boolean": ("BOOLEAN", ""),
}


def literal(value: Scalar) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return str(duckdb.ConstantExpression(text))


def among(value: str, options: list[str]) -> str:
    return f"{value} IN ({', '.join(options)})" if options else "false"


def typed(field: Field, text: str, *, as_spelled: bool = True) -> str:
    """Return the value, or NULL if it is not of the type.

    A Parquet value has no spelling of its own.
    """
    if field.type not in _TYPES:
        return text
    kind, pattern = _TYPES[field.type]
    if field.type == "boolean" and as_spelled:
        yes, no = (
            among(text, list(map(literal, each)))
            for each in (field.true_values, field.false_values)
        )
        return f"CASE WHEN {yes} THEN true WHEN {no} THEN false END"
    if field.type == "boolean":
        return f"try_cast({text} AS BOOLEAN)"
    if as_spelled and field.type in ("integer", "number"):
        text = f"replace({text}, {literal(field.group_char)}, '')"
        if field.decimal_char == ",":
            text = f"translate({text}, ',.', '.,')"
    elif as_spelled and "%" in field.format and field.type != "year":
        return f"try_strptime({text}, {literal(field.format.removeprefix('fmt:'))})::{kind}"
    return f"CASE WHEN {matches(pattern, text)} THEN try_cast({text} AS {kind}) END"


def broken(field: Field, *, is_key: bool) -> Iterator[tuple[str, str, str]]:
    """Yield each rule's name, what it expects, and SQL that is true of a cell that breaks it."""
    wants = field.constraints
    spelling = f" as {field.format}" if "%" in field.format else ""
    yield "type", field.type + spelling, "t IS NOT NULL AND v IS NULL"
    if wants.required or is_key:
        yield "required", "a value", "t IS NULL"
    if wants.unique:
        yield "unique", "no repeats", "v IS NOT NULL AND row > min(row) OVER (PARTITION BY v)"
    for name, sign, bound in (
        ("minimum", ">=", wants.minimum),
        ("maximum", "<=", wants.maximum),
        ("exclusiveMinimum", ">", wants.exclusive_minimum),
        ("exclusiveMaximum", "<", wants.exclusive_maximum),
    ):
        if bound is not None and field.type not in _TYPES:
            by_number = f"t IS NOT NULL AND (try_cast(t AS DOUBLE) {sign} {bound}) IS NOT TRUE"
            by_text = f"NOT t {sign} {literal(bound)}"
            yield name, f"{sign} {bound}", by_text if isinstance(bound, str) else by_number
        elif bound is not None:
            yield name, f"{sign} {bound}", f"NOT v {sign} {_constant(field, bound)}"
    for name, sign, length in (
        ("minLength", ">=", wants.min_length),
        ("maxLength", "<=", wants.max_length),
    ):
        if length is not None:
            yield name, f"length {sign} {length}", f"NOT length(t) {sign} {length}"
    if wants.enum is not None:
        allowed = among("v", [_constant(field, each) for each in wants.enum])
        yield "enum", ", ".join(map(str, wants.enum)), f"v IS NOT NULL AND NOT {allowed}"
    if wants.pattern is not None:
        yield "pattern", wants.pattern, f"NOT regexp_full_match(t, {literal(wants.pattern)})"


def _constant(field: Field, value: Scalar) -> str:
    """Return a value from the contract as SQL.

    One that is not of the field's type raises an error.
    """
    if field.type not in _TYPES:
        return literal(value)
    if field.type == "integer" and isinstance(value, float):
        return repr(value)
    cast = f"CAST({literal(value)} AS {_TYPES[field.type][0]})"
    return f"coalesce({typed(field, literal(value))}, {cast})" if isinstance(value, str) else cast
