"""Ask before a step that cannot be taken back."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Footer, Static

from a2a_tui.text import inert
from a2a_tui.tui import keys
from a2a_tui.tui.dialogs.dialog import Dialog


class Confirm(Dialog[bool]):
    BINDINGS = keys.bindings(keys.CONFIRMING)

    def __init__(self, question: str, lines: Sequence[str]) -> None:
        super().__init__()
        self._question = question
        self._lines = lines

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame") as frame:
            frame.border_title = Content(self._question)
            frame.border_subtitle = "Enter: yes · Esc: no"
            yield Static(Content(inert("\n".join(self._lines))))
        yield Footer(show_command_palette=False)
