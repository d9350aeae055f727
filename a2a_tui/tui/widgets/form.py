"""What the forms share: labelled fields, a text that an editor can write, and a status line."""

from collections.abc import Awaitable, Callable

from textual import events
from textual.containers import Horizontal
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Label, Static, TextArea

from a2a_tui.text import inert
from a2a_tui.tui import keys
from a2a_tui.tui.background import FAILURES
from a2a_tui.tui.dialogs.dialog import Dialog
from a2a_tui.tui.external import edit_text
from a2a_tui.tui.widgets.field import edit_in_order

SENDING = "Sending… Esc leaves it to finish in the background."
NOT_SENT = "Not sent, and kept as a draft"


class Message(TextArea):
    def render_line(self, y: int) -> Strip:
        # Textual wraps the placeholder to the width, and fails if there is none.
        return super().render_line(y) if self.content_size.width > 0 else Strip.blank(0)

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "enter":  # Left to the form's binding, as in the other fields.
            event.prevent_default()
        else:
            await edit_in_order(self, event)


class Form(Dialog[None]):
    BINDINGS = keys.bindings(keys.FORM)
    DEFAULT_CSS = """
    Form {
        .field { height: auto; margin-bottom: 1; }
        /* Textual restyles on a change of focus only what such a rule names directly. */
        .field:focus-within { text-style: none; }
        .field > Label { width: 12; color: $text-muted; }
        .field:focus-within > Label { color: $text-accent; text-style: bold; }
        .field > Input, .field > Select, .field > TextArea { width: 1fr; }
        .field > TextArea { height: 5; }
        #status.-error { color: $text-error; }
    }
    """

    is_submitted = False

    def submit(self, work: Callable[[], Awaitable[None]], otherwise: str) -> None:
        """Once, unless it fails. `otherwise` says what a failure means, if the form has closed."""
        app = self.app

        async def carry_out() -> None:
            try:
                await work()
            except FAILURES as error:
                self.is_submitted = False
                if self in app.screen_stack:
                    self.say(str(error), error=True)
                else:
                    app.notify(f"{otherwise}: {error}", severity="error")

        if not self.is_submitted:
            self.is_submitted = True
            # The app's worker, not the form's: closing the form must not lose the outcome.
            app.run_worker(carry_out())

    async def close_if_in_front(self) -> None:
        if self.app.screen is self:
            await self.dismiss()

    def action_newline(self) -> None:
        if isinstance(self.focused, TextArea):
            self.focused.insert("\n")

    def action_edit(self) -> None:
        area = self.query_one(TextArea)
        try:
            area.text = edit_text(self.app, area.text).rstrip("\n")
        except FAILURES as error:
            self.say(str(error), error=True)
        area.move_cursor(area.document.end)
        self.set_focus(area)

    def say(self, text: str, *, error: bool = False) -> None:
        for status in self.query("#status").results(Static):  # None, once the form has closed.
            status.set_class(error, "-error").update(Content(inert(text)))
            if text:
                self.call_after_refresh(status.scroll_visible, animate=False)


def labelled(label: str, widget: Widget) -> Horizontal:
    name = widget.id and f"{widget.id}-row"
    return Horizontal(Label(label), widget, classes="field", id=name)
