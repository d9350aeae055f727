"""What waits on this machine for a person's permission, left out of every push until then."""

from collections.abc import Sequence
from typing import Literal

from a2a_tui.bus.snapshot import File
from a2a_tui.bus.task_record import Record
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.secret_scan import Finding
from a2a_tui.local.spool import Parcel
from a2a_tui.text import listed, one_line

_NAMED_FINDINGS = 5


@dataclass(frozen=True)
class Quarantined:
    what: Literal["request", "result", "commits"]
    task_id: str | None
    findings: Sequence[Finding]
    """Empty for a result that only awaits its review."""
    files: Sequence[File]
    """For a task, its request or response comes first."""
    parcel: Parcel | None = None
    """None if it lies in the checkout, as dropped files or as commits."""
    record: Record | None = None
    """A request as it would stand on the bus."""
    head: str | None = None
    """The newest of the quarantined commits."""
    others: int = 0
    """How many more requests were sent with it. They stay or go as it does."""
    held_with: "Quarantined | None" = None
    """For one of those, the item on which a person decides."""
    new_readers: Sequence[str] = ()
    """Those who cannot read a sealed task, and to whom its result sends subtasks."""

    @property
    def about(self) -> list[str]:
        """What a person's decision on it is bound to."""
        where = self.parcel.name if self.parcel else self.head or ""
        return [where, *(f"{file.path}:{file.blob.id}" for file in self.files)]

    @property
    def why(self) -> str:
        if self.held_with:
            return self.held_with.why
        of = f" of {self.parcel.author}" if self.parcel and self.what == "result" else ""
        asking = ""
        if self.new_readers:
            asking = (
                f"The result{of} needs your permission: its subtasks would let "
                f"{listed(self.new_readers)} read what it passes on of this sealed task."
            )
        if not self.findings:
            return asking or f"The result{of} awaits your review."
        named = "; ".join(map(str, self.findings[:_NAMED_FINDINGS]))
        more = len(self.findings) - _NAMED_FINDINGS
        subject = f"The {self.what}{of}" if self.task_id else "Your unpushed commits"
        why = f"{subject} may hold a secret: {named}{f'; and {more} more' if more > 0 else ''}."
        rest = f" What you decide holds for all {self.others + 1:,} tasks that were sent together."
        return f"{why}{rest * bool(self.others)} {asking}".rstrip()

    @property
    def notice(self) -> str:
        if self.held_with:
            return self.held_with.notice
        task = f" (task {self.task_id})" if self.task_id else ""
        return one_line(f"held, not sent{task}: {self.why} Decide in `a2a-tui escalations`.", 1000)
