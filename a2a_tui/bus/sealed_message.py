"""Seal one message with its files, and open it again. `protocol/sealed.py` has the format."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob, blob_digest
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.protocol import age, jsonfile, limits, sealed
from a2a_tui.protocol.layout import METADATA
from a2a_tui.protocol.request import Request, parse_request
from a2a_tui.protocol.response import Response, metadata, parse_response
from a2a_tui.protocol.safe_names import folders_above, is_safe_path
from a2a_tui.protocol.sealed import Binding, BrokenSeal, Kind, Part, SealedFile
from a2a_tui.text import one_line, size_in_words

_IN_MEMORY_BYTES = 2**16


@dataclass(frozen=True)
class Opened:
    """A sealed message in the clear. Its files are decrypted only when they are read."""

    binding: Binding
    message: Blob
    parsed: Request | Response
    secrets: Sequence[str]

    def files(self, stored: Mapping[str, Blob]) -> dict[str, Blob]:
        """Return its files by name. Raises unless `stored` has the very parts that it names."""
        for part in self.binding.parts:
            blob = stored.get(part.name)
            if not (blob and blob.is_regular and blob.id == part.blob):
                what = "was altered or replaced" if blob else "is missing"
                raise BrokenSeal(f"its sealed file {one_line(part.name, 20)} {what}")
        found = {}
        for file in self.binding.files:
            parts = [stored[part.name] for part in file.parts]
            stream = partial(_decrypted, file, parts, self.secrets)
            found[file.name] = Blob.streamed(file.blob, file.size, stream, is_opened=True)
        return found


class Sealer:
    """Seals the messages of one send, or one answer. Large ciphertext waits in one unnamed file."""

    def __init__(self, bus: str, by: str, scratch: Path) -> None:
        self._bus, self._by, self._scratch = bus, by, scratch
        self._descriptor: int | None = None
        self._clear_bytes = 0

    def seal(
        self,
        parsed: Request | Response,
        message: bytes,
        files: Mapping[str, Blob],
        keys: Mapping[str, Sequence[str]],
    ) -> tuple[bytes, dict[str, Blob]]:
        """Return the message and its files as they go on the bus. `keys` are by reader."""
        self._count(files)
        recipients = list(dict.fromkeys(key for each in keys.values() for key in each))
        stored: dict[str, Blob] = {}
        binding = Binding(
            bus=self._bus,
            id=parsed.id,
            kind="request" if isinstance(parsed, Request) else "response",
            by=self._by,
            readers=sorted(keys),
            files=[self._file(name, blob, recipients, stored) for name, blob in files.items()],
        )
        clear = binding.model_dump_json().encode() + b"\n" + message
        ciphertext = age.encrypt(clear, recipients, armored=True).decode()
        seal = {"by": self._by, "readers": binding.readers, "age": ciphertext}
        data = jsonfile.dump(sealed.visible(parsed, binding.parts) | {sealed.KEY: seal})
        if len(data) > limits.MESSAGE_BYTES:
            raise jsonfile.Invalid(
                f"once sealed it is {size_in_words(len(data))}, and a message may be at most "
                f"{size_in_words(limits.MESSAGE_BYTES)}; put the long text into a file"
            )
        if stored and isinstance(parsed, Response):
            listing = metadata(parsed.id, parsed.processed_by or "", "sealed", list(stored))
            stored[METADATA] = Blob.of(listing)
        return data, stored

    def _count(self, files: Mapping[str, Blob]) -> None:
        """Count each task's copy of a file, as no two ciphertexts are alike for git to share."""
        self._clear_bytes += sum(blob.size() for name, blob in files.items() if name != METADATA)
        if self._clear_bytes > limits.TASK_BYTES:
            raise InputError(
                "each sealed task has its own copy of a file, and those come to over "
                f"{size_in_words(limits.TASK_BYTES)}, the limit for one send; send them in parts"
            )

    def _file(
        self, name: str, blob: Blob, recipients: Sequence[str], stored: dict[str, Blob]
    ) -> SealedFile:
        parts, size = [], 0
        for piece in _parts_of(blob):
            data, number = age.encrypt(piece, recipients), str(len(stored) + 1)
            stored[number], size = self._kept(data), size + len(piece)
            sha256 = hashlib.sha256(data).hexdigest()
            parts.append(Part(name=number, blob=stored[number].id, sha256=sha256))
            del piece, data  # Or two of each would be in memory at once.
        return SealedFile(name=name, size=size, blob=blob.id, parts=parts)

    def _kept(self, data: bytes) -> Blob:
        blob, size = Blob.of(data), len(data)
        if size <= _IN_MEMORY_BYTES:
            return blob
        if self._descriptor is None:
            with tempfile.TemporaryFile(dir=self._scratch) as unnamed:
                self._descriptor = os.dup(unnamed.fileno())
            weakref.finalize(self, os.close, self._descriptor)
        with open(self._descriptor, "ab", closefd=False) as file:
            start = file.tell()
            file.write(data)
        return Blob(blob.id, partial(self._read, start, size), partial(int, size))

    def _read(self, start: int, size: int) -> bytes:
        assert self._descriptor is not None
        return os.pread(self._descriptor, size, start)


