"""One of several agents' attempts at the same prompt."""

from typing import NamedTuple


class Attempt(NamedTuple):
    group: str
    """The same for all attempts at one prompt."""
    first_id: str
    """The task with which this attempt began."""


def compete(one: Attempt | None, other: Attempt | None) -> bool:
    """Return whether these are different attempts at one prompt, so that only one will be kept."""
    return bool(one and other and one.group == other.group and one.first_id != other.first_id)
