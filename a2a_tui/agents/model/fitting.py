"""Shorten what a model is shown until it fits: the oldest first, then the largest."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from a2a_tui.agents.model.fences import fenced

Need = Literal["whole", "current", "old"]


@dataclass(frozen=True)
class Piece:
    """A part of what the model is shown."""

    name: str
    text: str
    role: Literal["system", "user", "assistant"] = "user"
    need: Need = "current"
    is_file: bool = False
    is_shortened: bool = False

    def cut_to(self, length: int) -> "Piece":
        if length >= len(self.text):
            return self
        return replace(self, text=self.text[:length], is_shortened=True)

    def __str__(self) -> str:
        shown = f"{self.name}:\n{fenced(self.text)}" if self.is_file else self.text
        return f"{shown}\n[The rest is left out.]" if self.is_shortened else shown


def size(pieces: Sequence[Piece]) -> int:
    return sum(len(piece.text) for piece in pieces)


def spare(pieces: Sequence[Piece]) -> int:
    """How many characters could still go."""
    return size([piece for piece in pieces if piece.need != "whole"])


def fitted(pieces: Sequence[Piece], budget: int) -> list[Piece]:
    excess, found = size(pieces) - budget, []
    for piece in pieces:
        kept = piece.cut_to(max(0, len(piece.text) - excess)) if piece.need == "old" else piece
        excess -= len(piece.text) - len(kept.text)
        found.append(kept)
    lengths = [len(piece.text) for piece in found if piece.need == "current"]
    room = sum(lengths) - excess
    cap = bisect_right(range(1, budget + 1), room, key=lambda c: sum(min(n, c) for n in lengths))
    return [piece.cut_to(cap) if piece.need == "current" else piece for piece in found]


def messages(pieces: Sequence[Piece]) -> list[dict[str, str]]:
    """Many chat templates refuse two turns in a row by one side."""
    return [
        {"role": role, "content": "\n\n".join(filter(None, map(str, turn))) or "(no text)"}
        for role, turn in groupby(pieces, key=lambda piece: piece.role)
    ]
