"""Small JSON files that processes on one clone share.

The readers here are for notes that can be made again. `damage` reads the others.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from a2a_tui.system.files import write_whole

T = TypeVar("T")


def read_state(path: Path) -> dict[str, Any]:
    """Return the note, which is empty if it is absent or damaged."""
    try:
        note = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError):
        return {}
    return note if isinstance(note, dict) else {}


def read_state_as(path: Path, shape: type[T]) -> T | None:
    """Return the note, or None if it is absent, damaged or of another shape."""
    try:
        return parse_state(path.read_bytes(), shape)
    except (FileNotFoundError, ValueError):
        return None


def parse_state(data: bytes, shape: type[T]) -> T:
    """Return the JSON in these bytes. Raise ValueError unless it has that shape."""
    try:
        # Pydantic's own parser refuses the escapes that stand for a file name's odd bytes.
        note: T = _adapter(shape).validate_python(json.loads(data))  # type: ignore[arg-type]
    except RecursionError:
        raise ValueError("it is nested too deep") from None
    return note


def write_state(path: Path, note: dict[str, Any], *, durable: bool = False) -> None:
    write_whole(path, json.dumps(note).encode(), durable=durable)


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
