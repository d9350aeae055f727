"""Add a target, try one, and say how each is doing."""

import shlex
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime

from a2a_tui import extras
from a2a_tui.agents.settings_checks import anchored, refuse_shell_syntax
from a2a_tui.bus.bus import Bus
from a2a_tui.errors import BusError, InputError
from a2a_tui.local.irreplaceable_files import Damaged
from a2a_tui.notifications.deliver import TIMEOUT_SECONDS, deliver
from a2a_tui.notifications.event import DEFAULT_EVENTS, EventName, Seen
from a2a_tui.notifications.find_events import EventFinder
from a2a_tui.notifications.message import trial_message
from a2a_tui.notifications.targets import SLOW_SECONDS, Backlog, Target, Targets
from a2a_tui.system.locks import locked
from a2a_tui.text import counted


@dataclass(frozen=True)
class TargetStatus:
    target: Target
    backlog: Backlog
    problem: str | None

    @property
    def words(self) -> str:
        if self.problem:
            return f"failing: {self.problem}"
        if waiting := self.backlog.waiting:
            return f"{counted(waiting, 'event')} to be sent by a worker"
        if sent_at := self.backlog.sent_at:
            return f"last sent {datetime.fromtimestamp(sent_at):%Y-%m-%d %H:%M}"
        return "nothing sent yet"


def targets_of(bus: Bus) -> Targets:
    return Targets(bus.clone.config_file, bus.clone.state)


def list_targets(bus: Bus) -> list[TargetStatus]:
    targets = targets_of(bus)
    found = ((target, targets.backlog(target.name)) for target in targets.all())
    return [TargetStatus(t, backlog, why_unusable(t) or backlog.problem) for t, backlog in found]


def add_target(
    bus: Bus,
    name: str,
    *,
    command: str | None = None,
    url: str | None = None,
    on: Sequence[EventName] = (),
) -> Target:
    """Add a target that hears of what happens from now on.

    One that replaces another of its name also gets what that one had yet to be told.
    """
    targets = targets_of(bus)
    is_new = not targets.has(name)
    wanted = tuple(event for event in EventName if event in (on or DEFAULT_EVENTS))
    if url is None:
        target = Target(name, wanted, command=_checked_command(command or ""))
    else:
        target = Target(name, wanted, url=_checked_url(url.strip()))
    with _holding(targets, name, TIMEOUT_SECONDS + SLOW_SECONDS):
        finder, before = EventFinder(bus, bus.tip()), Backlog() if is_new else targets.backlog(name)
        earlier = wanted
        with suppress(Damaged):
            earlier = () if is_new else targets.get(name).on
        start = finder.now([event for event in wanted if event not in earlier])
        seen = Seen(before.seen.commit or start.commit, before.seen.told | start.told)
        targets.keep(name, replace(before, seen=seen, failures=0, error=None))
        targets.save(target)
    return target


def try_target(bus: Bus, name: str) -> None:
    """Send a test message, or raise BusError. If it arrives, what waits is due at once."""
    targets = targets_of(bus)
    target, failure = targets.get(name), None
    try:
        deliver(target, trial_message(bus.title))
    except BusError as error:
        failure = str(error)
    # If a delivery holds the lock, its own outcome will be the newer.
    with suppress(BusError), _holding(targets, name, 2):
        backlog = replace(targets.backlog(name), error=failure)
        targets.keep(
            name, backlog if failure else replace(backlog, failures=0, sent_at=time.time())
        )
    if failure:
        raise BusError(f"{name} did not get the test message: {failure}")


def why_unusable(target: Target) -> str | None:
    if target.command:
        program = shlex.split(target.command)[0]
        return None if shutil.which(program) else f"{program} is not an executable here"
    try:
        extras.require("notify", "apprise")
    except InputError as error:
        return str(error)
    return None


@contextmanager
def _holding(targets: Targets, name: str, patience: float) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(targets.lock_file(name), patience))
        except TimeoutError:
            raise BusError(f"a message to {name} is under way; try again in a minute") from None
        yield


def _checked_command(line: str) -> str:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise InputError(f"the command cannot be read: {str(error).lower()}") from None
    if not (words and words[0]):
        raise InputError("the command is empty")
    refuse_shell_syntax("command", line)
    return anchored(line, None)


def _checked_url(url: str) -> str:
    extras.require("notify", "apprise")
    from a2a_tui.notifications.apprise_url import is_known

    if not ("://" in url and is_known(url)):
        raise InputError(
            "Apprise knows no service by that URL, or a part of it is missing. It takes such as "
            "ntfy://TOPIC, slack://TOKENS, mailto://USER:PASSWORD@HOST, and for a webhook of "
            "your own jsons://HOST/PATH in place of https://HOST/PATH"
        )
    return url
