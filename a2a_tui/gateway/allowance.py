"""How much of a partner's files one response carries. They are all in memory at once."""

from typing import Any

from a2a_tui.operations.reading.detail import Artifact
from a2a_tui.protocol import a2a, limits
from a2a_tui.text import one_line, size_in_words


class Allowance:
    def __init__(self) -> None:
        self._left = limits.FILE_BYTES

    def part(self, file: Artifact, name: str, media_type: str) -> dict[str, Any]:
        """The file, or once there is no room for it, where it lies."""
        if file.size > self._left:
            size, limit = size_in_words(file.size), size_in_words(limits.FILE_BYTES)
            where = f"It is {one_line(file.path, 1000)} on the bus."
            return {"text": f"Left out ({size}): a response carries {limit} of files. {where}"}
        self._left -= file.size
        return a2a.file_part(name, file.read()) | {"mediaType": media_type}
