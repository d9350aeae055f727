"""Wait for a task, and for the files whose paths are then printed."""

import os
from contextlib import suppress

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.transaction import tidy
from a2a_tui.cli.output import say
from a2a_tui.errors import BusError
from a2a_tui.queries.wait import Followed, wait


def wait_with_files(bus: Bus, task_id: str, timeout: float | None = None) -> Followed:
    followed = wait(bus, task_id, timeout, tell=say)
    # Another process of this clone may have brought the answer, and not yet written it out.
    if not all(os.path.exists(bus.root / file.path) for file in followed.detail.artifacts):
        with suppress(BusError):
            tidy(bus, settle=0)
    return followed
