"""Who sent, claimed, answered and decided what and when.

The actions are `sent`, `claimed`, `answered`, `decided` and `asked-to-cancel`, also for compacted
tasks. A time is the commit's, by its author's clock.
"""

from collections.abc import Iterable
from datetime import UTC, datetime

from a2a_tui.admin.init_and_join import with_whole_history
from a2a_tui.audit.commit_index import CommitIndex, Entry, losing
from a2a_tui.audit.commit_scanner import (
    ANSWERED,
    SENT,
    SET_ASIDE,
    TAKEN,
    UNPUBLISHED,
    Progress,
    quietly,
    with_commit_index,
)
from a2a_tui.audit.signature_check import Signatures
from a2a_tui.bus.bus import Bus
from a2a_tui.protocol.decision import NO_TASK
from a2a_tui.protocol.layout import RIVALS
from a2a_tui.spreadsheet import safe_csv

Row = dict[str, str | None]
COLUMNS = (
    "time",
    "task_id",
    "action",
    "who",
    "signature",
    "signer",
    "key",
    "commit",
    "path",
    "detail",
)


def trail(bus: Bus, progress: Progress = quietly) -> list[Row]:
    """Return a row for each act, in the order of the commits."""
    bus = with_whole_history(bus)

    def read(commit_index: CommitIndex) -> list[Row]:
        return _credited(commit_index.acts(), Signatures(bus))

    return with_commit_index(bus, read, progress)


def as_csv(rows: Iterable[Row]) -> bytes:
    return safe_csv(COLUMNS, rows)


def _credited(entries: Iterable[Entry], signatures: Signatures) -> list[Row]:
    """Return the rows, with words that someone moved credited to whoever first signed them."""
    rows: list[Row] = []
    first: dict[str, tuple[Row, str]] = {}
    latest: dict[str, Row] = {}
    standing: dict[tuple[str, str], str] = {}
    for entry in entries:
        words, slot = losing(entry.task, entry.blob), (entry.task, entry.action)
        if entry.action == SET_ASIDE:
            if row := latest.pop(entry.repeats, None):
                row["detail"] = f"{row['detail']} ({entry.detail})"
            continue
        is_moved = entry.repeats == words
        if is_moved and standing.get(slot) == words and words in latest:
            continue  # It only came back, as from a compaction.
        row, (source, detail) = _row(entry, signatures), first.get(entry.repeats, (None, ""))
        if source and (is_moved or row["signer"]):
            row |= {column: source[column] for column in ("who", "signature", "signer", "key")}
        if source and is_moved:
            row["detail"] = (
                f"{detail} (from commit {(source['commit'] or '')[:12]}, {entry.detail})"
            )
        elif entry.resent_for:
            row["who"], row["detail"] = entry.resent_for, f"{entry.detail} (resent by {entry.who})"
        rows.append(row)
        if entry.action in (SENT, ANSWERED):
            bare = entry.detail.removesuffix(TAKEN).removesuffix(UNPUBLISHED)
            first.setdefault(words, (row, bare))
            latest[words] = row
            if not (entry.path.startswith(f"{RIVALS}/")):
                standing[slot] = words
    return rows


def _row(entry: Entry, signatures: Signatures) -> Row:
    signer = signatures.of(entry)
    return {
        "time": datetime.fromtimestamp(entry.time, UTC).isoformat().replace("+00:00", "Z"),
        "task_id": None if entry.task == NO_TASK else entry.task,
        "action": entry.action,
        "who": entry.who or entry.author,
        "signature": signer.status,
        "signer": signer.name,
        "key": signer.fingerprint,
        "commit": entry.revision,
        "path": entry.path,
        "detail": entry.detail,
    }
