"""Tell from what git said why a fetch or a push failed.

Git runs untranslated, and neither curl nor ssh translates. HTTP's statuses and headers come from
git's curl trace, the only place where git 2.34 to 2.56 shows `Retry-After` by default.
"""

import re
from collections.abc import Callable
from enum import StrEnum
from functools import partial

from a2a_tui.errors import RemoteUnreachable
from a2a_tui.git.command import Finished
from a2a_tui.git.damaged_objects import COMPLAINT
from a2a_tui.lazy_dataclasses import dataclass

TRACE = {
    "GIT_TRACE_CURL": "2",  # To stderr, so that it is never in a file.
    "GIT_TRACE_CURL_NO_DATA": "1",
    "GIT_TRACE_REDACT": "1",
    "GIT_TRACE_BARE": "0",
}
"""The environment of a transfer. Pass what it said through `without_trace` at once."""

LONGEST_RETRY_AFTER = 3600.0

# Not anchored: the trace may start in the middle of another process's line.
_TRACE_LINE = re.compile(r"\d\d:\d\d:\d\d\.\d{6} +(?:\S+:\d+ +)?((?:==|=>|<=) .*)\n?")
_RECEIVED = "<= Recv header: "


class Cause(StrEnum):
    RATE_LIMIT = "rate-limit"
    SERVER_ERROR = "server-error"
    DROPPED = "dropped"
    UNREACHABLE = "unreachable"
    """No connection was made, or it stayed silent."""
    SIGN_IN = "sign-in"
    UNUSABLE = "unusable"
    """A fetch failed in a way that waiting is not known to mend, such as a wrong address."""

    @property
    def is_passing(self) -> bool:
        return self not in (Cause.SIGN_IN, Cause.UNUSABLE)

    @property
    def is_brief(self) -> bool:
        """Whether a person may as well wait. A machine that is offline may stay so for hours."""
        return self.is_passing and self is not Cause.UNREACHABLE


@dataclass(frozen=True)
class Fault:
    cause: Cause
    retry_after: float = 0.0


class PassingFailure(RemoteUnreachable):
    """The host was reached, and the same transfer may work in a while."""

    def __init__(self, words: str, fault: Fault) -> None:
        super().__init__(words)
        self.fault = fault


@dataclass(frozen=True)
class Traced(Finished):
    """A finished git command, with the last HTTP answer that it got."""

    status: int | None = None
    retry_after: float | None = None


def _any_of(*patterns: str) -> Callable[[str], object]:
    # Compiled on first use, as most commands meet no failure.
    return partial(re.search, "|".join(patterns), flags=re.IGNORECASE | re.MULTILINE)


says_sign_in_failed = _any_of(
    r"^fatal: (Authentication failed|could not read (Username|Password))",
    r"Permission denied \((publickey|password|keyboard|gssapi)",
    r"Too many (failed )?authentication (failures|attempts)",
)
_says_rate_limit = _any_of(
    r"secondary rate limit|rate[ -]limit(ed| exceeded| reached)|exceeded .{0,30}rate limit",
    r"too many requests|requested too many times|abuse detection",
)
_says_server_error = _any_of(
    r"Internal Server Error|Service (Temporarily )?Unavailable|Bad Gateway|Gateway Time-?out",
    r"fatal error in commit_refs",  # GitHub
    r"Internal API (unreachable|error \(5)|API is not accessible",  # GitLab
    r"unable to handle this request due to load|Gitaly, is not available",
    r"Gitea: Internal (Server Connection )?error|Unable to contact gitea",
)
_says_unreachable = _any_of(
    r"Could not resolve (host|proxy)|(Failed|Couldn't|Could not|unable) (to )?connect to",
    r"ssh: connect to host|unable to look up|(Network|Host) is (unreachable|down)",
    r"(Connection|Operation|Resolving) timed out|Operation too slow",
)
_says_dropped = _any_of(
    r"RPC failed; (HTTP 200 )?curl|Empty reply from server|(Recv|Send) failure|transfer closed",
    r"HTTP/2 stream|HTTP2 framing|SSL_ERROR_SYSCALL|SSL_read|unexpected eof while reading",
    r"TLS connection was non-properly terminated|GnuTLS recv error|Error in the pull function",
    r"Connection (reset|closed)|closed by remote host|Broken pipe|server \S+ not responding",
    r"exchange_identification|mux_client_\w+: .*failed",
    r"remote end hung up|unexpected disconnect|early EOF|bytes of .* (still expected|received)",
)
# A server that turns a pack away hangs up too, but says why first.
_says_why = _any_of(r"^remote: +(fatal|error)\b|unpack failed|exceeds maximum allowed size")


