"""JSON as protobuf can hold it: every number a double, only whole characters, little nesting."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.jsonfile import Invalid

_EXACT_INTEGERS = 2**53
_DEPTH = 24
"""Protobuf reads messages nested 100 deep, and takes three for each object."""


def approximate(value: Any) -> Any:
    """Return the nearest value that protobuf can carry. What lies too deep becomes a string."""
    return _map_leaves(value, _double, _DEPTH)


def restore(value: Any, stated: object) -> Any:
    """Return the exact JSON in `stated` if it still agrees with `value`, or else `value`."""
    with suppress(Invalid, KeyError):
        exact = jsonfile.load_object(str(stated).encode(errors="replace"))["data"]
        if approximate(exact) == approximate(value):
            return exact
    return _map_leaves(value, _whole)


def _double(leaf: Any) -> Any:
    if isinstance(leaf, dict | list):
        return json.dumps(leaf)
    if isinstance(leaf, str):
        return leaf.encode(errors="replace").decode()
    is_wide = type(leaf) is int and abs(leaf) > _EXACT_INTEGERS
    return (float(leaf) if abs(leaf) < 2**1023 else str(leaf)) if is_wide else leaf


def _whole(leaf: Any) -> Any:
    is_whole = isinstance(leaf, float) and leaf.is_integer() and abs(leaf) <= _EXACT_INTEGERS
    return int(leaf) if is_whole else leaf


def _map_leaves(value: Any, change: Callable[[Any], Any], depth: int = -1) -> Any:
    if depth and isinstance(value, dict):
        return {change(key): _map_leaves(item, change, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list):
        return [_map_leaves(item, change, depth - 1) for item in value]
    return change(value)
