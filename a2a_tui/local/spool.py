"""Requests and results that the remote is not yet known to have.

Each is one fsynced zip file, so a person can get at its content without this program.
One that is held for a person differs only in its name, so a release is a rename.
The name also has its kind and its task, so that these are known whatever becomes of the bytes.
"""

import json
import os
import re
import time
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from a2a_tui.git.blob import Blob
from a2a_tui.git.repository import Repository
from a2a_tui.local.irreplaceable_files import Damage, Damaged
from a2a_tui.local.json_state import parse_state
from a2a_tui.local.secret_scan import Finding
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.system.files import replacing

_LABEL = "parcel.json"
_FREE, _QUARANTINED = ".zip", ".held.zip"
_NAME = re.compile(r"\d+-(request|result)-(.+)-[0-9a-f]{8}(\.held)?\.zip")
_LONGEST_ID = 200
"""In bytes. A longer one would not fit into a file's name."""
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    RuntimeError,
    ValueError,
    OSError,
)
ParcelKind = Literal["request", "result"]
Scan = Callable[[Blob, Mapping[str, Blob]], list[Finding]]


@dataclass(frozen=True)
class Parcel:
    name: str
    kind: ParcelKind
    task_id: str
    author: str
    nonce: str | None
    """The claim under which a result was made."""
    message: Blob
    files: dict[str, Blob]
    """The attachments, or the envelope."""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class _Label:
    kind: ParcelKind
    task_id: str
    author: str
    nonce: str | None
    blobs: dict[str, str]
    findings: tuple[Finding, ...] = ()


class Spool:
    def __init__(self, directory: Path, repository: Repository, scan: Scan) -> None:
        self.directory = directory
        self._repository, self._scan = repository, scan
        self._opened: dict[tuple[str, int, int], Parcel | Damage] = {}
        """By name, size and time of change, so that each is checked once."""

    def put(
        self,
        kind: ParcelKind,
        task_id: str,
        author: str,
        message: bytes,
        files: Mapping[str, Blob],
        nonce: str | None = None,
        review: bool = False,
    ) -> str:
        """Store a request or result.

        It is quarantined if it is for `review`, or if the scan finds a secret in it.
        """
        members = {"message.json": Blob.of(message)} | {f"files/{n}": b for n, b in files.items()}
        findings = self._scan(members["message.json"], files)
        ending = _QUARANTINED if review or findings else _FREE
        fits = is_safe_id(task_id) and len(task_id.encode()) <= _LONGEST_ID
        about = f"{kind}-{task_id}-" if fits else ""
        name = f"{time.time_ns():020d}-{about}{os.urandom(4).hex()}{ending}"
        label = {"format": 1, "kind": kind, "task_id": task_id, "author": author, "nonce": nonce}
        with (
            replacing(self.directory / name, durable=True) as file,
            zipfile.ZipFile(file, "w") as parcel,
        ):
            for member, blob in members.items():
                parcel.writestr(member, blob.read())
            blobs = {member: blob.id for member, blob in members.items()}
            contents = {"blobs": blobs, "findings": list(map(asdict, findings))}
            parcel.writestr(_LABEL, json.dumps(label | contents))
        return name

    def names(self) -> list[str]:
        """Return the names of the parcels that are free to go."""
        return [name for name in self._all_names() if not is_quarantined(name)]

    def parcels(self) -> list[Parcel]:
        """Return the parcels that are free to go, oldest first."""
        return [parcel for parcel in self.all() if not is_quarantined(parcel.name)]

    def quarantined(self) -> list[Parcel]:
        return [parcel for parcel in self.all() if is_quarantined(parcel.name)]

    def release(self, name: str) -> None:
        (self.directory / name).rename(self.directory / _freed(name))

    def all(self) -> list[Parcel]:
        """Return the parcels that are whole.

        The others stay where they are, and `damage` lists them.
        """
        return [found for found in self._look() if isinstance(found, Parcel)]

    def damage(self) -> list[Damage]:
        return [found for found in self._look() if isinstance(found, Damage)]

    def remove(self, name: str) -> None:
        (self.directory / name).unlink(missing_ok=True)

    def _all_names(self) -> list[str]:
        return sorted(name for name in os.listdir(self.directory) if is_parcel(name))

    def _look(self) -> list[Parcel | Damage]:
        opened = {}
        for name in self._all_names():
            with suppress(FileNotFoundError):  # Another process released or delivered it.
                status = (self.directory / name).stat()
                key = name, status.st_size, status.st_ctime_ns
                opened[key] = self._opened.get(key) or self._open(name)
        self._opened = opened
        return list(opened.values())

    def _open(self, name: str) -> Parcel | Damage:
        try:
            with zipfile.ZipFile(self.directory / name) as parcel:
                if parcel.testzip():
                    return self._damage(name)
                label = parse_state(parcel.read(_LABEL), _Label)
                blobs = {
                    member: Blob(
                        blob_id,
                        partial(self._read, name, member, blob_id),
                        partial(int, parcel.getinfo(member).file_size),
                    )
                    for member, blob_id in label.blobs.items()
                }
            message = blobs.pop("message.json")
        except FileNotFoundError:
            raise
        except _UNREADABLE:
            return self._damage(name)
        files = {member.removeprefix("files/"): blob for member, blob in blobs.items()}
        about = label.kind, label.task_id, label.author, label.nonce
        return Parcel(name, *about, message, files, label.findings)

    def _damage(self, name: str) -> Damage:
        path = self.directory / name
        kind, task_id = (
            named.group(1, 2) if (named := _NAME.fullmatch(name)) else ("", _id_in(path))
        )
        what = f"the {kind or 'request or result'} of {task_id or 'an unknown task'}"
        mends = {
            "request": "Unless `a2a-tui list` shows the task, send it again.",
            "result": "A worker runs the task again, or else `a2a-tui cancel` and `retry` it.",
            "": "See in `a2a-tui list` whether the task must be sent or run again.",
        }
        mend = f"{mends[kind]} The file is a plain zip, so what is left of its text can be read."
        return Damage(path, f"it is damaged, so {what} cannot be delivered", mend, task_id)

    def _read(self, name: str, member: str, blob_id: str) -> bytes:
        try:
            with zipfile.ZipFile(self.directory / name) as parcel:
                return parcel.read(member)
        except FileNotFoundError:
            # Another process released or delivered the parcel meanwhile.
            if is_quarantined(name):
                return self._read(_freed(name), member, blob_id)
            return self._repository.read(blob_id)
        except _UNREADABLE:
            self._opened = {}  # The next look leaves it out.
            raise Damaged(self._damage(name)) from None


def _id_in(path: Path) -> str | None:
    """Look for the task's id in what is left of a parcel whose name lacks it."""
    with suppress(OSError), path.open("rb") as file:
        if found := re.search(rb'"(?:task_)?id": ?"([\w.-]{1,200})"', file.read(2**24)):
            return found[1].decode()
    return None


def is_parcel(name: str) -> bool:
    return name.endswith(_FREE)


def is_quarantined(name: str) -> bool:
    return name.endswith(_QUARANTINED)


def _freed(name: str) -> str:
    return name.removesuffix(_QUARANTINED) + _FREE
