"""The title of a request that has no words of its own: its files first, then its method."""

from a2a_tui.text import one_line

DEFAULT_METHOD = "task.enqueue"
_NO_TEXT = "(no text)"
_LONGEST = 200


def method_in_words(method: str | None) -> str:
    """Return such as "data profiling". The default method says nothing, so it has no words."""
    return "" if method in (None, DEFAULT_METHOD) else one_line(str(method).replace("_", " "), 80)


def wordless_title(method: str, file_names: str) -> str:
    words = method_in_words(method)
    if not file_names.strip():
        return words or _NO_TEXT
    ending = f" · {words}" if words else ""
    return one_line(file_names, _LONGEST - len(ending)) + ending


def without_method(title: str, method: str | None) -> str:
    return title.removesuffix(f" · {method_in_words(method)}")


def method_first(title: str, method: str | None) -> str:
    """Return a title as JSON has always given it, such as "data_profiling orders.csv"."""
    if method and title == wordless_title(method, ""):
        return one_line(method)
    names = without_method(title, method)
    return title if names == title else one_line(f"{method} {names}")
