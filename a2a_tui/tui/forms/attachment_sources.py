"""Remember which folders attachments came from, to find a file again once it has been mended."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from a2a_tui.bus.bus import Bus
from a2a_tui.git.blob import Blob
from a2a_tui.local.json_state import read_state_as, write_state
from a2a_tui.protocol import limits
from a2a_tui.protocol.task import Task
from a2a_tui.tasks.attachments import read_file

_SENDS_REMEMBERED, _FOLDERS_SEARCHED = 200, 200


def remember_sources(bus: Bus, batch_or_id: str, paths: Iterable[Path]) -> None:
    if folders := [str(path.absolute().parent) for path in paths]:
        known = _known(bus)
        known[batch_or_id] = list(dict.fromkeys([*folders, *known.pop(batch_or_id, ())]))
        with suppress(OSError):
            write_state(_path(bus), dict(list(known.items())[-_SENDS_REMEMBERED:]))


def changed_on_disk(bus: Bus, task: Task, sent: Mapping[str, Blob]) -> list[Path]:
    """Return the files here that have the name of an attachment, and other content.

    A task that was not sent from the form is looked for in and just below the working directory.
    """
    if task.sender_id != bus.me:
        return []  # Another's choice of names must not bring up files of this machine.
    known = _known(bus)
    names = [
        name for key in (task.id, task.retry_of, task.batch) for name in known.get(key or "", ())
    ]
    folders = list(map(Path, dict.fromkeys(names))) or _nearby_folders()
    changed = []
    for name, blob in sent.items():
        with suppress(OSError):
            found = [folder / name for folder in folders if (folder / name).is_file()]
            if found and "/" not in name and not any(_is_same(path, blob) for path in found):
                changed.append(max(found, key=os.path.getmtime))
    return changed


def _is_same(path: Path, blob: Blob) -> bool:
    size = path.stat().st_size
    return size == blob.size() <= limits.FILE_BYTES and read_file(path) == blob


def _nearby_folders() -> list[Path]:
    with suppress(OSError):
        here = Path.cwd()
        below = (path for path in here.iterdir() if path.name[0] != "." and os.path.isdir(path))
        return [here, *islice(below, _FOLDERS_SEARCHED)]
    return []


def _known(bus: Bus) -> dict[str, list[str]]:
    with suppress(OSError):
        return read_state_as(_path(bus), dict[str, list[str]]) or {}
    return {}


def _path(bus: Bus) -> Path:
    return bus.clone.state / "attachment-sources.json"
