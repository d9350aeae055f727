"""A one-line field of a form."""

from textual.suggester import Suggester
from textual.widgets import Input


class Field(Input):
    def __init__(
        self, value: str, hint: str, *, id: str, suggester: Suggester | None = None
    ) -> None:
        super().__init__(
            value, hint, id=id, suggester=suggester, compact=True, select_on_focus=False
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit"  # Enter is left to the screen's binding, which the footer shows.
