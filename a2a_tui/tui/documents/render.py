"""Render text, JSON, Markdown and files as lines, within limits that keep the console quick."""

import codecs
import csv
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath
from typing import ClassVar

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.rule import Rule
from rich.segment import Segment
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme
from textual.strip import Strip

from a2a_tui.charts.chart import read_chart
from a2a_tui.charts.draw import Drawing
from a2a_tui.protocol.safe_names import media_type
from a2a_tui.text import inert, one_line, size_in_words
from a2a_tui.tui.documents.tables import MAX_COLUMNS, MAX_ROWS, Grid, table_of

Document = Sequence[RenderableType]

_THEME = Theme(
    {
        "markdown.h1": "bold",
        "markdown.h2": "bold cyan",
        "markdown.h3": "bold",
        "markdown.h4": "italic",
        "markdown.code": "cyan",
        "markdown.block_quote": "italic",
        "markdown.link": "none",
        "markdown.link_url": "underline",
    }
)
PREVIEW_BYTES = 2**18
MAX_CHARACTERS = 60_000
MAX_LINES = 1500
MARKDOWN_SUFFIXES = (".md", ".markdown")
_LONGEST_CODE_LINE = 2000
"""One match of a lexer's pattern holds the GIL, and on a longer line it can take seconds."""
_HEX_BYTES = 128
_CUT = "Only the start is shown. Press o to open or save all of it."


def plain(text: str, style: str = "") -> Text:
    """Return text that is shown as it is, whoever wrote it."""
    return Text(inert(text), style, overflow="fold", tab_size=4)


def to_lines(document: Document, width: int) -> list[Strip]:
    """Render a document at a width.

    Slow for a long document: call it off the UI thread. A table may exceed `width`.
    """
    return list(each_line(document, width))


def each_line(document: Document, width: int) -> Iterator[Strip]:
    console = Console(
        file=io.StringIO(), width=width, theme=_THEME, markup=False, emoji=False, highlight=False
    )
    # Markdown entities are decoded after the source was cleaned, hence the second pass.
    segments = (
        Segment(inert(segment.text), segment.style or console.get_style("none"))
        for block in document
        for segment in console.render(block)
    )
    return map(Strip, Segment.split_lines(segments))


def note(text: str) -> Text:
    return plain(text, "dim")


def heading(text: str) -> Text:
    return plain(text, "bold cyan")


def rule(title: str) -> Rule:
    return Rule(Text(one_line(title), "dim"), align="left", style="dim")


def prose(text: str) -> Document:
    start, notice = _start_of(text)
    return [Markdown(start), *notice]


def verbatim(text: str) -> Document:
    start, notice = _start_of(text)
    return [plain(start), *notice]


def as_json(value: object) -> Document:
    return code(json_start(value, MAX_CHARACTERS), "json")


def json_start(value: object, limit: int) -> str:
    """Return indented JSON, written only until it is longer than `limit`."""
    text = io.StringIO()
    for piece in json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(value):
        text.write(piece[: limit + 1])
        if text.tell() > limit:
            break
    return text.getvalue()


def as_text(data: bytes) -> str | None:
    """Decode `data`, which may end mid-character, or return None if it is binary."""
    text = codecs.getincrementaldecoder("utf-8-sig")("replace").decode(data)
    return None if "\0" in text or text.count("\ufffd") * 5 > len(text) else text


def file_content(name: str, data: bytes, size: int = 0) -> Document:
    """Return a file as a document. `data` may be only the start of its `size` bytes."""
    if (text := as_text(data)) is None:
        return _binary(name, data, max(size, len(data)))
    if not text.strip() and size <= len(data):
        return [note("The file is empty.")]
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in MARKDOWN_SUFFIXES:
        return prose(text)
    if suffix in (".csv", ".tsv"):
        return _delimited(text, is_whole=size <= len(data))
    if suffix == ".json":
        with suppress(ValueError, RecursionError):
            if chart := read_chart(json.loads(text)):
                return [Drawing(chart), Text(), *code(text, "json")]
            # Figures stay as they were written.
            if table := table_of(json.loads(text, parse_float=str)):
                return [table]
            if "\n" not in text.strip():
                return as_json(json.loads(text))
    return code(text, "diff" if suffix == ".patch" else Syntax.guess_lexer(name.lower()))


def code(text: str, lexer: str) -> Document:
    start, notice = _start_of(text)
    source = inert(start).rstrip("\n")
    if max(map(len, source.split("\n"))) > _LONGEST_CODE_LINE:
        return [plain(source), *notice]
    return [Syntax(source, lexer, theme="ansi_dark", word_wrap=True), *notice]


def _binary(name: str, data: bytes, size: int) -> Document:
    blocks = [note(f"{media_type(name)}, {size_in_words(size)}, not UTF-8 text")]
    for at in range(0, min(len(data), _HEX_BYTES), 16):
        row = data[at : at + 16]
        letters = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        blocks.append(Text.assemble((f"{at:02x}  ", "dim"), f"{row.hex(' ', -2):41}", letters))
    return blocks


def _delimited(text: str, *, is_whole: bool) -> Document:
    delimiter = max(",\t;|", key="".join(text.split("\n", 20)[:20]).count)
    header = next((line for line in text.split("\n", 20) if line.strip()), "")
    if header.count(own := max(",\t;|", key=header.count)):
        delimiter = own
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    try:
        rows = list(islice(filter(any, reader), MAX_ROWS + 2))
    except csv.Error:
        return verbatim(text)
    is_cut = not is_whole and len(rows) < MAX_ROWS + 2
    if is_cut:
        del rows[-1:]  # It may end in the middle of a figure.
    if not rows:
        return verbatim(text)
    has_title = len(rows) > 1 and not any(rows[0][1:]) and len(rows[1]) > 1 and all(rows[1])
    title = [plain(one_line(rows.pop(0)[0]), "bold")] if has_title else []
    blank = Text()
    names, *body = (
        [Text(one_line(cell)) if index < MAX_COLUMNS else blank for index, cell in enumerate(row)]
        for row in rows
    )
    return [*title, Grid(names, body), *([note(_CUT)] if is_cut else [])]


def _start_of(text: str) -> tuple[str, list[RenderableType]]:
    start = "\n".join(text[:MAX_CHARACTERS].split("\n", MAX_LINES)[:MAX_LINES])
    return start, [note(_CUT)] if len(start) < len(text) else []


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "left"
        yield self.text


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        header = self.header.row.cells if self.header and self.header.row else []
        rows = self.body.rows if self.body else []
        yield Grid(
            [cell.content for cell in header],
            [[cell.content for cell in row.cells] for row in rows],
        )


class Markdown(markdown.Markdown):
    elements: ClassVar[dict[str, type[markdown.MarkdownElement]]] = {
        **markdown.Markdown.elements,
        "heading_open": _Heading,
        "table_open": _Table,
    }

    def __init__(self, source: str) -> None:
        super().__init__("", code_theme="ansi_dark", hyperlinks=False)
        parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
        self.parsed = parser.parse(inert(source))
