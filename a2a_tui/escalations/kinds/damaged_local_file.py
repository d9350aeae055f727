"""DAMAGED: a local record that cannot be read, and cannot be made again."""

from collections.abc import Iterator

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import StateChanged
from a2a_tui.escalations.case import Case, Option
from a2a_tui.escalations.find_damaged_files import (
    damaged_ledgers,
    damaged_records,
    lost_person_claim,
)
from a2a_tui.local.irreplaceable_files import Damage, keep_aside, kept_name
from a2a_tui.local.person_claims import PersonClaims
from a2a_tui.protocol.escalation import Kind


def damaged_files(bus: Bus) -> Iterator[Case]:
    return (_case(bus, damage) for damage in (*damaged_records(bus), *damaged_ledgers(bus)))


def _case(bus: Bus, damage: Damage) -> Case:
    lost_claim = lost_person_claim(bus, damage)

    def set_aside() -> None:
        try:
            keep_aside(damage.path)
        except FileNotFoundError:
            raise StateChanged(f"{damage.path} is gone by now; nothing was done") from None

    def restore() -> None:
        assert lost_claim
        set_aside()
        PersonClaims(bus.clone.state).record(lost_claim)

    effect = f"keep the damaged file as {kept_name(damage.path)}"
    label = "Go on without the file, and keep it under another name"
    options = [Option("set-aside", label, None, set_aside, effect)]
    if lost_claim:
        options.insert(0, Option("restore", "Hold the task again", None, restore, effect))
    what = damage.detail.removeprefix("it ")
    detail = f"A file that a2a-tui keeps on this machine {what}. {damage.mend}"
    return Case(Kind.DAMAGED, damage.task_id, [str(damage.path)], detail, options)
