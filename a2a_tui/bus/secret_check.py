"""Look for secrets in what is about to leave this machine."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from a2a_tui.bus.clone import Clone
from a2a_tui.bus.snapshot import File
from a2a_tui.bus.task_record import read_request
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.irreplaceable_files import Damaged, RecordKind
from a2a_tui.local.json_state import write_state
from a2a_tui.local.secret_scan import Finding, findings_in
from a2a_tui.local.spool import Scan
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.layout import METADATA
from a2a_tui.protocol.request import NativeRequest, id_for

FILE_BYTES = 8 * 2**20
"""How much of one file is read."""
TOTAL_BYTES = 32 * 2**20
"""How much of one request, result, drop or run of commits. The smallest files go first."""
_OUR_FIELDS = ("jsonrpc", "id", "timestamp", "origin", "processed_by", "iteration")
_SECRET_NAME = "(?i)key|token|secret|passw|credential|(^|_)(pass|pwd|pat|auth)$"
_SHORTEST_SECRET = 12
_JUDGED_CHARACTERS = 8000
_REMEMBERED = 100_000


@dataclass(frozen=True)
class _Screened:
    findings: list[Finding]
    """Empty once a person has released the file."""


_NOTES = RecordKind(_Screened, "its file is held", "Decide it again.")
_FORGOTTEN = Finding("a finding whose record here is damaged", "", 1, "****")


class SecretCheck:
    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self._notes = clone.state / "screened"
        self._clean: set[str] = set()

    def parcel(self, message: Blob, files: Mapping[str, Blob]) -> list[Finding]:
        return self.parcel_scan()(message, files)

    def parcel_scan(self) -> Scan:
        """Return `parcel` for many tasks that go together. It reads the settings only once."""
        return partial(_in_parcel, self._known())

    def check(self, text: str, what: str) -> None:
        """Raise if a line that a person has just typed seems to contain a secret."""
        if found := next(findings_in(text, what, self._known()), None):
            raise InputError(f"{what} seems to hold a secret: {found.kind}. Nothing was done")

    def files(self, files: Iterable[File]) -> dict[File, list[Finding]]:
        """Return the files with a secret that nobody has released. The same bytes are read once.

        Findings are noted on disk, since another process may lack the variable that matched.
        """
        suspects, known = {}, None
        for file in _within_limit(file for file in files if file.blob.is_regular):
            path = self._notes / f"{file.blob.id}.json"
            try:
                found = note.findings if (note := _NOTES.read(path)) else None
            except Damaged:
                found = [_FORGOTTEN]
            if found is None and file.blob.id not in self._clean:
                known = self._known() if known is None else known
                if found := _in_file(file, known) or _inline(file, known):
                    write_state(path, {"findings": list(map(asdict, found))}, durable=True)
                elif len(self._clean) < _REMEMBERED:
                    self._clean.add(file.blob.id)
            if found:
                suspects[file] = [replace(finding, place=file.path) for finding in found]
        return suspects

    def release(self, files: Iterable[File]) -> None:
        for file in files:
            write_state(self._notes / f"{file.blob.id}.json", {"findings": []}, durable=True)

    def _known(self) -> dict[str, str]:
        """Return the variables that agents here are given, if they look like secrets."""
        names: set[str] = set()
        with suppress(InputError):  # A mistyped configuration must not cost a result.
            for agent in self._clone.config.read().agents.values():
                for name in (*agent.env, *agent.kind.needed_variables(agent)):
                    has_password = name.lower().endswith("_proxy") and "@" in os.getenv(name, "")
                    names |= {name} if has_password or re.search(_SECRET_NAME, name) else set()
                names |= {agent.key_env} if agent.key_env else set()
        values = {name: os.environ.get(name, "").strip() for name in sorted(names)}
        return {
            name: value
            for name, value in values.items()
            if len(value) >= _SHORTEST_SECRET and not os.path.exists(value)
        }


def _within_limit(files: Iterable[File]) -> Iterator[File]:
    room = TOTAL_BYTES
    for file in sorted(files, key=lambda file: file.blob.size()):
        if (room := room - min(file.blob.size(), FILE_BYTES)) >= 0:
            yield file


def _in_parcel(known: Mapping[str, str], message: Blob, files: Mapping[str, Blob]) -> list[Finding]:
    found = _in_message(message, known)
    for file in _within_limit(File(name, blob) for name, blob in files.items()):
        if not (found and file.path == METADATA):  # Its summary repeats the result.
            found += _in_file(file, known)
    return found


def _in_file(file: File, known: Mapping[str, str]) -> list[Finding]:
    data = file.blob.head(FILE_BYTES)
    encoding = json.detect_encoding(data)
    # Binary data would take four times its size as text, so its start is judged first.
    if "\0" in data[: 4 * _JUDGED_CHARACTERS + 4].decode(encoding, "replace")[:_JUDGED_CHARACTERS]:
        return []
    return list(findings_in(data.decode(encoding, "replace"), file.path, known))


def _in_message(message: Blob, known: Mapping[str, str]) -> list[Finding]:
    """Scan a message field by field, so that line numbers are those that its author sees."""
    file = File("the message", message)
    if found := _in_file(file, known):
        with suppress(jsonfile.Invalid):
            fields = jsonfile.load_object(message.read())
            texts = _texts({k: v for k, v in fields.items() if k not in _OUR_FIELDS}, "")
            found = [f for place, text in texts for f in findings_in(text, place, known)] or found
    return found or _inline(file, known)


def _inline(file: File, known: Mapping[str, str]) -> list[Finding]:
    """Scan the files that an A2A call carries inside it, in base64."""
    if file.blob.size() > FILE_BYTES or b'"parts"' not in (data := file.blob.read()):
        return []
    with suppress(jsonfile.Invalid):
        request = read_request(File(f"{id_for(file.name, data)}.json", file.blob))
        if isinstance(request, NativeRequest):
            inner = (File(name, Blob.of(body)) for name, body in request.inline_files.items())
            return [found for each in inner for found in _in_file(each, known)]
    return []


def _texts(value: Any, place: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(inner, f"{place}.{key}" if place else str(key))
