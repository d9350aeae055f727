"""DAMAGED: a local record that cannot be read, and cannot be made again."""

from collections.abc import Iterator
from contextlib import suppress

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import BusError, StateChanged
from a2a_tui.escalations.case import Case, Option
from a2a_tui.escalations.find_damaged_files import (
    decidable_damage,
    lost_person_claim,
)
from a2a_tui.local.age_keys import is_age_key
from a2a_tui.local.irreplaceable_files import Damage, keep_aside, kept_name
from a2a_tui.local.person_claims import PersonClaims
from a2a_tui.protocol.escalation import Kind
from a2a_tui.trust.keys import announce_key


def damaged_files(bus: Bus) -> Iterator[Case]:
    return (_case(bus, damage) for damage in decidable_damage(bus))


def _case(bus: Bus, damage: Damage) -> Case:
    lost_claim = lost_person_claim(bus, damage)

    def set_aside() -> None:
        try:
            keep_aside(damage.path)
        except FileNotFoundError:
            raise StateChanged(f"{damage.path} is gone by now; nothing was done") from None

    def give_up_key() -> None:
        if damage not in bus.sealing.own_keys.damage():
            raise StateChanged(f"{damage.path} has changed by now; nothing was done")
        damage.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        damage.path.touch(mode=0o600)  # Of a lost key, an empty file records the decision.
        set_aside()
        with suppress(BusError):  # Then the next push announces the new one.
            announce_key(bus)

    def restore() -> None:
        assert lost_claim
        set_aside()
        PersonClaims(bus.clone.state).record(lost_claim)

    effect = f"keep the damaged file as {kept_name(damage.path)}"
    label = "Go on without the file, and keep it under another name"
    options = [Option("set-aside", label, None, set_aside, effect)]
    subject = "A file that a2a-tui keeps on this machine"
    if is_age_key(damage.path):
        options = [Option("set-aside", "Go on without the key", None, give_up_key, effect)]
        subject = f"The key {damage.path}"
    if lost_claim:
        options.insert(
            0, Option("restore", "Take the task again, as before", None, restore, effect)
        )
    what = damage.detail.removeprefix("it ")
    detail = f"{subject} {what}. {damage.mend}"
    return Case(Kind.DAMAGED, damage.task_id, [str(damage.path)], detail, options)
