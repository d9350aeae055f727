"""The keys of a task's files and of time travel."""

from textual.binding import Binding

SECTIONS: dict[str, tuple[Binding, ...]] = {}
