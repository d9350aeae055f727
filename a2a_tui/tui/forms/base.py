"""What the forms share: labelled fields, a list of agents, a text and a status line."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message as TextualMessage
from textual.strip import Strip
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input, Label, Select, Static, TextArea

from a2a_tui.text import inert
from a2a_tui.tui import keys
from a2a_tui.tui.background_jobs import FAILURES
from a2a_tui.tui.dialogs.base import Dialog
from a2a_tui.tui.external_programs import edit_text
from a2a_tui.tui.state_labels import sealed_to

SENDING = "Sending… Esc leaves it to finish in the background."
NOT_SENT = "Not sent, and kept as a draft"


class Message(TextArea):
    def render_line(self, y: int) -> Strip:
        # Textual wraps the placeholder to the width, and fails if there is none.
        return super().render_line(y) if self.content_size.width > 0 else Strip.blank(0)

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "enter":  # Left to the form's binding, as in the other fields.
            event.prevent_default()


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

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("files", "seal") or hasattr(self, f"action_{action}")

    def submit(self, work: Callable[[], Awaitable[None]], otherwise: str) -> None:
        """Run the form's work in the background; only after a failure can it be run again.

        `otherwise` says what a failure means, if the form has closed.
        """
        app = self.app

        async def carry_out() -> None:
            try:
                with self.holding_keys():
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

    def show_readers(self, readers: Sequence[str]) -> None:
        """Say on the frame that what this form sends stays sealed."""
        for frame in self.query(".frame"):
            frame.border_subtitle = Content(sealed_to(readers, 6)) if readers else None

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


def labelled(label: str, widget: Widget, *beside: Widget) -> Horizontal:
    name = widget.id and f"{widget.id}-row"
    return Horizontal(Label(label), widget, *beside, classes="field", id=name)


class Field(Input):
    offer = ""
    """What → puts into the field while it is empty."""

    def __init__(
        self, value: str, hint: str, *, id: str, suggester: Suggester | None = None
    ) -> None:
        super().__init__(
            value, hint, id=id, suggester=suggester, compact=True, select_on_focus=False
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit"  # Enter is left to the screen's binding, which the footer shows.

    def action_cursor_right(self, select: bool = False) -> None:
        if self.offer and not self.value:
            self.insert_text_at_cursor(self.offer)
        else:
            super().action_cursor_right(select)


class Choice(Widget, can_focus=True):
    """A few options on one line, chosen by arrows or by number. It leaves Enter to the form."""

    DEFAULT_CSS = "Choice { width: 1fr; height: 1; &:focus { background: $boost; } }"
    _STEPS: ClassVar = {"right": 1, "space": 1, "left": -1}

    class Changed(TextualMessage):
        """Posted when the person chooses another option."""

    def __init__(self, options: Mapping[str, str], value: str, *, id: str) -> None:
        super().__init__(id=id)
        self.chosen = ""
        """What the person last chose, even while that is not on offer."""
        self.offer(options, value)

    def offer(self, options: Mapping[str, str], value: str) -> None:
        """Show these labels, each under its value."""
        self.options, self.value = options, value
        self.refresh()

    def render(self) -> Content:
        shown = [
            Content(f"● {label}") if value == self.value else Content.styled(f"○ {label}", "dim")
            for value, label in self.options.items()
        ]
        return Content("  ").join([*shown, Content.styled("← →" * self.has_focus, "dim")])

    def on_key(self, event: events.Key) -> None:
        if step := self._STEPS.get(event.key):
            event.stop()
            self.turn(step)
        elif value := {str(n): value for n, value in enumerate(self.options, 1)}.get(event.key):
            event.stop()
            self._choose(value)

    def on_click(self) -> None:
        self.turn(1)

    def turn(self, step: int) -> None:
        if values := list(self.options):
            self._choose(values[(values.index(self.value) + step) % len(values)])

    def _choose(self, value: str) -> None:
        self.chosen = value
        self.offer(self.options, value)
        self.post_message(self.Changed())


class Recipients(Select[str]):
    """A list of agents, in which typing the start of a name chooses it."""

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
