"""Find the human words in a request or a result, whose keys differ between senders."""

import json
import re
from typing import Any

_REQUEST_TEXT = ("raw_prompt", "freeform", "text", "comment", "change_request", "title")
_REQUEST_TITLE = ("title", "comment", "raw_prompt", "freeform", "text", "change_request")
_RESULT_TEXT = ("summary", "text", "question", "message", "title")
_NUMBER = re.compile(r"\W*(?:(?:option|number|no|run)\W*)*([0-9]{1,3})\W*(?:please\W*)?", re.I)


def _first(values: dict[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if value := values.get(key):
            return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return ""


def request_text(params: dict[str, Any]) -> str:
    return _first(params, _REQUEST_TEXT)


def request_title(params: dict[str, Any]) -> str:
    return _first(params, _REQUEST_TITLE)


def without_text(params: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in params.items() if key not in _REQUEST_TEXT}


def result_text(result: dict[str, Any]) -> str:
    if result.get("status") == "input-required" and result.get("question"):
        return _first(result, ("question",))
    return _first(result, _RESULT_TEXT)


def option_number(reply: str) -> int:
    """Return the number that a reply such as "2" or "option 2" gives, or else 0."""
    return int(found[1]) if (found := _NUMBER.fullmatch(reply[:200])) else 0


def option_title(asked: dict[str, Any], reply: str) -> str | None:
    """Return the line of a question that a reply picks by its number, if it offers `options`."""
    options, number = asked.get("options"), option_number(reply)
    if not (isinstance(options, list) and 0 < number <= len(options)):
        return None
    lines = [line for line in result_text(asked).split("\n") if line.startswith(f"{number}. ")]
    return lines[0][:200].rstrip(": \r") if len(lines) == 1 else None
