"""The content of one file, read only when someone needs the bytes."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

FILE, EXECUTABLE, SYMLINK, SUBMODULE, DIRECTORY = 0o100644, 0o100755, 0o120000, 0o160000, 0o40000


@dataclass(frozen=True, slots=True)
class Blob:
    id: str
    read: Callable[[], bytes] = field(compare=False, repr=False)
    size: Callable[[], int] = field(compare=False, repr=False)
    mode: int = field(default=FILE, compare=False)
    stream: Callable[[], Iterator[bytes]] | None = field(default=None, compare=False, repr=False)
    """Set for the clear text of something sealed, which must never become a git object."""

    @classmethod
    def of(cls, data: bytes, mode: int = FILE) -> "Blob":
        return cls(blob_id(data), lambda: data, lambda: len(data), mode)

    @property
    def is_regular(self) -> bool:
        return self.mode & 0o170000 == 0o100000

    @property
    def is_opened(self) -> bool:
        return self.stream is not None

    def pieces(self, most: int) -> Iterator[bytes]:
        """Yield the content in pieces of at most this size. Only an opened one is read so."""
        for data in self.stream() if self.stream else [self.read()]:
            for at in range(0, len(data), most):
                yield data[at : at + most]
            del data  # Or it stays in memory while the next is decrypted.


def blob_id(data: bytes) -> str:
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()
