"""The last guard between bus text and the terminal."""

from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

from a2a_tui.text import inert


class InertFilter(LineFilter):
    """Drops active characters that a widget let through. They have no width, so nothing shifts."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            segment if segment.text.isprintable() else _without_active(segment)
            for segment in segments
        ]


def _without_active(segment: Segment) -> Segment:
    return Segment("".join(char for char in segment.text if inert(char) == char), segment.style)
