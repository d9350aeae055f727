"""A row of clickable tab names, for a border's title."""

from collections.abc import Mapping

from textual.content import Content
from textual.style import Style


def tab_line(labels: Mapping[str, str], current: str, action: str) -> Content:
    """Return a row of tab names, each of which runs `action` when clicked.

    `labels` maps the argument of `action` to its label. Neither may come from the bus.
    """
    tabs = (
        Content.styled(f" {label} ", "bold reverse" if name == current else "").stylize(
            Style.from_meta({"@click": f"{action}({name!r})"})
        )
        for name, label in labels.items()
    )
    return Content(" ").join(tabs)
