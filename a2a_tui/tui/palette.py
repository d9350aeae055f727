"""The command palette offers whatever has a key where it was opened."""

from collections.abc import Iterator
from functools import partial

from textual.app import App, SystemCommand
from textual.command import CommandPalette
from textual.screen import Screen

from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.keys.remapping import BY_ID, names_in_use


class Palette(CommandPalette, BaseScreen[None]):
    pass


def commands(app: App[object], screen: Screen[object]) -> Iterator[SystemCommand]:
    active = {found.binding.id: found for found in screen.active_bindings.values()}
    for binding_id, binding in BY_ID.items():
        is_worth_listing = not (binding_id or "").startswith(("move.", "app.palette"))
        if is_worth_listing and (found := active.get(binding_id)):
            run = partial(app.run_action, binding.action, found.node)
            yield SystemCommand(binding.tooltip, "  ".join(names_in_use(app, binding)), run)
    yield SystemCommand("Change the theme", "The choice is remembered", app.search_themes)
