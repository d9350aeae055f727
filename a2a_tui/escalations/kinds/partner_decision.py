"""PARTNER: someone whom this clone does not trust has removed a partner, or restored one."""

from collections.abc import Iterator
from functools import partial

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.trust.removals import remember
from a2a_tui.escalations.case import Case, Option
from a2a_tui.local.pins import PartnerDecision
from a2a_tui.protocol.decision import REMOVE
from a2a_tui.protocol.escalation import Kind
from a2a_tui.text import one_line


def partner_decisions(bus: Bus) -> Iterator[Case]:
    for decision in () if bus.as_of else bus.removals().undecided:
        yield _case(bus, decision)


def _case(bus: Bus, decision: PartnerDecision) -> Case:
    by, name = one_line(decision.by, 60), one_line(decision.partner, 60)
    is_removal, reason = decision.action == REMOVE, one_line(decision.reason, 400)
    unasked = f"No agent here trusts {by} by name, so this clone has not followed that"
    if is_removal and decision.partner == bus.me:
        detail = (
            f"{by} removed you from the bus: “{reason}”. Clones that follow this run no task of "
            f"yours and take no answer of yours, whatever you choose here. {by} can take it back."
        )
        follow = "Accept it: the agents here take no more tasks"
        ignore = "Go on as before in this clone"
    elif is_removal:
        detail = (
            f"{by} removed {name} from the bus: “{reason}”. {unasked}. "
            f"Until you decide, {name}'s tasks wait for your approval."
        )
        follow = f"Remove {name} here too: run none of their tasks, take none of their new answers"
        ignore = f"Go on working with {name} in this clone"
    else:
        detail = f"{by} restored {name} to the bus: “{reason}”. {unasked}."
        follow, ignore = f"Work with {name} again", f"Keep {name} removed in this clone"
    leaving = [decision.partner] if is_removal else []
    options = [
        Option(
            "follow",
            follow,
            locally=partial(remember, bus.clone, [decision], is_followed=True, untrusting=leaving),
            local_effect="follow this decision in this clone",
        ),
        Option(
            "ignore",
            ignore,
            locally=partial(remember, bus.clone, [decision], is_followed=False),
            local_effect="ignore this decision in this clone",
        ),
    ]
    is_following_safer = is_removal and decision.partner != bus.me
    return Case(
        Kind.PARTNER, None, [decision.id], detail, options[:: 1 if is_following_safer else -1]
    )
