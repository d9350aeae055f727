"""The lines above the board. They repaint only when their words change."""

from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widgets import Static


class Header(VerticalGroup):
    DEFAULT_CSS = """
    Header {
        #status-line { height: 1; padding: 0 1; background: $panel; }
        #warnings { max-height: 3; padding: 0 1; color: $text-warning; display: none; }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._status, self._banner = Static(id="status-line"), Static(id="warnings")
        self._line = Text()
        self._causes: Sequence[str] = []

    def compose(self) -> ComposeResult:
        yield self._status
        yield self._banner

    def show(self, line: Text, causes: Sequence[str]) -> None:
        if line != self._line:
            self._status.update(line, layout=False)
        if causes != self._causes:
            self._banner.display = bool(causes)
            self._banner.update(Content("\n".join(causes)))
        self._line, self._causes = line, causes
