"""A one-line field of a form."""

from textual import events
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input


async def edit_in_order(widget: Widget, event: events.Key) -> None:
    """Textual inserts letters at once but runs editing keys later, which garbles a burst."""
    for binding in widget._bindings.key_to_bindings.get(event.key, ()):
        if await widget.app.run_action(binding.action, widget):
            event.stop().prevent_default()
            return


class Field(Input):
    def __init__(
        self, value: str, hint: str, *, id: str, suggester: Suggester | None = None
    ) -> None:
        super().__init__(
            value, hint, id=id, suggester=suggester, compact=True, select_on_focus=False
        )

    async def _on_key(self, event: events.Key) -> None:
        await edit_in_order(self, event)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit"  # Enter is left to the screen's binding, which the footer shows.
