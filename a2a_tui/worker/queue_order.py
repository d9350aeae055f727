"""The order in which queued tasks are offered to agents."""

from a2a_tui.bus.draft import Draft
from a2a_tui.bus.messages import read_request
from a2a_tui.bus.record import queued
from a2a_tui.bus.snapshot import File
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.request import Request


class QueueOrder:
    """Reads a request once, and forgets it when it leaves the inbox."""

    def __init__(self) -> None:
        self._times: dict[File, float | None] = {}

    def oldest_first(self, draft: Draft) -> list[tuple[str, File]]:
        known, self._times, timed = self._times, {}, []
        for task_id, file in queued(draft, draft.layout.inbox).items():
            sent_at = self._times[file] = known[file] if file in known else _sent_at(file)
            if sent_at is not None:
                timed.append((sent_at, task_id, file))
        return [(task_id, file) for _, task_id, file in sorted(timed, key=lambda entry: entry[:2])]


def _sent_at(file: File) -> float | None:
    request = read_request(file)
    return jsonfile.seconds(request.timestamp) if isinstance(request, Request) else None
