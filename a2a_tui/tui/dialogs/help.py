"""The list of keys, and the command palette that offers them."""

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import partial

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding
from textual.command import CommandPalette
from textual.errors import NoWidget
from textual.screen import Screen

from a2a_tui.protocol.sealed import SEALED_SIGN
from a2a_tui.tui import keys
from a2a_tui.tui.base_screen import BaseScreen
from a2a_tui.tui.board.marks import MARK
from a2a_tui.tui.board.task_row import RELATION_SIGNS
from a2a_tui.tui.dialogs.base import Dialog
from a2a_tui.tui.documents.render import Document, heading
from a2a_tui.tui.key_remapping import BY_ID, names_in_use
from a2a_tui.tui.state_labels import SIGNS
from a2a_tui.tui.widgets.document_view import DocumentView
from a2a_tui.tui.widgets.key_footer import KeyFooter

_RELATIONS = {
    "iteration": "a revision of the task above",
    "delegation": "a part that its agent gave to another",
    "continuation": "the task going on after its parts",
    "reply": "a reply to its agent's question",
}


class Help(Dialog[None]):
    BINDINGS = keys.bindings(keys.HELP)
    DEFAULT_CSS = "Help > DocumentView.frame { width: 76; height: 92%; padding: 0 1 0 2; }"

    def __init__(self, active_ids: Set[str | None]) -> None:
        super().__init__()
        self._active_ids = active_ids

    def compose(self) -> ComposeResult:
        here, elsewhere, ids = {}, {}, {}
        if keys.MOST_USED[0] in self._active_ids:
            usual = (BY_ID[id] for id in keys.MOST_USED if id in self._active_ids)
            here["Most used"] = [(self._names(key), key.tooltip) for key in usual]
        for title, group in keys.SECTIONS.items():
            rows = [(self._names(k), k) for k in group]
            if active := [(n, k.tooltip) for n, k in rows if k.id in self._active_ids]:
                here[title] = active
                ids[title] = [(name, key.id or "") for name, key in rows]
            else:
                elsewhere[f"Elsewhere: {title}"] = [(name, key.tooltip) for name, key in rows]
        for title in ("Moving", "Everywhere"):  # What is particular to this place comes first.
            if title in here:
                here[title] = here.pop(title)
        signs = [(Text(*sign), state.value) for state, sign in SIGNS.items()]
        signs += [(Text(sign), _RELATIONS[relation]) for relation, sign in RELATION_SIGNS.items()]
        signs += [(Text("▸ ▾"), "a batch, closed or open"), (Text(MARK), "marked")]
        signs += [(Text(SEALED_SIGN), "sealed: only its readers can open it")]
        sections = here | {"Signs": signs} | elsewhere
        sections["Ids, to change these keys in console.toml"] = [
            row for title in here for row in ids.get(title, ())
        ]
        view = DocumentView(partial(_reference, sections))
        view.border_title, view.border_subtitle = "Keys", "↓ for more"
        yield view.add_class("frame")
        yield KeyFooter()

    def _names(self, key: Binding) -> Text:
        return Text("  ".join(names_in_use(self.app, key)), "bold")


def _reference(sections: Mapping[str, Sequence[tuple[Text, str]]]) -> Document:
    blocks: list[RenderableType] = []
    for title, rows in sections.items():
        table = Table.grid()
        table.add_column(width=18)
        for row in rows:
            table.add_row(*row)
        blocks += [heading(title), table, Text()]
    return blocks[:-1]


class Palette(CommandPalette, BaseScreen[None]):
    def holds_back(self, event: events.Key | events.Paste) -> bool:
        """Let a key that chooses a command wait until the search has found the commands."""
        is_choosing = isinstance(event, events.Key) and event.key in ("enter", "up", "down")
        return is_choosing and any(job.node is self and not job.is_finished for job in self.workers)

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
