"""The frame that dialogs share."""

from typing import TypeVar

from textual.screen import ModalScreen

from a2a_tui.tui.base_screen import BaseScreen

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
