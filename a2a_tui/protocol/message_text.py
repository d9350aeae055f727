"""Find the human words in a request or a result, whose keys differ between senders."""

import json
from typing import Any

_REQUEST_TEXT = ("raw_prompt", "freeform", "text", "comment", "change_request", "title")
_REQUEST_TITLE = ("title", "comment", "raw_prompt", "freeform", "text", "change_request")
_RESULT_TEXT = ("summary", "text", "question", "message", "title")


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
