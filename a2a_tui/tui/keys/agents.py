"""The keys of the agents view, the logs and the worker."""

from textual.binding import Binding

SECTIONS: dict[str, tuple[Binding, ...]] = {}
