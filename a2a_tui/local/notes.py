"""Small JSON files that processes on one clone share."""

import json
from pathlib import Path
from typing import Any

from a2a_tui.system.files import write_whole


def read_note(path: Path) -> dict[str, Any]:
    """A note that is absent, or was cut short by a power cut, is empty."""
    try:
        note: dict[str, Any] = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return note


def write_note(path: Path, note: dict[str, Any], *, durable: bool = False) -> None:
    write_whole(path, json.dumps(note).encode(), durable=durable)
