"""Read, inside a handler, what came of the tasks that its task waited for."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from a2a_tui.agents.handler import Job
from a2a_tui.protocol.layout import METADATA
from a2a_tui.system.files import regular_files


@dataclass(frozen=True)
class EarlierTask:
    """One folder of `A2A_AFTER_DIR`. Each part is read only when it is asked for."""

    directory: Path

    @property
    def id(self) -> str:
        return self.directory.name

    @property
    def request(self) -> dict[str, Any]:
        return self._message("request.json")

    @property
    def response(self) -> dict[str, Any]:
        return self._message("response.json")

    @property
    def files(self) -> dict[str, Path]:
        folder = self.directory / "files"
        return {name: folder / name for name, _ in regular_files(folder) if name != METADATA}

    def _message(self, name: str) -> dict[str, Any]:
        if not (path := self.directory / name).is_file():
            return {}  # A person let the task start without this one.
        text = path.read_text("utf-8", "replace")
        try:
            message = json.loads(text)
        except (ValueError, RecursionError):
            message = None
        # An answer written by hand may be plain text.
        return message if isinstance(message, dict) else {"result": {"text": text}}


def earlier_tasks(job: Job) -> list[EarlierTask]:
    """Return the tasks that the job waited for, in the order in which they were named."""
    if job.after_dir is None:
        return []
    requests = (job.request, *(step["request"] or {} for step in reversed(job.history)))
    lists = (given for request in requests if isinstance(given := request.get("after"), list))
    named = (str(task_id) for given in lists for task_id in given)
    places = {task_id: place for place, task_id in enumerate(dict.fromkeys(named))}
    found = sorted(job.after_dir.iterdir(), key=lambda at: (places.get(at.name, len(places)), at))
    return [EarlierTask(directory) for directory in found]
