"""What the text of a task asks of a profile."""

import re
import unicodedata

_DETAIL = re.compile(
    r"\b(quantile|quartile|percentile|median|frequen|most common|top values|distribution|detail)",
    re.IGNORECASE,
)
_LEAVE_OUT = re.compile(
    r"\b(?:without|except|excluding|exclude|drop|ignore|omit|remove|skip|leave out|but not)\b"
)
_BEYOND = re.compile(
    r"[<>=]|\b(where|filter\w*|group\w*|by|per|sort\w*|chart|plot|histogram|correlat\w*|sum|"
    r"above|below|after|before|since|between|outliers?|rows)\b"
)
# As a column's name, one of these counts only where the text cannot mean the ordinary word.
_SMALL_WORDS = frozenset({"a", "i", "an", "the", "and", "or", "of", "on", "in", "to", "for", "it"})


def columns_wanted(text: str, names: list[str]) -> tuple[set[str], set[str]]:
    """Return the columns that the text asks for, and those that it asks to leave out."""
    text = _folded(text)
    wanted: set[str] = set()
    unwanted: set[str] = set()
    # Longest first, and each match is blanked, so that "unit price" does not also name "price".
    for folded in sorted({_folded(name) for name in names} - {""}, key=len, reverse=True):
        pattern = rf"(?<!\w){re.escape(folded)}(?!\w)"
        if folded in _SMALL_WORDS:
            pattern = rf"(?<=column ){pattern}|{pattern}(?=\s*($|[\"'`,.]|and\b|only\b|column\b))"
        for found in re.finditer(pattern, text):
            clause = re.split(r"[.;]|\b(?:show|keep|focus|only)\b", text[: found.start()])[-1]
            chosen = unwanted if _LEAVE_OUT.search(clause) else wanted
            chosen.update(name for name in names if _folded(name) == folded)
        text = re.sub(pattern, "\0", text)
    return wanted, unwanted


def wants_detail(text: str) -> bool:
    return bool(_DETAIL.search(text))


def beyond_profiling(text: str, names: list[str]) -> str:
    """Return a word that asks for filtering, grouping or the like and is no part of a column's
    name."""
    named = {word for name in names for word in _folded(name).split()}
    return next((word[0] for word in _BEYOND.finditer(_folded(text)) if word[0] not in named), "")


def asks_for_more(text: str, names: list[str]) -> bool:
    """Return whether the text asks a question, or to filter or group.

    A profile must not pass for its answer.
    """
    is_question = "?" in unicodedata.normalize("NFKC", text) and "profil" not in _folded(text)
    return is_question or beyond_profiling(text, names) not in ("", "rows")


def _folded(text: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", text).casefold()).strip()
