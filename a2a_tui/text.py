"""Make text from another organisation safe to show."""

import re
from collections.abc import Sequence

# C0 but for tab and newline, DEL, C1, line separators, direction overrides, lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Spell out every character that a terminal would act on. Lines and tabs are kept."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    """Inert text on a single line of at most `limit` characters."""
    line = " ".join(inert(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def short_id(task_id: str) -> str:
    """The start of a UUID serves as its id; a chosen id stays whole."""
    is_uuid = re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", task_id)
    return task_id[:8] if is_uuid else one_line(task_id)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[object], most: int = 20) -> str:
    """The first of these names on one line, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(one_line(str(name)) for name in names[:most]) + more


def size_in_words(size: int) -> str:
    for unit, step in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size >= step:
            return f"{size / step:.3g} {unit}" if size < 1000 * step else f"{size // step} {unit}"
    return f"{size} B"


def encodable(text: str) -> str:
    """Spell out lone surrogates, such as stand for the undecodable bytes of a file's name."""
    return text.encode(errors="backslashreplace").decode()


def span_in_words(seconds: float) -> str:
    """Such as "40s", "12m", "3h" or "2d"."""
    for unit, step, least in (("d", 86400, 2), ("h", 3600, 2), ("m", 60, 2)):
        if seconds >= step * least:
            return f"{int(seconds // step)}{unit}"
    return f"{round(seconds)}s" if seconds >= 1 else "under 1s"
