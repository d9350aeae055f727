"""A clone's targets, and what each has yet to be told.

They have files of their own, since release 0.1.0 refuses settings with a key that it lacks.
"""

import json
import re
import shlex
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from a2a_tui.errors import InputError
from a2a_tui.local.irreplaceable_files import Damage, RecordKind
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.notifications.event import Event, EventName, Seen
from a2a_tui.system.files import make_directory, replacing
from a2a_tui.text import counted, one_line

SLOW_SECONDS = 10
"""How long a target may take before it shows as a problem, and nobody waits for it."""
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 10, 1800
_LISTED = 1000
_NAME = re.compile(r"\w[\w.-]{0,49}")
_AFTER_SCHEME = re.compile(r"(?<=://)[^\s'\"]+")


@dataclass(frozen=True)
class Target:
    name: str
    on: tuple[EventName, ...]
    command: str | None = None
    url: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if bool(shlex.split(self.command or "")) == bool(self.url):
            raise ValueError("it needs either a command or a URL")

    @property
    def shown(self) -> str:
        """Its command or its URL. Any part of a URL may be a token, so only the scheme shows."""
        return f"{self.url.partition('://')[0]}://…" if self.url else masked(self.command or "")


@dataclass(frozen=True)
class Backlog:
    seen: Seen = field(default_factory=Seen)
    events: tuple[Event, ...] = ()
    unlisted: int = 0
    """How many more there were than a message lists."""
    first_found: float = 0
    last_found: float = 0
    tried_at: float = 0
    sent_at: float = 0
    failures: int = 0
    """Tries since the last success. One that is under way counts, as it may be killed."""
    error: str | None = None
    """None while the first of those tries has had no answer."""

    @property
    def waiting(self) -> int:
        return len(self.events) + self.unlisted

    @property
    def retry_at(self) -> float:
        pause = _FIRST_RETRY_SECONDS << min(max(self.failures - 1, 0), 20)
        return self.tried_at + min(pause, _LONGEST_RETRY_SECONDS)

    @property
    def problem(self) -> str | None:
        is_slow = self.failures and time.time() - self.tried_at >= SLOW_SECONDS
        if not (why := self.error or (is_slow and "it has not answered")):
            return None
        return f"{why}; {counted(self.waiting, 'event')} kept for it" if self.waiting else why

    def with_news(self, events: list[Event], seen: Seen) -> "Backlog":
        if not events:
            return replace(self, seen=seen)
        known, now = (*self.events, *events), time.time()
        return replace(
            self,
            seen=seen,
            events=known[:_LISTED],
            unlisted=self.unlisted + len(known[_LISTED:]),
            first_found=self.first_found if self.events else now,
            last_found=now,
        )

    def trying(self) -> "Backlog":
        return replace(self, tried_at=time.time(), failures=self.failures + 1)

    def delivered(self) -> "Backlog":
        return Backlog(self.seen, tried_at=self.tried_at, sent_at=time.time())


_RECORDS = RecordKind(
    Target,
    "that target gets no notifications",
    "Give it again with `a2a-tui notify add`, or drop it with `a2a-tui notify remove`.",
)


class Targets:
    """Only the holder of a target's lock writes its backlog, or sends it."""

    def __init__(self, config_file: Path, state: Path) -> None:
        self.config_file, self.state = config_file, state
        self._settings, self._backlogs = config_file.with_suffix(".notify"), state / "notify"

    def all(self) -> list[Target]:
        return list(_RECORDS.intact(sorted(self._settings.glob("*.json"))))

    def damage(self) -> list[Damage]:
        return list(_RECORDS.damage(self._settings.glob("*.json")))

    def has(self, name: str) -> bool:
        return self._path(name).exists()

    def get(self, name: str) -> Target:
        if (target := _RECORDS.read(self._path(name))) is None:
            raise _unknown(name)
        return target

    def save(self, target: Target) -> None:
        make_directory(self._settings, mode=0o700)
        with replacing(self._path(target.name), durable=True, private=True) as file:
            file.write(json.dumps(asdict(target)).encode())

    def remove(self, name: str) -> None:
        if not self.has(name):
            raise _unknown(name)
        self._path(name).unlink()
        (self._backlogs / f"{name}.json").unlink(missing_ok=True)

    def lock_file(self, name: str) -> Path:
        make_directory(self._backlogs)
        return self._backlogs / f"{name}.lock"

    def backlog(self, name: str) -> Backlog:
        """If it was lost, the target goes on from now, and hears again of what needs a person."""
        return read_state_as(self._backlogs / f"{name}.json", Backlog) or Backlog()

    def keep(self, name: str, backlog: Backlog) -> None:
        write_state(self._backlogs / f"{name}.json", asdict(backlog), durable=True)

    def _path(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            rule = "up to 50 letters, digits, dots, dashes and underscores, such as phone"
            raise InputError(f"a target's name has {rule}")
        return self._settings / f"{name}.json"


def masked(text: str) -> str:
    return _AFTER_SCHEME.sub("…", text)


def _unknown(name: str) -> InputError:
    return InputError(f"no target is named '{one_line(name)}'; `a2a-tui notify list` shows them")
