"""What a toast says, and for how long. Every toast of the console is made here."""

from textual.notifications import Notification, SeverityLevel

from a2a_tui.text import inert


class ToastText(Notification):
    """A notification that is plain text, and whose time left is never negative.

    A toast may expire while it is being put on a screen, and Textual's timer then spins for ever.
    """

    def __init__(
        self, message: str, seconds: float, title: str = "", severity: SeverityLevel = "information"
    ) -> None:
        super().__init__(inert(message[:600]), title, severity, seconds, markup=False)

    @property
    def time_left(self) -> float:
        return max(super().time_left, 0.1)

    @property
    def has_expired(self) -> bool:
        return super().time_left <= 0
