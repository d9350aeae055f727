"""Lines that end a commit's message, and say what its signature means."""

import re

from a2a_tui.lazy_dataclasses import dataclass

CARRIED = "A2A-Carried: not vouched for"
"""We sign it only to say that we brought it."""
COMPACTED = "A2A-Compaction: finished tasks, kept in history"
"""It removes whole finished tasks from the tip, and does nothing else."""
_SIGNED_FOR = re.compile("A2A-Bus: (?:([0-9a-f]{40})|unknown) at ([0-9a-f]{32})")


@dataclass(frozen=True)
class SignedFor:
    """The last line of each commit that we make."""

    bus: str | None
    """The founding commit. None in that commit's own push, and from a shallow clone."""
    address: str

    @classmethod
    def in_message(cls, message: str) -> "SignedFor | None":
        found = _SIGNED_FOR.fullmatch(message.rstrip().rpartition("\n")[2])
        return cls(found[1], found[2]) if found else None

    def __str__(self) -> str:
        return f"A2A-Bus: {self.bus or 'unknown'} at {self.address}"
