"""Which ids and file names may become part of a path."""

import hashlib
import posixpath
import re
import uuid
from collections.abc import Iterator
from itertools import accumulate

from a2a_tui.errors import InputError
from a2a_tui.text import inert, one_line

_TYPES = {
    ".md": "text/markdown",
    ".jsonl": "application/jsonl",
    ".parquet": "application/vnd.apache.parquet",
    ".log": "text/plain",
    ".patch": "text/x-diff",
}

_ID = re.compile(r"\w(?:[\w.@+=, -]*[\w@+=-])?")
# What case-folding, HFS+ and NTFS would take for git's own directory.
_GIT_DIRECTORY = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE | re.DOTALL)
_IGNORED_BY_HFS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_ID_RULE = "use letters, digits, '.', '_' and '-', at most 200 bytes, not starting with 'res_'"


def new_id() -> str:
    return str(uuid.uuid4())


def is_safe_id(name: str) -> bool:
    return bool(_ID.fullmatch(name)) and len(name.encode()) <= 200 and not name.startswith("res_")


def id_problem(name: str, what: str = "id") -> str | None:
    return None if is_safe_id(name) else f"'{one_line(name, 60)}' is no usable {what}: {_ID_RULE}"


def checked_id(name: str, what: str = "id") -> str:
    if problem := id_problem(name, what):
        raise InputError(problem)
    return name


def path_key(name: str) -> str:
    """Return the id itself if that is safe in a path, and otherwise a digest of it."""
    return name if is_safe_id(name) else digest(name)


def can_check_out(path: str) -> bool:
    """Return whether writing this path stays in the working tree and out of .git."""
    return all(
        part not in ("", ".", "..")
        and len(part.encode(errors="surrogateescape")) <= 255
        and not _GIT_DIRECTORY.fullmatch(_IGNORED_BY_HFS.sub("", part))
        for part in path.replace("\\", "/").split("/")
    )


def folders_above(path: str) -> Iterator[str]:
    return accumulate(path.split("/")[:-1], "{}/{}".format)


def is_safe_path(path: str) -> bool:
    """Return whether this may name an attachment, an artifact or a queue."""
    printable = inert(path) == path and not set(path) & set("\\\n\t")
    return printable and len(path) <= 1000 and can_check_out(path)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:12]


def media_type(name: str) -> str:
    import mimetypes

    extension = posixpath.splitext(name)[1].lower()
    return _TYPES.get(extension) or mimetypes.types_map.get(extension, "application/octet-stream")
