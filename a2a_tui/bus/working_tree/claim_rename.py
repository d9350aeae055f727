"""The local half of a claim: one rename, which keeps out plain agents in the same clone."""

import os
from contextlib import suppress
from enum import Enum, auto

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.snapshot import File, Snapshot
from a2a_tui.bus.task_record import Record, queued
from a2a_tui.errors import BusError
from a2a_tui.local.json_state import read_state, write_state
from a2a_tui.system.files import crosses_link, rename_no_replace


class LocalClaim(Enum):
    CLAIMED = auto()
    LOST_RACE = auto()
    CONFLICT_EXISTS = auto()


class RenameFailed(BusError):
    """The protocol's IO_FAILURE."""


class Renames:
    """Claims tasks in the checkout by renaming their files.

    Each rename is noted first, so that it is never mistaken for a plain agent's claim.
    """

    def __init__(self, clone: Clone) -> None:
        self._clone, self._root = clone, clone.root
        self._note = clone.private / "renames.json"

    def pending(self) -> dict[str, dict[str, str]]:
        """Return the renames that the checked-out commit does not show yet, by task id."""
        return read_state(self._note)

    @property
    def is_damaged(self) -> bool:
        with suppress(FileNotFoundError):
            return not self._note.read_bytes().endswith(b"}}") and self._note.read_bytes() != b"{}"
        return False

    def rebuild_if_damaged(self) -> None:
        """Take every request that was moved to processing/ and not committed for one of ours."""
        if not self.is_damaged:
            return
        head = self._checked_out()
        found = {}
        for task_id in queued(head, head.layout.inbox):
            if (request := Record(head, task_id).inbox) is None:
                continue
            source, target = request.path, f"{head.layout.processing}/{request.name}"
            if os.path.lexists(self._root / target) and not os.path.lexists(self._root / source):
                entry = {"source": source, "target": target, "nonce": "", "blob": request.blob.id}
                found[task_id] = entry
        write_state(self._note, found)

    def claim(self, record: Record, request: File, nonce: str, *, following: bool) -> LocalClaim:
        source, target = request.path, f"{record.layout.processing}/{request.name}"
        if record.id in self.pending() or crosses_link(self._root, source):
            return LocalClaim.CLAIMED
        # A checkout that lags may have an older version, which would then pass for a person's.
        is_current = following and self._checked_out().blob(source) in (None, request.blob)
        if is_current and not crosses_link(self._root, target):
            entry = {"source": source, "target": target, "nonce": nonce, "blob": request.blob.id}
            before = self.pending()
            write_state(self._note, before | {record.id: entry})
            try:
                (self._root / target).parent.mkdir(parents=True, exist_ok=True)
                rename_no_replace(self._root / source, self._root / target)
            except OSError as error:
                write_state(self._note, before)
                if isinstance(error, FileExistsError) and (self._root / target).parent.is_dir():
                    return LocalClaim.CONFLICT_EXISTS
                if not isinstance(error, FileNotFoundError):
                    raise RenameFailed(
                        f"IO_FAILURE while claiming: cannot rename {source} to {target}: "
                        f"{error.strerror}"
                    ) from None
            else:
                return LocalClaim.CLAIMED
        # With no file to rename, only a plain agent's having taken it stands in the way.
        taken = (target, f"{record.layout.archive}/{request.name}")
        is_taken = any(os.path.lexists(self._root / path) for path in taken)
        return LocalClaim.LOST_RACE if is_taken else LocalClaim.CLAIMED

    def undo_lost(self, tip: Snapshot) -> None:
        pending = self.pending()
        won = {}
        for task_id, entry in pending.items():
            record = Record(tip, task_id)
            if record.is_claimed_by(entry["nonce"]) or record.responses:
                won[task_id] = entry
            else:
                with suppress(FileNotFoundError, FileExistsError):
                    rename_no_replace(self._root / entry["target"], self._root / entry["source"])
        if won != pending:
            write_state(self._note, won)

    def forget_all(self) -> None:
        self._note.unlink(missing_ok=True)

    def _checked_out(self) -> Snapshot:
        return self._clone.snapshot(self._clone.repository.ref(self._clone.branch_ref))
