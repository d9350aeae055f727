"""A list of agents to choose one from."""

from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.widgets import Select


class Recipients(Select[str]):
    """Typing the start of a name chooses it, with no need to open the list."""

    def __init__(self, choices: Sequence[tuple[Text, str]], chosen: str) -> None:
        super().__init__(choices, value=chosen, allow_blank=False, compact=True, id="to")
        self._names = [name for _, name in choices]
        self._typed = ""

    def on_blur(self) -> None:
        self._typed = ""

    def on_key(self, event: events.Key) -> None:
        if self.expanded or not (event.is_printable and event.character):
            self._typed = ""
            return
        self._typed += event.character.casefold()
        matches = [name for name in self._names if name.casefold().startswith(self._typed)]
        if matches:
            self.value = min(matches, key=len)
            event.stop().prevent_default()
