"""A task whose id came back after a compaction is made whole by the decision on it."""

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.compactions import as_compacted, finished_files
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.record import Record
from a2a_tui.protocol.layout import DECISIONS, attachment_directory


def restore_the_rest(bus: Bus, draft: Draft, task_id: str) -> None:
    """Its earlier decisions, and its request if it has none. The answer is the caller's."""
    if (past := as_compacted(bus.history, draft, task_id)) is None:
        return
    wanted = [f"{DECISIONS}/"]
    if not Record(draft, task_id).request_file:
        wanted += [f"{past.layout.archive}/", f"{attachment_directory(task_id)}/"]
    for path, blob in finished_files(past).items():
        if path.startswith(tuple(wanted)) and not draft.blob(path):
            draft.put(path, blob)
