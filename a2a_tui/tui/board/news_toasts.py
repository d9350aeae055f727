"""Toasts that nobody asked for. They wait while a form or a decision is on the screen."""

from textual.app import App

from a2a_tui.tui.dialogs.base import Dialog
from a2a_tui.tui.escalations.screen import EscalationScreen
from a2a_tui.tui.widgets.toast_text import ToastText

_MOST_HELD = 3


class NewsToasts:
    def __init__(self, app: App[object]) -> None:
        self._app = app
        self._held: list[tuple[str, float]] = []
        self._shown: list[ToastText] = []

    def tell(self, text: str, seconds: float) -> None:
        self._held.append((text, seconds))
        self.follow_screen()

    def follow_screen(self) -> None:
        """Take the news off a screen that has fields to cover, and bring it back afterwards."""
        app, stack = self._app, self._app.screen_stack
        self._shown = [toast for toast in self._shown if toast in app._notifications]
        if not stack or isinstance(stack[-1], Dialog | EscalationScreen):
            for toast in self._shown:
                self._held += [] if toast.has_expired else [(toast.message, toast.time_left)]
                app._unnotify(toast)
            self._shown = []
            return
        # The longest stay if there are too many: news of a key is told only once.
        for text, seconds in sorted(self._held, key=lambda news: news[1])[-_MOST_HELD:]:
            self._shown.append(ToastText(text, seconds))
            app._notifications.add(self._shown[-1])
            app._refresh_notifications()
        self._held = []
