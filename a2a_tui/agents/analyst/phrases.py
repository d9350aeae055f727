"""Small pieces of the analyst's sentences."""

from a2a_tui.text import one_line


def quoted(text: str) -> str:
    return f'"{one_line(text, 60)}"'