def open_message(stored: Request | Response, secrets: Sequence[str]) -> Opened:
    """Decrypt a message, and check it against what is visible of it.

    Raises age.NoMatchingKey or BrokenSeal. The bus and the signature are the caller's to check.
    """
    seal = sealed.seal_on(stored)
    kind: Kind = "request" if isinstance(stored, Request) else "response"
    assert seal
    try:
        clear = age.decrypt(seal.ciphertext.encode(errors="replace"), secrets)
        line, _, message = clear.partition(b"\n")
        binding = Binding.model_validate_json(line)
    except age.Undecryptable:
        raise BrokenSeal("its ciphertext was cut short or altered") from None
    except ValidationError:
        raise BrokenSeal("its ciphertext holds no task that this release can read") from None
    if binding.id != stored.id:
        raise BrokenSeal("its ciphertext was copied from another task")
    if binding.kind != kind:
        raise BrokenSeal(f"its ciphertext is that of a {binding.kind}")
    if binding.by != seal.by:
        raise BrokenSeal("its ciphertext was copied from another sender")
    if tuple(binding.readers) != seal.readers:
        raise BrokenSeal("its readers are not those that it was sealed to")
    try:
        name = f"{stored.id}.json"
        is_request = kind == "request"
        parsed = (
            parse_request(name, message) if is_request else parse_response(stored.id, name, message)
        )
    except jsonfile.Invalid:  # Its words would quote the clear text, and may go on the bus.
        raise BrokenSeal(f"what is sealed in it is no valid {kind}") from None
    if key := sealed.differing_key(stored, parsed, binding.parts):
        raise BrokenSeal(f'its "{one_line(key, 40)}" was changed after it was sealed')
    if not _are_usable([file.name for file in binding.files]):
        raise BrokenSeal("the names of its sealed files are not usable")
    return Opened(binding, replace(Blob.of(message), is_opened=True), parsed, secrets)


def _parts_of(blob: Blob) -> Iterator[bytes]:
    gathered, most = bytearray(), limits.SEALED_PART_BYTES
    for piece in blob.pieces():
        gathered += piece
        while len(gathered) >= most:
            yield bytes(memoryview(gathered)[:most])
            del gathered[:most]
    if gathered:
        yield bytes(gathered)


def _are_usable(names: Sequence[str]) -> bool:
    """Whether these could be the paths of one folder's files."""
    if len(names) > limits.TASK_FILES + 1 or not all(map(is_safe_path, names)):
        return False
    folders = {folder for name in names for folder in folders_above(name)}
    return len(set(names) - folders) == len(names)


def _decrypted(file: SealedFile, parts: Sequence[Blob], secrets: Sequence[str]) -> Iterator[bytes]:
    """Yield a file's clear text, a whole and authentic part at a time."""
    digest, left = blob_digest(file.size), file.size
    unreadable = BrokenSeal("a sealed file does not hold what its message says that it holds")
    for part in parts:
        if part.size() > 2 * limits.SEALED_PART_BYTES:
            raise unreadable
        try:
            piece = age.decrypt(part.read(), secrets)
        except (age.Undecryptable, age.NoMatchingKey):
            raise unreadable from None
        digest.update(piece)
        if (left := left - len(piece)) < 0:
            raise unreadable
        yield piece
        del piece
    if digest.hexdigest() != file.blob:
        raise unreadable
