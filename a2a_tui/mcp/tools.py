"""What all the tools share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.transaction import Decide, carry_only, transact
from a2a_tui.errors import BusError
from a2a_tui.operations.send import Caller
from a2a_tui.text import one_line

TaskId = Annotated[str, Field(description="A task's id, or a unique start of it")]


@dataclass(frozen=True)
class Tools:
    bus: Bus
    caller: Caller
    directory: Path
    """The only place that files are taken from."""

    def _catch_up(self, decide: Decide[None] = carry_only) -> str | None:
        """Returns a notice if the remote could not be asked."""
        try:
            transact(self.bus, decide, patience=5)
        except BusError as error:
            return one_line(f"this may be out of date: {error}", 500)
        return None
