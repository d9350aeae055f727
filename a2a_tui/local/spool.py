"""Requests and results that the remote is not yet known to have.

Each is one fsynced zip file, so a person can get at its content without this program.
One that is held for a person differs only in its name, so a release is a rename.
"""

import json
import os
import time
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Literal

from a2a_tui.git.blob import Blob
from a2a_tui.git.repository import Repository
from a2a_tui.local.secret_scan import Finding
from a2a_tui.system.files import replacing

_LABEL = "parcel.json"
_FREE, _HELD = ".zip", ".held.zip"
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


class Spool:
    def __init__(self, directory: Path, repository: Repository, scan: Scan) -> None:
        self.directory = directory
        self._repository, self._scan = repository, scan
        self._opened: dict[str, Parcel] = {}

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
        """It is held if it is for `review`, or if the scan finds a secret in it."""
        members = {"message.json": Blob.of(message)} | {f"files/{n}": b for n, b in files.items()}
        findings = self._scan(members["message.json"], files)
        ending = _HELD if review or findings else _FREE
        name = f"{time.time_ns():020d}-{os.urandom(4).hex()}{ending}"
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
        """Of those that are free to go."""
        return [name for name in self._all_names() if not is_held(name)]

    def parcels(self) -> list[Parcel]:
        """Those that are free to go, oldest first."""
        return [parcel for parcel in self.all() if not is_held(parcel.name)]

    def held(self) -> list[Parcel]:
        return [parcel for parcel in self.all() if is_held(parcel.name)]

    def release(self, name: str) -> None:
        (self.directory / name).rename(self.directory / _freed(name))

    def all(self) -> list[Parcel]:
        found = ((name, self._opened.get(name) or self._open(name)) for name in self._all_names())
        self._opened = opened = {name: parcel for name, parcel in found if parcel}
        return list(opened.values())

    def remove(self, name: str) -> None:
        (self.directory / name).unlink(missing_ok=True)

    def _all_names(self) -> list[str]:
        return sorted(name for name in os.listdir(self.directory) if is_parcel(name))

    def _open(self, name: str) -> Parcel | None:
        try:
            with zipfile.ZipFile(self.directory / name) as parcel:
                label = json.loads(parcel.read(_LABEL))
                blobs = {
                    member: Blob(
                        blob_id,
                        partial(self._read, name, member, blob_id),
                        partial(int, parcel.getinfo(member).file_size),
                    )
                    for member, blob_id in label["blobs"].items()
                }
        except (FileNotFoundError, zipfile.BadZipFile):
            return None
        message = blobs.pop("message.json")
        files = {member.removeprefix("files/"): blob for member, blob in blobs.items()}
        kind, task_id, author, nonce = itemgetter("kind", "task_id", "author", "nonce")(label)
        findings = tuple(Finding(**found) for found in label.get("findings", ()))
        return Parcel(name, kind, task_id, author, nonce, message, files, findings)

    def _read(self, name: str, member: str, blob_id: str) -> bytes:
        try:
            with zipfile.ZipFile(self.directory / name) as parcel:
                return parcel.read(member)
        except FileNotFoundError:
            # Another process released or delivered the parcel meanwhile.
            if is_held(name):
                return self._read(_freed(name), member, blob_id)
            return self._repository.read(blob_id)


def is_parcel(name: str) -> bool:
    return name.endswith(_FREE)


def is_held(name: str) -> bool:
    return name.endswith(_HELD)


def _freed(name: str) -> str:
    return name.removesuffix(_HELD) + _FREE
