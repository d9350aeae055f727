"""Choose how to show a value or a file, within limits that keep the console quick."""

import csv
import io
import json
from itertools import islice
from pathlib import PurePosixPath

from rich.console import RenderableType
from rich.syntax import Syntax
from rich.text import Text

from a2a_tui.text import inert, one_line
from a2a_tui.tui.documents.lines import Document, plain
from a2a_tui.tui.documents.markdown import Markdown
from a2a_tui.tui.documents.table import MAX_COLUMNS, MAX_ROWS, Grid

MAX_CHARACTERS = 60_000
MARKDOWN_SUFFIXES = (".md", ".markdown")


def note(text: str) -> Text:
    return plain(text, "dim")


def heading(text: str) -> Text:
    return plain(text, "bold cyan")


def prose(text: str) -> Document:
    return [Markdown(text[:MAX_CHARACTERS]), *_cut_notice(text)]


def verbatim(text: str) -> Document:
    return [plain(text[:MAX_CHARACTERS]), *_cut_notice(text)]


def as_json(value: object) -> Document:
    return _code(json.dumps(value, indent=2, ensure_ascii=False), "json")


def file_content(name: str, data: bytes) -> Document:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return [note("No preview: this is not UTF-8 text.")]
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in MARKDOWN_SUFFIXES:
        return prose(text)
    if suffix in (".csv", ".tsv"):
        return _delimited(text)
    return _code(text, Syntax.guess_lexer(name))


def _code(text: str, lexer: str) -> Document:
    source = inert(text[:MAX_CHARACTERS]).rstrip("\n")
    return [Syntax(source, lexer, theme="ansi_dark", word_wrap=True), *_cut_notice(text)]


def _delimited(text: str) -> Document:
    delimiter = max(",\t;|", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    try:
        rows = [row for row in islice(reader, MAX_ROWS + 2) if row]
    except csv.Error:
        return verbatim(text)
    if not rows:
        return [note("The file is empty.")]
    header, *body = (
        [Text(one_line(cell) if index < MAX_COLUMNS else "") for index, cell in enumerate(row)]
        for row in rows
    )
    return [Grid(header, body)]


def _cut_notice(text: str) -> list[RenderableType]:
    if len(text) <= MAX_CHARACTERS:
        return []
    return [note(f"Only the first {MAX_CHARACTERS:,} of {len(text):,} characters are shown.")]
