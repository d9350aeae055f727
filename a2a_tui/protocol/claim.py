"""The file that says who is working on a task."""

from pydantic import Field

from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.jsonfile import Model
from a2a_tui.text import one_line


class Claim(Model):
    agent: str
    machine: str = ""
    nonce: str
    """Random, so that two workers never make the same commit and both believe they won."""
    lease_seconds: float | None = Field(default=None, gt=0)
    """None never expires: a person holds the task."""
    renewal: int = 0
    claimed_at: str = ""
    result_held: bool = False
    """The work is done, and its result waits for a person on the holder's machine."""

    @property
    def holder(self) -> str:
        return one_line(f"{self.agent}@{self.machine}" if self.machine else self.agent, 80)

    @property
    def since(self) -> float:
        """Return when it was claimed, by the claimant's clock, so fit for display only."""
        try:
            return jsonfile.seconds(self.claimed_at)
        except (ValueError, OverflowError):
            return 0.0

    def renewed(self, lease: float) -> "Claim":
        return self.model_copy(update={"renewal": self.renewal + 1, "lease_seconds": lease})

    def dump(self) -> bytes:
        return jsonfile.dump(self.model_dump(exclude=None if self.result_held else {"result_held"}))
