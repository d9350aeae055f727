"""Requests and results that the remote is not yet known to have.

Each is one fsynced zip file, so a person can get at its content without this program.
One that is held for a person differs only in its name, so a release is a rename.
The name also has its kind and its task, so that these are known whatever becomes of the bytes.
Requests that go together share one file. Its ending is another, so release 0.1.0 leaves it alone.
"""

import json
import os
import re
import threading
import time
import zipfile
import zlib
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from a2a_tui.git.blob import PIECE_BYTES, Blob
from a2a_tui.git.repository import Repository
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.irreplaceable_files import Damage, Damaged
from a2a_tui.local.json_state import parse_state
from a2a_tui.local.secret_scan import Finding
from a2a_tui.protocol.safe_names import is_safe_id
from a2a_tui.system.files import replacing

_LABEL = "parcel.json"
_MESSAGE, _FILES = "message.json", "files/"
_ONE, _MANY, _HELD = ".zip", ".batch", ".held"
_NAME = re.compile(r"\d+-(requests?|result)-(.+)-[0-9a-f]{8}(\.held)?\.(zip|batch)")
_LONGEST_ID = 200
"""In bytes. A longer one would not fit into a file's name."""
_KEPT_BYTES = 32 * 2**20
"""A batch up to this size is delivered from memory by the process that wrote it."""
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
Readable = tuple[Blob, Mapping[str, Blob]]
"""A message and its files in the clear."""
Scan = Callable[[Blob, Mapping[str, Blob]], list[Finding]]


@dataclass(frozen=True)
class Parcel:
    """One request or result."""

    name: str
    """Of its file. Those with the same name are delivered, or quarantined, together."""
    kind: ParcelKind
    task_id: str
    author: str
    nonce: str | None
    """The claim under which a result was made."""
    message: Blob
    files: dict[str, Blob]
    """The attachments, or the envelope."""
    findings: tuple[Finding, ...] = ()
    once: bool = False
    """Whether another clone may send the same work under this id, which then stands for it."""


@dataclass(frozen=True)
class _Label:
    kind: ParcelKind
    task_id: str
    author: str
    nonce: str | None
    blobs: dict[str, str]
    findings: tuple[Finding, ...] = ()
    once: bool = False


@dataclass(frozen=True)
class _Labels:
    tasks: list[_Label]


