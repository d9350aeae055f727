"""Requests and results that the remote is not yet known to have.

Each is one fsynced zip file, so a person can get at its content without this program.
"""

import json
import os
import time
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from a2a_tui.git.blob import Blob
from a2a_tui.git.repository import Repository
from a2a_tui.system.files import replacing

_LABEL = "parcel.json"
ParcelKind = Literal["request", "result"]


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


class Spool:
    def __init__(self, directory: Path, repository: Repository) -> None:
        self.directory = directory
        self._repository = repository
        self._opened: dict[str, Parcel] = {}

    def put(
        self,
        kind: ParcelKind,
        task_id: str,
        author: str,
        message: bytes,
        files: Mapping[str, Blob],
        nonce: str | None = None,
    ) -> str:
        name = f"{time.time_ns():020d}-{os.urandom(4).hex()}.zip"
        members = {"message.json": Blob.of(message)} | {f"files/{n}": b for n, b in files.items()}
        label = {"format": 1, "kind": kind, "task_id": task_id, "author": author, "nonce": nonce}
        with (
            replacing(self.directory / name, durable=True) as file,
            zipfile.ZipFile(file, "w") as parcel,
        ):
            for member, blob in members.items():
                parcel.writestr(member, blob.read())
            blobs = {member: blob.id for member, blob in members.items()}
            parcel.writestr(_LABEL, json.dumps(label | {"blobs": blobs}))
        return name

    def names(self) -> list[str]:
        return sorted(name for name in os.listdir(self.directory) if name.endswith(".zip"))

    def parcels(self) -> list[Parcel]:
        """Oldest first."""
        found = ((name, self._opened.get(name) or self._open(name)) for name in self.names())
        self._opened = opened = {name: parcel for name, parcel in found if parcel}
        return list(opened.values())

    def remove(self, name: str) -> None:
        (self.directory / name).unlink(missing_ok=True)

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
        return Parcel(
            name, label["kind"], label["task_id"], label["author"], label["nonce"], message, files
        )

    def _read(self, name: str, member: str, blob_id: str) -> bytes:
        try:
            with zipfile.ZipFile(self.directory / name) as parcel:
                return parcel.read(member)
        except FileNotFoundError:
            # Another process delivered the parcel meanwhile.
            return self._repository.read(blob_id)
