"""The file that says who is working on a task."""

from pydantic import Field

from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.jsonfile import Model
from a2a_tui.text import one_line

PROGRESS_CHARACTERS = 120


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

    @property
    def shared_progress(self) -> str | None:
        """What its holder said of the work at the last renewal, on one inert line."""
        line = (self.model_extra or {}).get("progress")
        return (one_line(line, PROGRESS_CHARACTERS) or None) if isinstance(line, str) else None

    def renewed(self, lease: float, progress: str | None = None) -> "Claim":
        changes = {"renewal": self.renewal + 1, "lease_seconds": lease}
        kept = self.model_dump(exclude={"progress"})
        return Claim.model_validate(kept | changes | ({"progress": progress} if progress else {}))

    def dump(self) -> bytes:
        return jsonfile.dump(self.model_dump(exclude=None if self.result_held else {"result_held"}))
