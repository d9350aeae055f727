"""Render a document to the lines that a view paints."""

import io
from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.text import Text
from rich.theme import Theme
from textual.strip import Strip

from a2a_tui.text import inert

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


def plain(text: str, style: str = "") -> Text:
    """Text that is shown as it is, whoever wrote it."""
    return Text(inert(text), style, overflow="fold", tab_size=4)


def to_lines(document: Document, width: int) -> list[Strip]:
    """Slow for a long document: call it off the UI thread. A table may exceed `width`."""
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
