"""A task's detail at a bounded cost. Parsing megabytes of JSON holds the GIL for too long."""

from typing import Any

from pydantic_core import from_json

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.snapshot import File
from a2a_tui.operations.lookup import locate
from a2a_tui.operations.reading.detail import Detail, artifacts_of, task_detail
from a2a_tui.protocol import jsonfile, limits
from a2a_tui.protocol.task import Task

_PARSED_BYTES = 2**19


class Excerpt(Detail):
    """It holds only the start of a long request or response, and no attachments."""


def glance(bus: Bus, task: Task) -> Detail:
    record = locate(bus, bus.pending().draft, task.id)
    files = filter(None, (record.request_file, record.response_file) if record else ())
    if not (record and any(_PARSED_BYTES < f.blob.size() <= limits.MESSAGE_BYTES for f in files)):
        return task_detail(bus, task.id)
    request, response = _start(record.request_file), _start(record.response_file)
    return Excerpt(task, request, "", response, artifacts_of(record), ())


def _start(file: File | None) -> dict[str, Any] | None:
    if not (file and file.blob.is_regular and file.blob.size() <= limits.MESSAGE_BYTES):
        return None
    text = jsonfile.text_of(file.blob.read()[:_PARSED_BYTES], "ignore")
    try:
        # The digits at the end may be only part of a figure.
        value = from_json(text.rstrip("0123456789.eE+-\\"), allow_partial="trailing-strings")
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
