"""The line of keys at the foot of a screen."""

from textual.app import ComposeResult
from textual.widgets import Footer
from textual.widgets._footer import FooterKey


class KeyFooter(Footer):
    """Textual's footer makes all its keys anew at each move of the focus, and styles them thrice.

    This one makes them when they differ, and styles them once.
    """

    def __init__(self, compact: bool = False) -> None:
        super().__init__(show_command_palette=False, compact=compact)
        self._shown: object = None

    def compose(self) -> ComposeResult:
        self._shown = self._wanted() if self._bindings_ready else None
        for key in super().compose():
            if isinstance(key, FooterKey):
                key.set_reactive(FooterKey.compact, self.compact)
                key.set_class(self.compact, "-compact", update=False)
            yield key

    async def recompose(self) -> None:
        if self.is_attached and self._wanted() != self._shown:
            await super().recompose()

    def _wanted(self) -> object:
        active = self.screen.active_bindings.values()
        return [(key.binding, key.enabled, key.tooltip) for key in active if key.binding.show]
