"""Read a date or a time as a person types it."""

import re
from datetime import date, datetime, time, timedelta

from a2a_tui.errors import InputError

_UNITS = {
    name: seconds
    for names, seconds in (
        ("s sec second", 1),
        ("m min minute", 60),
        ("h hr hour", 3600),
        ("d day", 86400),
        ("w week", 7 * 86400),
        ("mo month", 30 * 86400),
        ("y yr year", 365 * 86400),
    )
    for name in names.split()
}
_SPAN = re.compile(r"(\d+(?:\.\d+)?|an?\b)[ .]*([a-z]+)[ .,]*")
_YEAR_FIRST = re.compile(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}\b")


def read_moment(typed: str, now: datetime, *, start_of_day: bool = False) -> float | None:
    """Parse a time into seconds since the epoch.

    With no zone it is local time, and a bare day means its end unless `start_of_day`.
    """
    text = " ".join(typed.lower().split())
    if text == "now":
        return now.timestamp()
    if (seconds := _span(text.removesuffix("ago"))) is not None:
        return now.timestamp() - seconds
    if _YEAR_LAST.match(text):
        raise InputError(f"'{text}' could start with the day or the month; write it as YYYY-MM-DD")
    for word, days in (("today", 0), ("yesterday", 1)):
        text = re.sub(f"^{word}( at)?", str(now.date() - timedelta(days)), text)
    if re.match(r"\d\d?:", text):
        text = f"{now.date()} {text}"
    text = _YEAR_FIRST.sub(lambda day: f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}", text)
    text = re.sub(r"(?<=[ t])(\d:)", r"0\1", text)
    text = re.sub(r" ?(utc|gmt|z)$", "Z", re.sub(r" (?=[+-]\d)", "", text)).upper()
    try:
        if len(text) <= len("YYYY-MM-DD"):
            hour = time() if start_of_day else time(23, 59, 59)
            return datetime.combine(date.fromisoformat(text), hour).timestamp()
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _span(text: str) -> float | None:
    if not text or _SPAN.sub("", text):
        return None
    total = 0.0
    for count, unit in _SPAN.findall(text):
        if not (seconds := _UNITS.get(unit) or (len(unit) > 2 and _UNITS.get(unit.rstrip("s")))):
            return None
        total += seconds * (1 if count.isalpha() else float(count))
    return total
