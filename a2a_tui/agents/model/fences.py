"""Files in a chat: each is a fenced block that opens with `file:` and its name."""

import re
from dataclasses import dataclass, field

HOW_TO_RETURN_FILES = """\
To return a file, write all of it between these two lines:
````file:NAME
````"""
_FENCE = re.compile(r"(`{3,})[ \t]*([^`]*?)\s*")
_FILE = re.compile(r"(?:\w+[ \t]+)?file:[ \t]*(.*)", re.IGNORECASE)


@dataclass
class Parted:
    prose: str = ""
    files: dict[str, str] = field(default_factory=dict)
    unfinished: str | None = None
    """The file whose block never closed. Its lines stay in the prose."""


def fenced(text: str, label: str = "") -> str:
    fence = "`" * max([4, *(len(run) + 1 for run in re.findall("`{4,}", text))])
    ending = "" if text.endswith("\n") else "\n"
    return f"{fence}{label}\n{text}{ending}{fence}"


def part(reply: str) -> Parted:
    parted, lines, at = Parted(), reply.replace("\r\n", "\n").split("\n"), 0
    prose: list[str] = []
    while at < len(lines):
        opening = _FENCE.fullmatch(lines[at])
        end = _closing(lines, at, len(opening[1])) if opening else at
        file = _FILE.fullmatch(opening[2]) if opening else None
        name = file[1].removeprefix("./") if file else None
        if name is not None and end < len(lines):
            parted.files[name] = "".join(f"{line}\n" for line in lines[at + 1 : end])
        else:
            parted.unfinished = name
            prose += lines[at : end + 1]
        at = end + 1
    parted.prose = "\n".join(prose)
    return parted


def _closing(lines: list[str], start: int, length: int) -> int:
    """Models nest blocks without lengthening the outer fence, so a labelled fence opens one."""
    depth = 1
    for at in range(start + 1, len(lines)):
        if (fence := _FENCE.fullmatch(lines[at])) and len(fence[1]) >= length:
            depth += 1 if fence[2] else -1
            if depth == 0:
                return at
    return len(lines)
