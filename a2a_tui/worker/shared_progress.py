"""The line of progress that an agent may share with the bus, in the renewal of its lease."""

import re

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import BusError
from a2a_tui.local.run_journal import Run
from a2a_tui.protocol.claim import PROGRESS_CHARACTERS
from a2a_tui.queries.live_progress import action_of
from a2a_tui.text import one_line

_MAY_BE_PART_OF_A_KEY = re.compile(r"[A-Za-z0-9+=]{24}|…$")
"""The scan knows a secret only if it is whole, and one line may hold just a piece."""


def line_to_share(bus: Bus, record: Record, run: Run, agent: str) -> str | None:
    """Return what the run is doing, unless its agent does not share that or it is unsafe to."""
    try:
        settings = bus.config().agents.get(agent)
        if not (settings and settings.share_progress) or record.is_sealed:
            return None
        line = action_of(bus, run, with_own_notes=False)
        bus.secret_check.check(line, "the line")
    except (BusError, OSError):  # The lease is renewed all the same.
        return None
    words = ("…" if _MAY_BE_PART_OF_A_KEY.search(word) else word for word in line.split())
    return one_line(" ".join(words), PROGRESS_CHARACTERS) or None
