"""Split a patch into files and lines. It may be a partner's, so any bytes are accepted.

A file's lines are parsed when they are first asked for. What is no diff is kept as stray lines.
"""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from a2a_tui.coding.git_checkout import LINK, SUBMODULE
from a2a_tui.text import inert

ADDED, REMOVED, SAME, HUNK, STRAY = "+", "-", " ", "@", "?"
MOST_LINES = 50_000
"""Of one file's diff. The rest is counted, but not parsed."""

_KEYS = (
    rb"(?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)"
    rb"|(?:dis)?similarity index|index|---|\+\+\+"
)
_FIELD = re.compile(rb"\n(%s) ([^\n]*)" % _KEYS)
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_PLAIN_START = re.compile(rb"(?=\n--- [^\n]*\n\+\+\+ [^\n]*\n@@ -)")
_QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*+)"')
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_ESCAPED = dict(zip(b"abtnvfr", b"\a\b\t\n\v\f\r", strict=True))
_LONGEST_NAME = 4096
_KINDS = {LINK: "link", SUBMODULE: "submodule", "100755": "executable"}


class Line(NamedTuple):
    sign: str
    text: str
    """With its carriage return, if it has one."""
    old: int = 0
    new: int = 0
    """Its numbers before and after the change, or 0 where it is not in that version."""
    lacks_newline: bool = False


@dataclass(frozen=True, eq=False)
class FileDiff:
    path: str
    """Empty for text that belongs to no file."""
    status: str = ""
    """A, D, M, R or C, as in `git status`."""
    old_path: str = ""
    notes: tuple[str, ...] = ()
    body: bytes = b""
    """Its hunks, with a newline before each line."""
    added: int = 0
    removed: int = 0

    @property
    def name(self) -> str:
        return shown_path(self.path) if self.path else "(not a diff)"

    @cached_property
    def lines(self) -> list[Line]:
        return list(_parse_lines(self.body))

    @cached_property
    def mixes_line_ends(self) -> bool:
        ends = {line.text.endswith("\r") for line in self.lines if _has_end(line)}
        return len(ends) > 1

    @cached_property
    def mixes_indents(self) -> bool:
        return all(b"\n+" + it in self.body or b"\n-" + it in self.body for it in (b"\t", b"  "))


def parse_patch(patch: bytes) -> list[FileDiff]:
    """Return the files of a patch by git, or of a plain unified diff."""
    patch = b"\n" + patch.removeprefix(codecs.BOM_UTF8)
    if patch.count(b"\r\n") == patch.count(b"\n") - 1:  # Git ends no header so: it was converted.
        patch = patch.replace(b"\r\n", b"\n")
    start, *sections = patch.removesuffix(b"\n").split(b"\ndiff --git ")
    if not sections:
        start, *sections = _PLAIN_START.split(start)
    return [*([FileDiff("", body=start)] if start.strip() else []), *map(_file, sections)]


def shown_path(path: str) -> str:
    """Return a file's name on one line, with its odd bytes and control characters spelled out."""
    name = os.fsencode(path).decode(errors="backslashreplace")
    return inert(name.replace("\n", "\\n").replace("\t", "\\t"))


def _file(section: bytes) -> FileDiff:
    end = found if (found := section.find(b"\n")) >= 0 else len(section)
    names, fields = section[:end], {}
    while (field := _FIELD.match(section, end)) and field[1].decode() not in fields:
        fields[field[1].decode()], end = field[2], field.end()
    old, new = (_path(fields.get(key, b""), has_prefix=True) for key in ("---", "+++"))
    status = "M"
    if "new file mode" in fields or fields.get("---", b"").startswith(b"/dev/null"):
        status = "A"
    elif "deleted file mode" in fields or fields.get("+++", b"").startswith(b"/dev/null"):
        status = "D"
    notes = list(_modes(fields))
    for verb, letter, done in (("rename", "R", "renamed"), ("copy", "C", "copied")):
        if f"{verb} to" in fields:
            old, new = (_path(fields.get(f"{verb} {way}", b"")) for way in ("from", "to"))
            status, notes = letter, [f"{done} from {shown_path(old)}", *notes]
    # With no rename, the first line has the same name twice.
    path = new or old or _path(names[len(names) // 2 + 1 :], has_prefix=True)
    body = section[end:]
    if body.startswith((b"\nGIT binary patch", b"\nBinary files ")):
        body, notes = b"", [*notes, "binary"]
    elif not body and status in "AD":
        notes.append("empty")
    counts = body.count(b"\n+"), body.count(b"\n-")
    return FileDiff(path, status, old or path, tuple(notes), body, *counts)


def _modes(fields: dict[str, bytes]) -> Iterator[str]:
    def mode(key: str) -> str:
        return inert(fields.get(key, b"")[-6:].decode(errors="replace"))

    if "new mode" in fields:
        yield f"mode {mode('old mode')} → {mode('new mode')}"
    elif "new file mode" in fields:
        yield f"new {_KINDS.get(mode('new file mode'), 'file')}"
    elif "deleted file mode" in fields:
        yield "deleted"
    elif mode("index") in (LINK, SUBMODULE):
        yield _KINDS[mode("index")]


def _path(field: bytes, *, has_prefix: bool = False) -> str:
    def unescaped(escape: re.Match[bytes]) -> bytes:
        code = escape[1]
        return bytes([int(code, 8) if code[1:] else _ESCAPED.get(code[0], code[0])])

    quoted = _QUOTED.match(field := field[:_LONGEST_NAME])
    name = _ESCAPE.sub(unescaped, quoted[1]) if quoted else field.partition(b"\t")[0]
    if name == b"/dev/null":
        return ""
    return os.fsdecode(name[2:] if has_prefix and name.startswith((b"a/", b"b/")) else name)


def _parse_lines(body: bytes) -> Iterator[Line]:
    _, *rows = body.split(b"\n", MOST_LINES + 1)
    rest = rows.pop().count(b"\n") + 1 if len(rows) > MOST_LINES else 0
    texts = [row.decode(errors="backslashreplace") for row in rows]
    old = new = old_end = new_end = 0
    for at, text in enumerate(texts):
        sign, is_last = text[:1] or SAME, at + 1 < len(texts) and texts[at + 1].startswith("\\ ")
        if sign == SAME and old < old_end and new < new_end:
            yield Line(SAME, text[1:], old, new, is_last)
            old, new = old + 1, new + 1
        elif sign == ADDED and new < new_end:
            yield Line(ADDED, text[1:], 0, new, is_last)
            new += 1
        elif sign == REMOVED and old < old_end:
            yield Line(REMOVED, text[1:], old, 0, is_last)
            old += 1
        elif hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[3])
            old_end, new_end = old + int(hunk[2] or 1), new + int(hunk[4] or 1)
            yield Line(HUNK, text)
        elif not (text.startswith("\\ ") and (old or new)):
            yield Line(STRAY, text)
    if rest:
        yield Line(STRAY, f"{rest:,} more lines of this file are not shown here.")
    elif old < old_end or new < new_end:
        yield Line(STRAY, "The patch is cut short here: this hunk lacks lines.")


def _has_end(line: Line) -> bool:
    return bool(line.old or line.new) and not line.lacks_newline
