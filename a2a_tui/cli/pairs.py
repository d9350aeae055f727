"""Flags of the form KEY=VALUE."""

from collections.abc import Iterable

from a2a_tui.errors import InputError


def pairs(flag: str, given: Iterable[str]) -> dict[str, str]:
    found = {}
    for pair in given:
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise InputError(f"{flag} wants KEY=VALUE, not '{pair}'")
        found[key] = value
    return found
