"""Recognise a usage limit in the error of an assistant or a provider, and read when it lifts.

Give it only errors, never an answer: an answer may well talk about rate limits.

An account with no credit, or a request too large for the plan, is no such limit, as waiting would
not help.
"""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from zoneinfo import ZoneInfo

from a2a_tui.agents.handler import RetryLater
from a2a_tui.text import one_line

_READ_CHARACTERS = 8000
_LIMIT = re.compile(
    r"(hit|reached|exceeded) your [\w'’ -]{0,40}limit"  # Claude Code, Codex, Cursor, Anthropic
    r"|(usage|session|weekly|daily|hour) limit (reached|exceeded|has been reached)"
    r"|out of extra usage|usage_?limit_?(reached|exceeded)|regain access on"
    r"|rate[ _-]?limit(ed\b|[ _-]?(error|reached|exceeded))|too many requests"
    r"|errorKind\W{1,6}rate_limit"  # Claude's ACP adapter
    r"|exhausted your (capacity|daily quota)|resource(_| has been )exhausted"  # Gemini
    r"|quota exceeded|exceeded your current quota"
    r"|(status|code|error)\W{1,4}429\b",
    re.IGNORECASE,
)
TOO_LARGE = re.compile(r"request too large|request_too_large", re.IGNORECASE)
"""OpenAI says so, with status 429, of a request that alone is over a minute's allowance."""
_NO_CREDIT = re.compile(
    r"insufficient[ _](quota|credits?|balance|funds)|credit balance is too low|out of credits"
    r"|\blimit: 0\b",  # Gemini, of a model that the plan does not include.
    re.IGNORECASE,
)
# OpenAI's words for an empty account are also Google's for a limit that lifts.
_BILLING = re.compile("plan and billing", re.IGNORECASE)
_GOOGLE = re.compile(r"google|resource_exhausted", re.IGNORECASE)

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"  # noqa: E501
_DELAY = re.compile(
    rf"(?:(?:again|retry|resets?) (?:in|after) |retryDelay\W+)((?:{_AMOUNT}[ ,]*(?:and )?)+)",
    re.IGNORECASE,
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MOMENT = re.compile(
    r"(?:again|resets?|access)(?: at| on| after)? "
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)[a-z]*,?(?: (?P<year>\d{{4}}),?)? "
    r"|(?P<date>\d{4}-\d\d-\d\d)[ T])?(?:at )?"
    r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]m)(?::(?P<minute>\d\d)(?::\d\d)?)? ?(?P<half>[ap]m)?"
    r" ?(?:\((?P<zone>[\w/+-]+)\)|(?P<utc>UTC|GMT|Z\b)(?P<offset>[+-]\d\d?(?::\d\d)?)?)?",
    re.IGNORECASE,
)
_JUST_PASSED = timedelta(minutes=15)


def usage_limit(
    error: str,
    status: object = None,
    headers: Mapping[str, str] | None = None,
    resets_at: float | None = None,
) -> RetryLater | None:
    """Return what to raise if this error is a limit that time will lift, or else None."""
    error = " ".join(error[:_READ_CHARACTERS].split())
    if is_permanent(error) or not (status == 429 or _LIMIT.search(error)):
        return None
    seconds = resets_at - time.time() if resets_at else retry_after(headers or {})
    seconds = _stated_wait(error) if seconds is None else seconds
    return RetryLater(one_line(error, 300), seconds if seconds and seconds > 0 else None)


def is_permanent(error: str) -> bool:
    """Return whether the same request would be refused however long it waited."""
    is_unpaid = _NO_CREDIT.search(error) or (_BILLING.search(error) and not _GOOGLE.search(error))
    return bool(is_unpaid or TOO_LARGE.search(error))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the wait that a Retry-After header gives, as seconds or as a date."""
    value = str(headers.get("retry-after", "")).strip()
    if re.fullmatch(r"\d{1,12}(\.\d+)?", value, re.ASCII):
        return float(value)
    with suppress(ValueError, OverflowError):
        then = parsedate_to_datetime(value)
        return then.replace(tzinfo=then.tzinfo or UTC).timestamp() - time.time()
    return None


def _stated_wait(error: str) -> float | None:
    if epoch := re.search(r"limit reached\|(\d{10})\b", error):
        return int(epoch[1]) - time.time()
    if delay := _DELAY.search(error):
        amounts = re.findall(_AMOUNT, delay[1].lower())
        seconds: float = sum(float(n) * (_UNITS.get(u) or _UNITS[u[0]]) for n, u in amounts)
        # Of a day's quota, Google names only the seconds to the next full minute.
        return None if "PerDay" in error and seconds <= 60 else seconds
    if moment := _MOMENT.search(error):
        with suppress(ValueError, LookupError, OSError, OverflowError):  # No such day, or zone.
            seconds = _next(moment).timestamp() - time.time()
            return seconds if seconds > 0 else seconds + 60  # It may mean the end of that minute.
    return None


def _next(said: re.Match[str]) -> datetime:
    """Return the moment that is meant. With no zone, it is by this machine's clock."""
    now, hour = datetime.fromtimestamp(time.time(), _zone(said)), int(said["hour"])
    if said["half"]:
        hour = hour % 12 + 12 * (said["half"].lower() == "pm")
    then = now.replace(hour=hour, minute=int(said["minute"] or 0), second=0, microsecond=0)
    if said["date"]:
        return datetime.combine(datetime.fromisoformat(said["date"]), then.timetz())
    if not said["month"]:
        return then + timedelta(days=then < now - _JUST_PASSED)
    month = _MONTHS.index(said["month"].lower()) + 1
    year = int(said["year"] or now.year + (month < now.month - 1))
    return then.replace(year=year, month=month, day=int(said["day"]))


def _zone(said: re.Match[str]) -> tzinfo | None:
    if said["zone"]:
        return ZoneInfo(said["zone"])
    hours, _, minutes = (said["offset"] or "+0").partition(":")
    offset = timedelta(hours=int(hours), minutes=int(f"{hours[0]}{minutes or 0}"))
    return timezone(offset) if said["utc"] else None
