"""Cut a column of numbers or dates into round ranges."""

import math
from dataclasses import dataclass
from decimal import Decimal

from a2a_tui.agents.analyst.column_statistics import present
from a2a_tui.agents.analyst.database import Column, Database, Table

_PERIODS = {
    "minute": "%Y-%m-%d %H:%M",
    "hour": "%Y-%m-%d %H:00",
    "day": "%Y-%m-%d",
    "week": "%Y-%m-%d",
    "month": "%Y-%m",
    "quarter": "%Y-%m",
    "year": "%Y",
    "decade": "%Y",
    "century": "%Y",
    "millennium": "%Y",
}


@dataclass(frozen=True)
class Bins:
    """Bin number n holds n * step and what lies below (n + 1) * step."""

    step: Decimal

    def number(self, value: str) -> str:
        # Rounded first, as 0.3 / 0.1 is just under 3.
        return f"floor(round({value}::DOUBLE / {float(self.step)!r}::DOUBLE, 9))"

    def edge(self, number: float) -> Decimal:
        return int(number) * self.step


def number_bins(database: Database, table: Table, column: Column, most: int) -> Bins:
    low, high, whole = database.row(
        "SELECT min(v::DOUBLE), max(v::DOUBLE), bool_and(v::DOUBLE = floor(v::DOUBLE)) "
        f"FROM {present(table, column)}"
    )
    low, high, parts = low or 0, high or 0, most - 1
    least = max(high / parts - low / parts or 1, abs(high) * 1e-12, 1 if whole else 1e-300)
    power = Decimal(10) ** math.floor(math.log10(least))
    return Bins(next(power * times for times in (1, 2, 5, 10) if float(power * times) >= least))


def period(database: Database, table: Table, column: Column, most: int) -> tuple[str, str]:
    """Return the finest period of which at most so many cover the column, and a format for its
    start."""
    spans = ", ".join(f"date_diff('{name}', min(v), max(v))" for name in _PERIODS)
    timed, *counts = database.row(
        f"SELECT bool_or(v <> v::DATE), {spans} FROM {present(table, column)} WHERE isfinite(v)"
    )
    options = list(zip(_PERIODS, counts, strict=True))[0 if timed else 2 :]
    name = next((name for name, count in options if (count or 0) < most), "millennium")
    return name, _PERIODS[name]
