"""The frame that dialogs share, and the dialog that asks for a yes or a no."""

from collections.abc import Sequence
from typing import TypeVar

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from a2a_tui.text import inert
from a2a_tui.tui import keys
from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.widgets.key_footer import KeyFooter

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer], BaseScreen[Answer], inherit_bindings=False):
    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        & > .frame {
            width: 90;
            max-width: 96%;
            height: auto;
            max-height: 92%;
            padding: 1 2;
            border: round $primary;
            border-title-color: $text;
            border-title-style: bold;
            background: $background;
        }
    }
    """


class Confirm(Dialog[bool]):
    BINDINGS = keys.bindings(keys.CONFIRM)

    def __init__(self, question: str, lines: Sequence[str]) -> None:
        super().__init__()
        self._question = question
        self._lines = lines

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="frame") as frame:
            frame.border_title = Content(self._question)
            frame.border_subtitle = "Enter: yes · Esc: no"
            yield Static(Content(inert("\n".join(self._lines))))
        yield KeyFooter()
