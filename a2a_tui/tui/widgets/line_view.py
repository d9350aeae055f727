"""What lists and documents share: they paint only the visible lines, and move by the same keys."""

from textual.scroll_view import ScrollView

from a2a_tui.tui import keys


class LineView(ScrollView, can_focus=True, inherit_bindings=False):
    BINDINGS = keys.bindings(keys.MOVING)
    DEFAULT_CSS = """
    LineView {
        scrollbar-size: 1 1;
        scrollbar-background: $background;
        scrollbar-color: $foreground 25%;
        scrollbar-corner-color: $background;
    }
    """

    def action_step(self, lines: int) -> None:
        self.scroll_to(y=self.scroll_y + lines, animate=False)

    def action_leap(self, screens: int) -> None:
        self.action_step(screens * max(1, self.size.height - 1))

    def action_first(self) -> None:
        self.action_step(-self.virtual_size.height)

    def action_last(self) -> None:
        self.action_step(self.virtual_size.height)

    def action_pan(self, direction: int) -> None:
        self.scroll_to(x=self.scroll_x + direction * self.size.width // 2, animate=False)
