import json
import socket
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2a_tui.charts.chart import MAX_POINTS, read_chart
from a2a_tui.charts.draw import bars, draw
from a2a_tui.charts.picture import picture

HOSTILE = '\x1b]0;x\x07[red]<script>財\\"\u202e'


def spec(rows, mark="bar", scale="nominal", **channels):
    encoding = {"x": {"field": "x", "type": scale}, "y": {"field": "y", "type": "quantitative"}}
    values = [dict(zip("xyc", row, strict=False)) for row in rows]
    return {"mark": mark, "encoding": encoding | channels, "data": {"values": values}}


def drawn(given, width=40):
    return [line.plain for line in draw(read_chart(given), width)]


def test_bars_are_as_long_as_their_values_on_either_side_of_zero():
    lines = [line.plain for line in bars([("a", 30), ("b", -10), ("c", 0)], 46)]
    assert lines[0] == "a  30 " + " " * 10 + "█" * 30
    assert lines[1] == "b -10 " + "█" * 10
    assert lines[2].strip() == "c   0"


def test_series_are_stacked_only_where_the_specification_stacks_them():
    rows, color = [("a", 1, "p"), ("a", 3, "q")], {"field": "c"}
    assert drawn(spec(rows, color=color), 44)[1:] == ["a 4 " + "█" * 10 + "▒" * 30, "█ p  ▒ q"]
    apart = drawn(spec(rows, color=color, xOffset=color))
    assert [line[:7] for line in apart[1:]] == ["a · p 1", "a · q 3"]


def test_a_line_peaks_above_its_date():
    rows = [("2024-01-01", 0), ("2024-02-01", 80), ("2024-05-01", 0)]
    _, top, *_, rule = drawn(spec(rows, "line", "temporal"), 70)
    assert top.startswith("80 ┤")
    assert rule.replace("─", "").split() == ["└┴2024-01", "┴2024-02", "2024-05┴"]
    assert top[rule.index("┴2024-02")] != " "
    assert len(top[4:].strip()) <= 66 / 7  # One row of seven.


@pytest.mark.parametrize("mark", ["bar", "line", "point"])
def test_labels_stay_text_in_any_thread(mark):
    given = spec([(HOSTILE, 1, HOSTILE), ("b", 2, "c")], mark, color={"field": "c"})
    with ThreadPoolExecutor(4) as threads:
        first, *others = threads.map(drawn, [given | {"title": HOSTILE}] * 8)
    assert others == [first] * 7
    assert "[red]<script>" in first[0]
    assert not {"\x1b", "\x07", "\u202e"} & set("".join(first))


ONE = spec([("a", 1)])


@pytest.mark.parametrize(
    "odd",
    [
        ONE | {"data": {"url": "data.csv"}},
        ONE | {"transform": [{"filter": "datum.y > 1"}]},
        ONE | {"mark": "image"},
        ONE | {"title": {"text": {"expr": "1"}}},
        spec([("a", 1)], y={"field": "y", "type": "quantitative", "aggregate": "mean"}),
        spec([("a", 1)], href={"field": "x"}),
        spec([("a", float("nan"))]),
        spec([("a", 10**400)]),
        spec([("a", "1")]),
        spec([(["a"], 1)]),
        spec([("soon", 1)], scale="temporal"),
        spec([(n, 1) for n in range(201)]),
        spec([(1, 1)] * (MAX_POINTS + 1), scale="quantitative"),
        [],
    ],
)
def test_what_cannot_be_drawn_faithfully_is_refused(odd):
    assert read_chart(ONE) and read_chart(odd) is None


NUMBERS = st.floats(-1e99, 1e99)


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(NUMBERS, NUMBERS, st.sampled_from("pq")), min_size=1, max_size=40),
    st.sampled_from(["bar", "line", "point"]),
    st.sampled_from(["ordinal", "quantitative"]),
    st.booleans(),
)
def test_any_numbers_are_drawn_within_the_width(rows, mark, scale, has_colour):
    chart = read_chart(spec(rows, mark, scale, **({"color": {"field": "c"}} if has_colour else {})))
    assert max(line.cell_len for line in draw(chart, 40)) <= 40


def test_a_picture_has_the_labels_as_text_and_nothing_that_the_specification_names():
    pytest.importorskip("vl_convert")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/a"
        given = spec([("<b>&", 1)]) | {"title": HOSTILE, "$schema": url}
        given["mark"] = {"type": "bar", "href": url}
        svg = picture(read_chart(json.loads(json.dumps(given))), "svg")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert url.encode() not in svg
    texts = list(ET.fromstring(svg).itertext())
    assert "<b>&" in texts and any("<script>" in text for text in texts)
