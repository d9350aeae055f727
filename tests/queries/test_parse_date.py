from datetime import UTC, datetime

import pytest

from a2a_tui.errors import InputError
from a2a_tui.queries.parse_date import read_moment

NOW = datetime(2026, 1, 6, 12, 0)
MORNING = datetime(2026, 1, 5, 9, 30)
SPELLINGS = {
    MORNING: ["2026-01-05 09:30", "2026-01-05t09:30:00", " 2026/1/5  9:30", "Yesterday at 9:30"],
    MORNING.replace(tzinfo=UTC): [
        "2026-01-05T09:30Z",
        "2026-01-05 9:30 utc",
        "2026-01-05 11:30:00 +0200",
    ],
    datetime(2026, 1, 5, 23, 59, 59): ["2026-01-05", "20260105", "2026.01.05", "YESTERDAY"],
    datetime(2026, 1, 6, 10, 0): [
        "2h ago",
        "2 Hours ago",
        "1h 60m ago",
        "2.hours.ago",
        "10:00",
        "2h",
    ],
    datetime(2026, 1, 6, 11, 0): ["an hour ago"],
}


@pytest.mark.parametrize(("typed", "meant"), [(t, m) for m, all in SPELLINGS.items() for t in all])
def test_spellings_of_one_moment_agree(typed, meant):
    assert read_moment(typed, NOW) == meant.timestamp()


@pytest.mark.parametrize("typed", ["", "ago", "soon", "2026-13-01", "5 ms ago", "25:00", "main"])
def test_what_is_no_moment_is_not_guessed(typed):
    assert read_moment(typed, NOW) is None


def test_day_and_month_in_an_unknown_order_are_refused():
    with pytest.raises(InputError, match="day or the month"):
        read_moment("01/02/2026", NOW)
