"""What the text of a task asks of a profile."""

import re
import unicodedata

from a2a_tui.agents.analyst.database import Database, Table
from a2a_tui.agents.analyst.instruction_words import (
    LEAVE_OUT,
    further_wishes,
    unused_words,
    without_columns,
)

_DETAIL = (
    r"(?:quantile|quartile|percentile|median|frequen|most common|top values|distribution|detail)"
)
_BEYOND = re.compile(
    r"[<>=]|\b(where|filter\w*|group\w*|by|per|for each|sort\w*|chart|plot|histogram|correlat\w*|"
    r"sum|above|below|after|before|since|between|outliers?)\b"
)
# A profile can leave out columns, and nothing else.
_DROPS_VALUES = re.compile(
    rf"\b(?:{LEAVE_OUT})\b(?!(?:\W|the\b|columns?\b|fields?\b|for\b|only\b|just\b)*?\0)"
)
_FIGURES = "mean|average|avg|min|minimum|max|maximum|count|counts|many|range"
_KNOWN = (
    rf"{_DETAIL}\w*|most frequent|{LEAVE_OUT}|{_FIGURES}|(?:re)?profil\w*|look|looks|take|have"
    r"|analy[sz]e|analysis|describe|summari[sz]e|summary|overview|inspect|explore|examine|check"
    r"|report|statistics|stats|types?|nulls?|missing|empty|distinct|unique|quality|more|deeper|dig"
    r"|into|closer|focus|keep|zoom|include|expand|every|each|everything|from|full|basic|plain"
    r"|histograms|redo|repeat|rerun|break ?down|info|information|up|out"
)
_QUERY_WORD = re.compile(
    r"(?!(?:lat|new|requ|inter|for|manif|harv|ing|dig|inv|cont|\w*w)est$)\w{3,}est|best|worst|most"
    r"|least|which|who|when|why|totals?|top|rank|compare|trends?|predict|forecast|clean|convert"
    r"|delete|fix|merge|join|translate|calculate|compute|find|list"
)


def wants_detail(text: str) -> bool:
    return bool(re.search(rf"\b{_DETAIL}", text, re.IGNORECASE))


def narrows(text: str) -> bool:
    """Return whether a first request picks out columns. "Profile the weather" may not mean one."""
    cue = rf"\b(?:only|just|focus|columns?|{LEAVE_OUT})\b"
    return wants_detail(text) or bool(re.search(cue, text, re.IGNORECASE))


def says_profile(text: str) -> bool:
    return "profil" in text.casefold()


def may_be_a_label(text: str, names: list[str]) -> bool:
    """Return whether a text may be a mere name for the task, such as "Q3 export"."""
    asking = rf"\0|\b(?:{_FIGURES}|it|this|these|them|me|to|what|how)\b"
    return not re.search(asking, without_columns(text, names))


def unmet_words(
    database: Database, tables: list[Table], text: str, *, may_describe: bool, is_first: bool
) -> list[str]:
    """Return the words that a profile would ignore.

    With `may_describe` a profile was plainly asked for, so other words may be a name for the table.
    """
    rest = without_columns(text, [column.name for table in tables for column in table.columns])
    if beyond := _BEYOND.search(rest) or _DROPS_VALUES.search(rest):
        return [beyond[0]]
    if is_first and "\0" in rest and (figure := re.search(rf"\b(?:{_FIGURES})\b", rest)):
        return [] if says_profile(text) and not unused_words(rest, _KNOWN) else [figure[0]]
    words = unused_words(rest, _KNOWN)
    is_question = "?" in unicodedata.normalize("NFKC", text) and not says_profile(text)
    if is_question and is_first and "\0" in rest:
        return words or ["?"]
    if is_question or not may_describe:
        return words
    return list(filter(_QUERY_WORD.fullmatch, words)) or further_wishes(
        database, tables, rest, _KNOWN
    )
