"""Account for every word of an instruction, so that none is silently ignored."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from a2a_tui.agents.analyst.database import MOMENT, Column, Database, Table
from a2a_tui.agents.analyst.markdown import quoted

PERIODS = {
    "minute": "minute|by minutes",
    "hour": "hour|hourly|by hours",
    "day": "day|daily|by days",
    "week": "week|weekly|by weeks",
    "month": "month|monthly|by months",
    "quarter": "quarter|quarterly|by quarters",
    "year": "year|yearly|annual|annually|by years",
    "decade": "decade|by decades",
}
AGGREGATES = {
    "mean": "mean|average|avg",
    "median": "median",
    "min": "min|minimum",
    "max": "max|maximum",
    "count": "count|counts|how many|number of",
    "sum": "sum|total|totals",
}
LEAVE_OUT = "without|except|excluding|exclude|drop|ignore|omit|remove|skip|leave out|but not"
_FILLER = re.compile(
    "a|an|the|this|that|these|those|it|its|them|my|our|your|me|us|i|we|you|s|d|please|pls|kindly"
    "|hi|hello|thanks?|can|could|would|will|want|like|need|lets?|to|of|on|in|for|at|with|about|as"
    "|and|but|also|too|now|then|again|just|only|instead|is|are|be|here|there|what|how|do|does|give"
    "|show|showing|make|create|get|see|tell|use|using|try|run|add|all|whole|same|new|simple|quick"
    "|attached|attachments?|files?|tables?|data|datasets?|csv|tsv|parquet|jsonl?|columns?|fields?"
    "|values?|dates|rows"
)
# What follows one of these narrows the instruction, or is a second one.
_FURTHER = re.compile(
    rf"\b(?:and|then|also|but|only|just|where|if|{LEAVE_OUT}|(?:first|last|top)(?= \d))\b"
)
# As a column's name, one of these counts only where the text cannot mean the ordinary word.
_SMALL_WORDS = frozenset({"a", "i", "an", "the", "and", "or", "of", "on", "in", "to", "for", "it"})
_WORD = re.compile(r"\w+|[<>=%*/+]|(?<= )-(?= )")
_MOST_WORDS, _MOST_COLUMNS, _LONGEST_CLAUSE = 50, 50, 2000


def folded(text: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", text).casefold()).strip()


def columns_wanted(text: str, names: list[str]) -> tuple[set[str], set[str]]:
    """Return the columns that the text asks for, and those that it asks to leave out."""
    wanted: set[str] = set()
    unwanted: set[str] = set()
    text = folded(text)
    for spelled, pattern in _patterns(text, names):
        for found in re.finditer(pattern, text):
            before = text[max(found.start() - _LONGEST_CLAUSE, 0) : found.start()]
            clause = re.split(r"[.;]|\b(?:show|keep|focus|only)\b", before)[-1]
            chosen = unwanted if re.search(rf"\b(?:{LEAVE_OUT})\b", clause) else wanted
            chosen.update(name for name in names if folded(name) == spelled)
        text = re.sub(pattern, "\0", text)
    return wanted, unwanted


def without_columns(text: str, names: list[str]) -> str:
    """Return the text in lower case, with a NUL for each column that it names."""
    text = folded(text)
    for _, pattern in _patterns(text, names):
        text = re.sub(pattern, "\0", text)
    return text


def _patterns(text: str, names: list[str]) -> Iterable[tuple[str, str]]:
    # Longest first, and each match is blanked, so that "unit price" does not also name "price".
    for name in sorted({folded(name) for name in names} - {""}, key=len, reverse=True):
        pattern = rf"(?<!\w){re.escape(name)}(?!\w)"
        if name in _SMALL_WORDS:
            pattern = rf"(?<=column ){pattern}|{pattern}(?=\s*($|[\"'`,.]|and\b|only\b|column\b))"
        if name in text:
            yield name, pattern


def without_files(text: str, files: Iterable[str], names: list[str]) -> str:
    """Return the text less the names of files: "Seattle weather" names no column called weather."""
    columns = " ".join(f" {folded(name)} " for name in names)
    for name in (each for file in files for each in (file, Path(file).stem)):
        parts = [re.escape(part) for part in re.findall(r"[^\W_]+", name)]
        if parts and f" {folded(name)} " not in columns:
            text = re.sub(rf"(?i)(?<!\w){'[-_. ]+'.join(parts)}(?!\w)", "", text)
    return text


def said_among(options: dict[str, str], rest: str) -> list[str]:
    """Return the options whose words are in what `without_columns` left."""
    return [option for option, words in options.items() if re.search(rf"\b(?:{words})\b", rest)]


def unused_words(rest: str, known: str = "") -> list[str]:
    """Return the words that `without_columns` left, but for fillers and the `known` pattern."""
    words = _WORD.findall(re.sub(rf"\b(?:{known})\b", " ", rest) if known else rest)
    return list(dict.fromkeys(word for word in words if not _FILLER.fullmatch(word)))


def further_wishes(database: Database, tables: list[Table], rest: str, known: str) -> list[str]:
    """Return the unused words that cannot be a mere description of the table.

    "US airports" describes one. "only the large ones" and "and email it" do not, nor does a
    value or a year that only some of the rows have.
    """
    further = _FURTHER.search(rest)
    if further and (words := unused_words(rest[further.end() :], known)):
        return words
    words = unused_words(rest, known)
    return [word for table in tables for word, *_ in values_named(database, table, words)]


def values_named(
    database: Database, table: Table, words: list[str]
) -> list[tuple[str, Column, str]]:
    """Return each word that picks out some of the rows, with the column and the value or year."""
    years = [word for word in words if re.fullmatch("[12][0-9]{3}", word)][:_MOST_WORDS]
    stems = {
        stem: word
        for word in words[:_MOST_WORDS]
        if word.isalpha()
        for stem in (word, re.sub("(?<=.{3})(y|s)$", "", word), re.sub(r"(.)\1y$", r"\1", word))
        if len(stem) > 2
    }
    found: dict[str, tuple[str, Column, str]] = {}
    for column in table.columns[:_MOST_COLUMNS]:
        is_moment = MOMENT.fullmatch(column.type)
        value = f"year({column.sql})::VARCHAR" if is_moment else column.sql
        if (sought := years if is_moment else list(stems)) and (
            is_moment or column.type == "VARCHAR"
        ):
            for (match,) in database.rows(
                f"SELECT DISTINCT {value} AS v FROM {table.sql} WHERE list_contains(?, lower(v)) "
                f"AND (SELECT min({value}) <> max({value}) FROM {table.sql}) ORDER BY v",
                sought,
            ):
                word = stems.get(match.lower(), match)
                found.setdefault(word, (word, column, match))
    return list(found.values())


def in_quotes(words: list[str]) -> str:
    return ", ".join(map(quoted, words[:5])) + (" and more" if len(words) > 5 else "")
