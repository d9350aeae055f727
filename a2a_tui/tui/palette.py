"""The command palette offers whatever has a key where it was opened."""

from collections.abc import Iterator
from functools import partial

from textual import events
from textual.app import App, SystemCommand
from textual.command import CommandPalette
from textual.errors import NoWidget
from textual.screen import Screen

from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.keys.remapping import BY_ID, names_in_use


class Palette(CommandPalette, BaseScreen[None]):
    def _on_click(self, event: events.Click) -> None:  # type: ignore[override]
        # Textual fails on a click where the screen no longer is, as after a resize.
        try:
            self.get_widget_at(event.screen_x, event.screen_y)
        except NoWidget:
            event.prevent_default()


def commands(app: App[object], screen: Screen[object]) -> Iterator[SystemCommand]:
    active = {found.binding.id: found for found in screen.active_bindings.values()}
    for binding_id, binding in BY_ID.items():
        is_worth_listing = not (binding_id or "").startswith(("move.", "app.palette"))
        if is_worth_listing and (found := active.get(binding_id)):
            run = partial(app.run_action, binding.action, found.node)
            yield SystemCommand(binding.tooltip, "  ".join(names_in_use(app, binding)), run)
    yield SystemCommand("Change the theme", "The choice is remembered", app.search_themes)
