"""Tell a damaged file of git's from a whole one by its bytes, and keep those bytes aside."""

import hashlib
import os
import re
import shutil
import time
import zlib
from contextlib import suppress
from pathlib import Path

from a2a_tui.errors import BusError

COMPLAINT = re.compile(
    r"corrupt|bad (\w+ )?object|bad ref|broken|is empty|too small|unable to (read|unpack|parse)"
    r"|packed-refs|index file|packfile|pack checksum|missing \w+ object|inflate|invalid object"
    r"|necessary objects|unresolved deltas|not a git repository \(|could not (read|parse) \w{40}"
    r"|commit-graph|multi-pack-index",
    re.IGNORECASE,
)
"""What git says when it may have met a damaged file."""
_REF = re.compile(rb"[0-9a-f]{40}\s*|ref: refs/[^\0\s]+\r?\n")
_PACKED_LINE = re.compile(rb"(# pack-refs[^\0\n]*|\^[0-9a-f]{40}|[0-9a-f]{40} refs/[^\0\n]+)\n")
_LOG_LINE = re.compile(rb"[0-9a-f]{40} [0-9a-f]{40} [^\0\n]*\n")
_PIECE = 2**20


class Unrepaired(BusError):
    """A file of git's is damaged, and could not be made again. The message has the way back."""


def is_whole_ref(path: Path) -> bool:
    return bool(_REF.fullmatch(path.read_bytes()))


def is_whole_object(path: Path) -> bool:
    """Return whether a loose object's content has the id in its name."""
    digest, stream = hashlib.sha1(usedforsecurity=False), zlib.decompressobj()
    with path.open("rb") as file:
        try:
            while not stream.eof and (piece := stream.unconsumed_tail or file.read(_PIECE)):
                digest.update(stream.decompress(piece, _PIECE))
            digest.update(stream.flush())
        except zlib.error:
            return False
    return stream.eof and digest.hexdigest() == path.parent.name + path.name


def has_right_checksum(path: Path) -> bool:
    """Return whether a file ends in its own hash, as a pack, its indexes and git's index do."""
    digest = hashlib.sha1(usedforsecurity=False)
    with path.open("rb") as file:
        left, is_index = os.fstat(file.fileno()).st_size - 20, file.read(4) == b"DIRC"
        file.seek(0)
        while left > 0 and (piece := file.read(min(left, _PIECE))):
            digest.update(piece)
            left -= len(piece)
        ending = file.read()
    return ending == digest.digest() or (is_index and ending == bytes(20))  # index.skipHash


def whole_lines(path: Path) -> bytes:
    """Return what is left of a reflog or of packed-refs."""
    line = _PACKED_LINE if path.name == "packed-refs" else _LOG_LINE
    return b"".join(found[0] for found in line.finditer(path.read_bytes()))


def damaged_directory(git_dir: Path) -> Path:
    return git_dir / "a2a" / "damaged"


def keep_aside(git_dir: Path, path: Path) -> None:
    """Keep the file under a second name. The caller then removes or replaces the first."""
    name = os.path.relpath(path, git_dir.parent).replace("/", "_").lstrip(".")[-150:]
    kept = damaged_directory(git_dir) / f"{time.time_ns()}-{name}"
    kept.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(path, kept)
    except OSError:
        shutil.copyfile(path, kept)


def note_repair(git_dir: Path, words: str) -> None:
    """Leave word of a repair for a person. It may be a worker that repairs, with nobody looking."""
    with suppress(OSError):
        damaged_directory(git_dir).mkdir(parents=True, exist_ok=True)
        with (damaged_directory(git_dir) / "untold.txt").open("a") as file:
            file.write(f"{words}\n")


def untold_repairs(git_dir: Path) -> list[str]:
    """Return the words that were left since the last call."""
    path = damaged_directory(git_dir) / "untold.txt"
    with suppress(OSError):
        lines = path.read_text(errors="replace").replace("\0", "").splitlines()
        path.unlink()
        return [*dict.fromkeys(lines), f"The damaged bytes are kept in {path.parent}."]
    return []
