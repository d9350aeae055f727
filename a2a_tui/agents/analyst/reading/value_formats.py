"""How people write numbers, dates and gaps, as SQL over a text value `v`.

Each expression is NULL for a value that is not written its way.
"""

import re
from dataclasses import dataclass
from typing import Any

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.protocol.error_codes import ErrorCode

MISSING = (
    "lower(v) IN ('', '-', '--', '—', '.', '?', 'na', 'n/a', 'n.a.', 'null', 'none', '\\n', "
    "'nan', 'inf', '+inf', '-inf', 'infinity', '-infinity', "
    "'#n/a', '#div/0!', '#value!', '#ref!', '#num!', '#name?', '#null!')"
)
Conventions = dict[str, str]
"""A question's parameter, and the choice made."""


def applied(expression: str, column: str) -> str:
    return re.sub(r"\bv\b", column, expression)


def matches(pattern: str, value: str = "v") -> str:
    return f"regexp_full_match({value}, '{pattern}')"


BOOLEAN = "CASE lower(v) WHEN 'true' THEN true WHEN 'false' THEN false END"

_SYMBOL = "[$€£¥₹₽%]"
_UNIT = f" ?{_SYMBOL} ?| [A-Za-z°µ]{{1,3}}$"
UNIT = f"trim(regexp_extract(v, '{_UNIT}'))"
_NO_UNIT = (
    f"translate(regexp_replace(v, '{_UNIT}', ''), '−－．０１２３４５６７８９', '--.0123456789')"
)
BARE_NUMBER = rf"regexp_replace({_NO_UNIT}, '^\((.+)\)$|^(.+)-$', '-\1\2')"
"""`v` without its unit, and with plain digits and a plain leading minus."""

PLAIN_NUMBER = matches(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


def number(decimal: str) -> str:
    """Return SQL for a bare number as DuckDB writes it.

    Leading zeros and telephone numbers do not qualify.
    """
    mark, grouping = (r"\.", ",") if decimal == "point" else (",", ".")
    group = f"[{grouping} \u00a0\u202f’'']"
    whole = f"(0|[1-9][0-9]*|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    pattern = f"[-+]?({whole}({mark}[0-9]+)?|{mark}[0-9]+)([eE][-+]?[0-9]{{1,3}})?"
    telephone = matches(r"\+[0-9 ]{8,}")
    return (
        f"CASE WHEN {matches(pattern)} AND NOT {telephone} "
        f"THEN replace(regexp_replace(v, '{group}', '', 'g'), ',', '.') END"
    )


_CLOCK = r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?"
_ZONE = " ?(Z|UTC|[-+][0-9]{2}(:?[0-9]{2})?)"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_D, _YEAR, _MONTH = "[0-9]{1,2}", "[0-9]{4}", "[A-Za-z]{3,9}"

TIME = f"CASE WHEN {matches('[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?')} "
TIME += "THEN try_cast(v AS TIME) END"
HAS_ZONE = matches(f".*{_CLOCK}{_ZONE}")
DATE_LIKE = matches(f"([0-9]+|{_MONTH})[-/. ]+([0-9]+|{_MONTH})[-/., ]+[0-9]+([ T,].*)?")


def moment(order: str) -> str:
    """Return SQL for a date, with or without a time, as a TIMESTAMP in UTC."""
    first, second = ("%d", "%m") if order == "dmy" else ("%m", "%d")
    spellings = {
        f"{_YEAR}[-/.]{_D}[-/.]{_D}": ["%Y %m %d"],
        f"{_D}[-/]{_D}[-/]{_YEAR}": [f"{first} {second} %Y"],
        f"{_D}/{_D}/[0-9]{{2}}": [f"{first} {second} %y"],
        # Nobody who writes dates with dots puts the month first.
        f"{_D}[.]{_D}[.]{_YEAR}": ["%d %m %Y"],
        f"{_D}[- ]{_MONTH}[- ]{_YEAR}": ["%d %b %Y", "%d %B %Y"],
        f"{_D}-{_MONTH}-[0-9]{{2}}": ["%d %b %y"],
        f"{_MONTH} {_D},? {_YEAR}": ["%b %d %Y", "%B %d %Y"],
    }
    spaced = r"regexp_replace(replace(v, ',', ''), '^(\w+)\W(\w+)\W', '\1 \2 ')"
    iso = f"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}([T ]{_CLOCK}({_ZONE})?)?"
    # DuckDB takes an offset only straight after the seconds.
    full = rf"regexp_replace(v, '^(.{{11}}{_D}:[0-9]{{2}})([^:]|$)', '\1:00\2')"
    tight = "regexp_replace(" + full + r", ' ([-+Z])', '\1')"
    cases = [f"WHEN {matches(iso)} THEN try_cast({tight} AS TIMESTAMPTZ)::TIMESTAMP"]
    for pattern, dates in spellings.items():
        formats = [date + clock for date in dates for clock in _CLOCKS]
        written = matches(f"{pattern}(,? {_CLOCK}( [AaPp][Mm])?)?")
        cases.append(f"WHEN {written} THEN try_strptime({spaced}, {formats})")
    return f"CASE {' '.join(cases)} END"


@dataclass(frozen=True)
class Question:
    parameter: str
    phrases: dict[str, str]
    """Each choice, and how it is said in a request's text."""


DATE_ORDER = Question("date_order", {"dmy": "day first", "mdy": "month first"})
DECIMAL = Question("decimal", {"point": "decimal point", "comma": "decimal comma"})


def conventions_in(params: dict[str, Any], text: str = "") -> Conventions:
    told = {}
    for question in (DATE_ORDER, DECIMAL):
        said = [
            choice for choice, phrase in question.phrases.items() if _spoken(phrase).search(text)
        ]
        if given := params.get(question.parameter):
            said = [str(given).lower()]
            if said[0] not in question.phrases:
                message = f"{question.parameter} must be {' or '.join(question.phrases)}."
                raise TaskFailed(message, ErrorCode.INVALID_PARAMS)
        if len(said) == 1:
            told[question.parameter] = said[0]
    return told


def without_conventions(text: str) -> str:
    """Return the rest of a request's text: "day first" does not name a column called day."""
    for phrase in (*DATE_ORDER.phrases.values(), *DECIMAL.phrases.values()):
        text = _spoken(phrase).sub("", text)
    return text


def _spoken(phrase: str) -> re.Pattern[str]:
    return re.compile(rf"\b{phrase.replace(' ', '[ -]?')}", re.IGNORECASE)
