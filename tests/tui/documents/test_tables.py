import pytest

from a2a_tui.tui.documents.render import to_lines
from a2a_tui.tui.documents.tables import split_result, tables_in


@pytest.mark.parametrize(
    "result",
    [
        {"columns": ["a", "b"], "rows": [["x", 2]]},
        {"columns": [{"name": "a"}, {"name": "b"}], "rows": [{"b": 2, "a": "x"}]},
        [{"a": "x", "b": 2}],
        {"found": [{"a": "x", "b": 2}]},
    ],
)
def test_tabular_results_give_one_table(result):
    tables, rest = tables_in(result)
    header, _, row = (line.text.split() for line in to_lines(list(tables.values()), 40))
    assert (header, row, rest) == (["a", "b"], ["x", "2"], {})


@pytest.mark.parametrize("result", [[{"a": {"b": 1}}], {"columns": ["a"], "rows": 3}, [1], [], 0])
def test_other_shapes_are_left_whole(result):
    assert tables_in(result) == ({}, result)


def test_the_words_are_taken_out_once():
    assert split_result({"city": "Oslo", "text": "Oslo"}) == ("Oslo", {"city": "Oslo"})
    assert split_result({"summary": {"n": 1}}) == ("", {"summary": {"n": 1}})
