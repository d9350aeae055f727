"""Read and write the JSON files of a bus."""

import json
import math
from datetime import UTC, datetime
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from a2a_tui.errors import InputError
from a2a_tui.protocol import limits
from a2a_tui.text import one_line, size_in_words


class Invalid(InputError):
    """Raised when a file breaks the format. It names the cause and, if known, the line."""


class Model(BaseModel):
    """The base of the bus's JSON files. It keeps keys that we do not know."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class HandWritten(Model):
    """A model that reads null as a field left out, as people and scripts mean it."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, value: Any) -> Any:
        if not isinstance(value, dict) or None not in value.values():
            return value
        return {k: v for k, v in value.items() if v is not None or k not in cls.model_fields}


M = TypeVar("M", bound=BaseModel)
_SLIPS = {
    ("//", "/*", "#"): "a comment, which JSON does not allow",
    tuple("'“”„‘’«"): 'single or curly quotation marks; use plain "',
    ("```",): "a Markdown fence; remove its lines",
    ("True", "False", "None"): "write true, false and null in lower case",
}
"""By what stands where the parser gave up."""


def check_size(size: int) -> None:
    if size > limits.MESSAGE_BYTES:
        limit = size_in_words(limits.MESSAGE_BYTES)
        raise Invalid(f"the file is {size_in_words(size)}; a message may be at most {limit}")


def read_message(file: BinaryIO) -> bytes:
    """Return the bytes of a file or a pipe. Raises Invalid as soon as they are too many."""
    data = file.read(limits.MESSAGE_BYTES + 1)
    if len(data) > limits.MESSAGE_BYTES:
        raise Invalid(f"it is longer than {size_in_words(limits.MESSAGE_BYTES)}, the most allowed")
    return data


def text_of(data: bytes, errors: str = "replace") -> str:
    return data.decode(json.detect_encoding(data), errors)


def load_object(data: bytes) -> dict[str, Any]:
    check_size(len(data))
    too_deep = f"nested deeper than {limits.NESTING} levels"
    try:
        value = json.loads(
            text_of(data, "strict"),
            parse_constant=_finite,
            parse_float=_finite,
            object_pairs_hook=_without_repeats,
        )
    except json.JSONDecodeError as error:
        raise Invalid(_syntax_problem(error)) from None
    except UnicodeDecodeError as error:
        raise Invalid(encoding_problem(error)) from None
    except RecursionError:
        raise Invalid(too_deep) from None
    except ValueError as error:
        raise Invalid(one_line(str(error))) from None
    if not isinstance(value, dict):
        raise Invalid("line 1: the file must hold one JSON object")
    if data.count(b"{") + data.count(b"[") > limits.NESTING and _is_too_deep(value):
        raise Invalid(too_deep)
    return value


def load(model: type[M], data: bytes) -> M:
    return validate(model, load_object(data), data)


def validate(model: type[M], value: dict[str, Any], data: bytes) -> M:
    """Return `value` as a model, or raise Invalid with the lines at fault in `data`."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        problems = (
            describe(data, ".".join(map(str, found["loc"])), found["msg"])
            for found in error.errors()[:4]
        )
        raise Invalid("; ".join(problems)) from None


def describe(data: bytes, key: str, problem: str) -> str:
    """Say what is wrong with a key, and on which line it stands."""
    problem = problem.removeprefix("Value error, ").replace("Field required", "is missing")
    problem = problem.replace("Input should", "should")
    problem = "must not be empty" if "at least 1 item" in problem else problem
    text = text_of(data)
    position = text.rfind(json.dumps(key.split(".")[0])) if key else -1
    line = text.count("\n", 0, max(position, 0)) + 1
    return one_line(f'line {line}: "{key}" {problem}' if key else f"line {line}: {problem}", 300)


def encoding_problem(error: UnicodeDecodeError) -> str:
    line = error.object.count(b"\n", 0, error.start) + 1
    return f"line {line}: the text is not UTF-8 (a legacy code page?); save the file as UTF-8"


def dump(value: Any) -> bytes:
    # A lone surrogate cannot be UTF-8; its backslash form is the JSON escape for it.
    text = json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False)
    return text.encode(errors="backslashreplace") + b"\n"


def now(timespec: str = "milliseconds") -> str:
    return datetime.now(UTC).isoformat(timespec=timespec).replace("+00:00", "Z")


def seconds(timestamp: str) -> float:
    """Return an ISO-8601 time as seconds since the epoch. With no zone it is UTC."""
    moment = datetime.fromisoformat(timestamp.strip().upper())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _syntax_problem(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "line 1: the file is empty"
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if "trailing comma" in error.msg or (before.endswith(",") and after[:1] in ("}", "]")):
        line = (error.doc[: error.pos] if after[:1] == "," else before).count("\n") + 1
        return f"line {line}: a trailing comma, which JSON does not allow"
    slips = (slip for starts, slip in _SLIPS.items() if after.startswith(starts))
    cause = next(slips, error.msg.removesuffix(" at")) if after else "the file ends too early"
    if "control character" in error.msg:
        cause = "a line break or tab inside quotation marks; close them, or write \\n or \\t"
    elif "escape" in error.msg:
        cause = "a lone backslash; write it twice, as in C:\\\\Users"
    return f"line {error.lineno}, column {error.colno}: not valid JSON: {cause}"


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a number that JSON can carry")
    return number


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for key, item in pairs:
        if value.setdefault(key, item) != item:
            raise ValueError(f'the key "{key}" appears twice with different values')
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        items = (item for box in level for item in (box.values() if isinstance(box, dict) else box))
        level = [item for item in items if isinstance(item, dict | list)]
    return bool(level)
