"""The content of one file, read only when someone needs the bytes, and in pieces if it is large."""

import hashlib
import io
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import IO, BinaryIO

from a2a_tui.errors import InputError

FILE, EXECUTABLE, SYMLINK, SUBMODULE, DIRECTORY = 0o100644, 0o100755, 0o120000, 0o160000, 0o40000
PIECE_BYTES = 2**16
Stream = Callable[[], Iterator[bytes]]


class FileChanged(InputError):
    """A file on disk no longer has the bytes that its blob was made from."""


@dataclass(frozen=True, slots=True)
class Blob:
    id: str
    read: Callable[[], bytes] = field(compare=False, repr=False)
    """Returns it whole. What may be a large file is read by `pieces` or `head` instead."""
    size: Callable[[], int] = field(compare=False, repr=False)
    mode: int = field(default=FILE, compare=False)
    stream: Stream | None = field(default=None, compare=False, repr=False)
    is_opened: bool = field(default=False, compare=False)
    """Whether it is the clear text of something sealed, which must never become a git object."""

    @classmethod
    def of(cls, data: bytes, mode: int = FILE) -> "Blob":
        return cls(blob_id(data), lambda: data, lambda: len(data), mode)

    @classmethod
    def streamed(cls, id: str, size: int, stream: Stream, *, is_opened: bool = False) -> "Blob":
        return cls(id, partial(_joined, stream), partial(int, size), FILE, stream, is_opened)

    @classmethod
    def of_file(cls, name: str, opened: Callable[[], BinaryIO]) -> "Blob":
        """Return a file as it is now. A large one stays on disk.

        Reading that raises FileChanged if it has changed since, other than by growing.
        """
        with opened() as file:
            if len(start := file.read(PIECE_BYTES + 1)) <= PIECE_BYTES:
                return cls.of(start)
            size = os.fstat(file.fileno()).st_size
            file.seek(0)
            id = streamed_blob_id(size, pieces_of(file, size))
        return cls.streamed(id, size, partial(_unchanged, name, opened, id, size))

    @property
    def is_regular(self) -> bool:
        return self.mode & 0o170000 == 0o100000

    def pieces(self) -> Generator[bytes, None, None]:
        """Yield the content in pieces of at most `PIECE_BYTES`."""
        for data in self.stream() if self.stream else [self.read()]:
            for at in range(0, len(data), PIECE_BYTES):
                yield data[at : at + PIECE_BYTES]
            del data  # Or it stays in memory while the next is decrypted.

    def head(self, limit: int) -> bytes:
        return head_of(self.pieces(), limit) if self.stream else self.read()[:limit]

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for piece in self.pieces():
            digest.update(piece)
        return digest.hexdigest()


def blob_digest(size: int) -> "hashlib._Hash":
    """Return the hash that, fed with a blob of this size, gives its id."""
    return _digest("blob", size)


def _digest(kind: str, size: int) -> "hashlib._Hash":
    return hashlib.sha1(b"%s %d\0" % (kind.encode(), size), usedforsecurity=False)


def id_of(kind: str, data: bytes) -> str:
    digest = _digest(kind, len(data))
    digest.update(data)
    return digest.hexdigest()


def blob_id(data: bytes) -> str:
    return id_of("blob", data)


def streamed_blob_id(size: int, pieces: Iterable[bytes]) -> str:
    digest = blob_digest(size)
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def pieces_of(file: IO[bytes], most: int) -> Generator[bytes, None, None]:
    """Yield the next `most` bytes of an open file, or as many as it has."""
    while piece := file.read(min(most, PIECE_BYTES)):
        most -= len(piece)
        yield piece


def head_of(pieces: Generator[bytes, None, None], limit: int) -> bytes:
    """Return the first bytes of these pieces, and read no further."""
    buffer = io.BytesIO()
    with closing(pieces):
        while (room := limit - buffer.tell()) and (piece := next(pieces, None)):
            buffer.write(piece[:room])
    return buffer.getvalue()


def _joined(stream: Stream) -> bytes:
    buffer = io.BytesIO()  # Unlike a join, it needs no second copy.
    buffer.writelines(stream())
    return buffer.getvalue()


def _unchanged(name: str, opened: Callable[[], BinaryIO], id: str, size: int) -> Iterator[bytes]:
    digest = blob_digest(size)
    try:
        with opened() as file:
            for piece in pieces_of(file, size):
                digest.update(piece)
                yield piece
    except OSError as error:
        raise FileChanged(f"{name} can no longer be read: {error.strerror}") from None
    if digest.hexdigest() != id:
        raise FileChanged(f"{name} changed while it was being read; try again once it is whole")
