"""The content of one file, read only when someone needs the bytes."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field

FILE, EXECUTABLE, SYMLINK, SUBMODULE, DIRECTORY = 0o100644, 0o100755, 0o120000, 0o160000, 0o40000


@dataclass(frozen=True, slots=True)
class Blob:
    id: str
    read: Callable[[], bytes] = field(compare=False, repr=False)
    size: Callable[[], int] = field(compare=False, repr=False)
    mode: int = field(default=FILE, compare=False)

    @classmethod
    def of(cls, data: bytes, mode: int = FILE) -> "Blob":
        return cls(blob_id(data), lambda: data, lambda: len(data), mode)

    @property
    def is_regular(self) -> bool:
        return self.mode & 0o170000 == 0o100000


def blob_id(data: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()
