"""What work cost in tokens and dollars, by the word of whoever did it. Nothing is estimated.

Input includes cached tokens, and output includes reasoning.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from a2a_tui.text import counted

_MOST_TOKENS = 10**12
_MOST_DOLLARS = 10**6
_FIGURES = ("input_tokens", "output_tokens", "cost_usd")
N = TypeVar("N", int, float)


@dataclass(frozen=True, slots=True)
class Usage:
    """Each figure is None unless it is known. False if none is."""

    input_tokens: int | None = None
    """All that the model read, from a cache or not."""
    output_tokens: int | None = None
    """All that it wrote, its reasoning included."""
    cost_usd: float | None = None
    partial: bool = False
    """Whether some of the work is not counted, so that the true figures may be higher."""

    @classmethod
    def read(cls, value: object) -> "Usage | None":
        """Return the figures in a `usage` object, less any that cannot be true."""
        if not isinstance(value, dict):
            return None
        cost = _within(value.get("cost_usd"), _MOST_DOLLARS)
        usage = cls(
            token_count(value.get("input_tokens")),
            token_count(value.get("output_tokens")),
            None if cost is None else round(float(cost), 9),
            value.get("partial") is True,
        )
        return usage or None

    def __bool__(self) -> bool:
        return self._known() != (False, False, False)

    def __add__(self, other: "Usage") -> "Usage":
        """Add them up. The sum is partial if one has a figure that the other lacks."""
        cost = _plus(self.cost_usd, other.cost_usd)
        return Usage(
            _plus(self.input_tokens, other.input_tokens),
            _plus(self.output_tokens, other.output_tokens),
            None if cost is None else round(cost, 9),
            self.partial or other.partial or self._known() != other._known(),
        )

    def as_json(self) -> dict[str, Any]:
        known = {name: value for name in _FIGURES if (value := getattr(self, name)) is not None}
        return known | ({"partial": True} if self.partial else {})

    @property
    def brief(self) -> str:
        """For a row: "$0.42", or without a cost "12k tok". "≥" comes before a partial figure."""
        tokens = _plus(self.input_tokens, self.output_tokens)
        if self.cost_usd is not None:
            return "≥" * self.partial + dollars(self.cost_usd)
        return "" if tokens is None else f"{'≥' * self.partial}{_rounded(tokens)} tok"

    @property
    def words(self) -> str:
        """Such as "$0.42, 12,000 tokens in, 300 out"."""
        sides = ((self.input_tokens, "in"), (self.output_tokens, "out"))
        counts = [(count, side) for count, side in sides if count is not None]
        parts = [] if self.cost_usd is None else [dollars(self.cost_usd)]
        parts += [f"{counted(count, 'token')} {side}" for count, side in counts[:1]]
        parts += [f"{count:,} {side}" for count, side in counts[1:]]
        said = ", ".join(parts)
        return f"at least {said}" if said and self.partial else said

    def _known(self) -> tuple[bool, bool, bool]:
        return (
            self.input_tokens is not None,
            self.output_tokens is not None,
            self.cost_usd is not None,
        )


def total(parts: Iterable[Usage | None]) -> Usage | None:
    """Return the sum, or None if nothing is known. A None among them makes the sum partial."""
    whole: Usage | None = None
    for part in parts:
        whole = (part or Usage()) if whole is None else whole + (part or Usage())
    return whole or None


def with_usage(result: dict[str, Any], usage: Usage | None) -> dict[str, Any]:
    """Return the result with these figures, unless its agent means something else by `usage`."""
    own = result.get("usage") or {}
    return result | {"usage": own | usage.as_json()} if usage and isinstance(own, dict) else result


def without_usage(result: dict[Any, Any]) -> dict[Any, Any]:
    """Return the result less its `usage`, if that holds figures and nothing else."""
    usage = Usage.read(given := result.get("usage"))
    is_only_figures = given == (usage.as_json() if usage else {"partial": True})
    return {k: v for k, v in result.items() if k != "usage"} if is_only_figures else result


def token_count(value: object) -> int | None:
    """Return a number of tokens, or None if the value cannot be one."""
    count = _within(value, _MOST_TOKENS)
    return int(count) if count is not None and count == int(count) else None


def dollars(amount: float) -> str:
    """Return an amount to the cent, but never round a small one away."""
    if 0 < amount < 0.01:
        return f"${max(amount, 0.0001):.4f}".rstrip("0")
    return f"${amount:,.2f}"


def _within(value: object, most: int) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return abs(value) if 0 <= value <= most else None


def _plus(one: N | None, other: N | None) -> N | None:
    return other if one is None else one if other is None else one + other


def _rounded(count: int) -> str:
    for unit, step in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if count >= step:
            return f"{count // step}{unit}" if count >= 10 * step else f"{count / step:.1f}{unit}"
    return str(count)
