"""Small pieces of the analyst's sentences."""

from a2a_tui.text import one_line


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    return f'"{one_line(text, 60)}"'