def without_trace(finished: Finished) -> Traced:
    """Return it with the trace read and taken out.

    The trace must go no further: git redacts neither a URL's password nor an unknown header.
    """
    status, headers = None, dict[str, str]()
    for line in _TRACE_LINE.findall(finished.err):
        if line.startswith("=> Send header,"):
            status, headers = None, {}
        elif found := re.match(rf"{_RECEIVED}HTTP/[\d.]+ (\d\d\d)\b", line):
            status, headers = int(found[1]), {}
        elif line.startswith(_RECEIVED):
            name, _, value = line.removeprefix(_RECEIVED).partition(":")
            headers[name.lower()] = value.strip()
    said = _TRACE_LINE.sub("", finished.err)
    return Traced(finished.ok, finished.out, said, status, _retry_after(headers))


def fault_of(transfer: Traced, *, is_push: bool) -> Fault | None:
    """Return what went wrong on the way, or None if the remote gave its verdict."""
    if transfer.ok or "couldn't find remote ref" in transfer.err:
        return None
    cause = _cause(transfer, is_push) or (None if is_push else Cause.UNUSABLE)
    may_be_ours = cause in (Cause.DROPPED, Cause.UNUSABLE)
    if may_be_ours and COMPLAINT.search(transfer.err.replace("Broken pipe", "")):
        return None  # A damaged object in this clone, which the caller repairs.
    return Fault(cause, transfer.retry_after or 0.0) if cause else None


def raise_if_passing(transfer: Traced) -> None:
    """Raise `PassingFailure` if that is how a read of the remote ended."""
    fault = fault_of(transfer, is_push=False)
    if fault and fault.cause.is_brief:
        raise PassingFailure(transfer.words, fault)


def _cause(transfer: Traced, is_push: bool) -> Cause | None:
    verdicts = [line for line in transfer.out.splitlines() if line.startswith("!")]
    said, status = "\n".join([transfer.err, *verdicts]), transfer.status or 200
    if status == 429 or (status == 403 and transfer.retry_after is not None):
        return Cause.RATE_LIMIT
    if status == 408 or (status >= 500 and status not in (501, 505, 507)):
        return Cause.SERVER_ERROR
    if status in (401, 407) or says_sign_in_failed(said):
        return Cause.SIGN_IN
    if _says_rate_limit(said):
        return Cause.RATE_LIMIT
    if status >= 400:
        # One who may read and not write is refused. One who may not even read is shut out.
        return Cause.SIGN_IN if status == 403 and not is_push else None
    if _says_server_error(said):
        return Cause.SERVER_ERROR
    if any("rejected]" in verdict for verdict in verdicts) or (is_push and _says_why(said)):
        return None
    if _says_unreachable(said):
        return Cause.UNREACHABLE
    return Cause.DROPPED if _says_dropped(said) else None


def _retry_after(headers: dict[str, str]) -> float | None:
    """Return the seconds that the host asks for. A date is taken by the host's own clock."""
    if (asked := headers.get("retry-after")) is None:
        return None
    from email.utils import parsedate_to_datetime  # Slow to import, and seldom needed.

    try:
        if re.fullmatch(r"\d+(\.\d+)?", asked, re.ASCII):
            seconds = float(asked)
        else:
            then, now = map(parsedate_to_datetime, (asked, headers.get("date", "")))
            seconds = (then - now).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), LONGEST_RETRY_AFTER)
