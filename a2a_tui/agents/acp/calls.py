"""Read a tool call: what it touches, and what a person must see to judge it."""

import difflib
import json
from collections.abc import Iterator
from pathlib import Path

from acp import schema

from a2a_tui.text import one_line

_SHOWN_CHARACTERS = 100_000


def title_of(call: schema.ToolCallUpdate) -> str:
    return one_line(f"{call.kind or 'other'}: {call.title or call.name or 'an unnamed tool'}", 300)


def paths_of(call: schema.ToolCallUpdate, directory: Path) -> list[Path]:
    """With links and `..` resolved."""
    edits = [
        part for part in call.content or () if isinstance(part, schema.FileEditToolCallContent)
    ]
    named = [*(place.path for place in call.locations or ()), *(edit.path for edit in edits)]
    return [(directory / Path(name).expanduser()).resolve() for name in named]


def in_full(call: schema.ToolCallUpdate, directory: Path) -> str:
    text = "\n".join(_lines(call, f"{directory}/")) or "The assistant gave no details."
    if (hidden := len(text) - _SHOWN_CHARACTERS) > 0:
        return f"(The last {hidden} characters are not shown.)\n{text[:_SHOWN_CHARACTERS]}"
    return text


def _lines(call: schema.ToolCallUpdate, here: str) -> Iterator[str]:
    has_diff = False
    for part in call.content or ():
        match part:
            case schema.FileEditToolCallContent(path=path, old_text=old, new_text=new):
                has_diff, name = True, path.removeprefix(here)
                yield f"{'new file' if old is None else 'change'} {name}"
                before, after = (old or "").splitlines(), new.splitlines()
                yield from list(difflib.unified_diff(before, after, lineterm=""))[2:]
            case schema.ContentToolCallContent(content=schema.TextContentBlock(text=text)):
                yield text
    if has_diff and call.kind == "edit":
        return
    yield from (f"path: {place.path.removeprefix(here)}" for place in call.locations or ())
    arguments = call.raw_input if isinstance(call.raw_input, dict) else {"input": call.raw_input}
    for name, value in arguments.items():
        if value is not None:
            yield f"{name}: {value if isinstance(value, str) else json.dumps(value)}"