class Spool:
    def __init__(
        self, directory: Path, repository: Repository, new_scan: Callable[[], Scan]
    ) -> None:
        self.directory = directory
        self._repository, self._new_scan = repository, new_scan
        self._opened: dict[tuple[str, int, int], Sequence[Parcel | Damage]] = {}
        """By name, size and time of change, so that each is checked once."""
        self._reading = threading.Lock()
        self._last_read: tuple[str, zipfile.ZipFile] | None = None
        """Kept open, as opening takes time for each file inside."""

    def put(
        self,
        kind: ParcelKind,
        task_id: str,
        author: str,
        message: bytes,
        files: Mapping[str, Blob],
        nonce: str | None = None,
        review: bool = False,
        clear: Readable | None = None,
    ) -> str:
        """Store a request or result.

        It is quarantined if it is for `review`, or if the scan finds a secret in it.
        Of one that is sealed, `clear` is scanned and not stored.
        """
        blob = Blob.of(message)
        findings = self._new_scan()(*(clear or (blob, files)))
        label, members = _labelled(kind, task_id, author, blob, files, (), findings)
        ending = _HELD * bool(review or label.findings) + _ONE
        return self._write(kind, task_id, ending, members, replace(label, nonce=nonce))

    def put_together(
        self,
        author: str,
        requests: Mapping[str, tuple[bytes, Mapping[str, Blob]]],
        once: bool,
        clear: Mapping[str, Readable] | None = None,
    ) -> str:
        """Store requests, each with its files, by id. A secret in one quarantines them all."""
        labels, members, stored = [], dict[str, Blob](), dict[str, Blob]()
        scan, scanned = self._new_scan(), set[str]()
        for task_id, (message, files) in requests.items():
            blob = Blob.of(message)
            words, read = (clear or {}).get(task_id) or (blob, files)
            findings = scan(words, {n: b for n, b in read.items() if b.id not in scanned})
            scanned.update(each.id for each in read.values())
            label, own = _labelled("request", task_id, author, blob, files, stored, findings)
            labels.append(replace(label, once=once))
            members |= {f"{task_id}/{member}": blob for member, blob in own.items()}
            stored |= {blob.id: blob for blob in own.values()}
        ending = _HELD * any(label.findings for label in labels) + _MANY
        name = self._write("requests", next(iter(requests)), ending, members, _Labels(labels))
        is_in_memory = not any(blob.stream for blob in stored.values())
        if is_in_memory and sum(blob.size() for blob in stored.values()) <= _KEPT_BYTES:
            with suppress(FileNotFoundError):  # Another process was quick to deliver it.
                parcels = [_parcel(name, label, stored) for label in labels]
                self._opened = self._opened | {self._key(name): parcels}
        return name

    def _write(
        self,
        kind: str,
        task_id: str,
        ending: str,
        members: Mapping[str, Blob],
        label: _Label | _Labels,
    ) -> str:
        fits = is_safe_id(task_id) and len(task_id.encode()) <= _LONGEST_ID
        about = f"{kind}-{task_id}-" if fits else ""
        name = f"{time.time_ns():020d}-{about}{os.urandom(4).hex()}{ending}"
        now = time.localtime()[:6]
        with (
            replacing(self.directory / name, durable=True) as file,
            zipfile.ZipFile(file, "w") as parcel,
        ):
            for member, blob in members.items():
                with parcel.open(zipfile.ZipInfo(member, now), "w") as inside:
                    inside.writelines(blob.pieces())
            parcel.writestr(_LABEL, json.dumps({"format": 1} | vars(label), default=vars))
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
                key = self._key(name)
                opened[key] = self._opened.get(key) or self._open(name)
        if opened.keys() != self._opened.keys():
            self._last_read = None
        self._opened = opened
        return [found for each in opened.values() for found in each]

    def _key(self, name: str) -> tuple[str, int, int]:
        status = (self.directory / name).stat()
        return name, status.st_size, status.st_ctime_ns

    def _open(self, name: str) -> Sequence[Parcel | Damage]:
        try:
            with zipfile.ZipFile(self.directory / name) as file:
                return [self._damage(name)] if file.testzip() else self._parcels_in(name, file)
        except FileNotFoundError:
            raise
        except _UNREADABLE:
            return [self._damage(name)]

    def _parcels_in(self, name: str, file: zipfile.ZipFile) -> list[Parcel]:
        data, is_many = file.read(_LABEL), name.endswith(_MANY)
        parcels, blobs = [], dict[str, Blob]()
        for label in parse_state(data, _Labels).tasks if is_many else [parse_state(data, _Label)]:
            for member, blob_id in label.blobs.items():
                if blob_id not in blobs:  # Tasks that share a file find it under the first.
                    path = f"{label.task_id}/{member}" if is_many else member
                    stream = partial(self._stream, name, path, blob_id)
                    blobs[blob_id] = Blob.streamed(blob_id, file.getinfo(path).file_size, stream)
            parcels.append(_parcel(name, label, blobs))
        return parcels

    def _damage(self, name: str) -> Damage:
        path = self.directory / name
        kind, task_id = (
            named.group(1, 2) if (named := _NAME.fullmatch(name)) else ("", _id_in(path))
        )
        what = f"the {kind or 'request or result'} of {task_id or 'an unknown task'}"
        what += " and of the tasks sent with it" * name.endswith(_MANY)
        mends = {
            "requests": "Unless `a2a-tui list` shows the tasks, send them again.",
            "request": "Unless `a2a-tui list` shows the task, send it again.",
            "result": "A worker runs the task again, or else `a2a-tui cancel` and `retry` it.",
            "": "See in `a2a-tui list` whether the task must be sent or run again.",
        }
        mend = f"{mends[kind]} The file is a plain zip, so what is left of its text can be read."
        return Damage(path, f"it is damaged, so {what} cannot be delivered", mend, task_id)

    def _stream(self, name: str, member: str, blob_id: str) -> Iterator[bytes]:
        try:
            with self._reading:
                if not ((last := self._last_read) and last[0] == name):
                    self._last_read = last = name, zipfile.ZipFile(self.directory / name)
                inside = last[1].open(member)
            with inside:
                while piece := inside.read(PIECE_BYTES):
                    yield piece
        except FileNotFoundError:
            # Another process released or delivered the parcel meanwhile.
            if is_quarantined(name):
                yield from self._stream(_freed(name), member, blob_id)
            else:
                yield from self._repository.stream(blob_id)
        except _UNREADABLE:
            self._opened = {}  # The next look leaves it out.
            raise Damaged(self._damage(name)) from None


def _labelled(
    kind: ParcelKind,
    task_id: str,
    author: str,
    message: Blob,
    files: Mapping[str, Blob],
    stored: Container[str],
    findings: Sequence[Finding],
) -> tuple[_Label, dict[str, Blob]]:
    """Return a task's label, and its members less the blobs that are already `stored`."""
    members = {_MESSAGE: message} | {_FILES + name: blob for name, blob in files.items()}
    blobs = {member: blob.id for member, blob in members.items()}
    label = _Label(kind, task_id, author, None, blobs, tuple(findings))
    return label, {member: blob for member, blob in members.items() if blob.id not in stored}


def _parcel(name: str, label: _Label, blobs: Mapping[str, Blob]) -> Parcel:
    own = {member: blobs[blob_id] for member, blob_id in label.blobs.items()}
    message = own.pop(_MESSAGE)
    files = {member.removeprefix(_FILES): blob for member, blob in own.items()}
    about = label.kind, label.task_id, label.author, label.nonce
    return Parcel(name, *about, message, files, label.findings, label.once)


def _id_in(path: Path) -> str | None:
    """Look for the task's id in what is left of a parcel whose name lacks it."""
    with suppress(OSError), path.open("rb") as file:
        if found := re.search(rb'"(?:task_)?id": ?"([\w.-]{1,200})"', file.read(2**24)):
            return found[1].decode()
    return None


def is_parcel(name: str) -> bool:
    return name.endswith((_ONE, _MANY))


def is_quarantined(name: str) -> bool:
    return name.endswith((_HELD + _ONE, _HELD + _MANY))


def _freed(name: str) -> str:
    stem, ending = os.path.splitext(name)
    return stem.removesuffix(_HELD) + ending
