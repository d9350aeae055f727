"""The keys that filter and fold the panes."""

from textual.binding import Binding

SECTIONS: dict[str, tuple[Binding, ...]] = {}
