"""Keep the columns straight where terminals disagree on the width of an emoji."""

import re

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

# The selector of the coloured form, the keycap, and the skin tones.
_MODIFIER = re.compile("[\ufe0f\u20e3\U0001f3fb-\U0001f3ff]")
_CLUSTER = re.compile(f"(?:.{_MODIFIER.pattern}*\u200d)*.{_MODIFIER.pattern}*")


class EmojiFilter(LineFilter):
    """Draws a modified emoji in its plain form, padded to the width that the layout gave it."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(_CLUSTER.sub(_plain, segment.text), segment.style)
            if _MODIFIER.search(segment.text)
            else segment
            for segment in segments
        ]


def _plain(cluster: re.Match[str]) -> str:
    plain = _MODIFIER.sub("", cluster[0])
    return plain + " " * (cell_len(cluster[0]) - cell_len(plain))
