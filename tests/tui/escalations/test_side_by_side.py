import pytest

from a2a_tui.protocol.escalation import Escalation, Kind, Side
from a2a_tui.tui.documents.render import to_lines
from a2a_tui.tui.escalations.side_by_side import comparison


def compare(*texts):
    sides = tuple(Side(f"side {n}", "a.json", text, "pm", "14:02") for n, text in enumerate(texts))
    escalation = Escalation(
        "e", "t", Kind.CONFLICT_EXISTS, "What happened.", (), sides, len(sides) > 1
    )
    return to_lines(comparison(escalation), 80)


def test_only_the_words_that_differ_are_marked():
    lines = compare("same\nadd risks now", "same\nadd costs now")
    assert [part.text for line in lines for part in line if part.style.reverse] == [
        "risks",
        "costs",
    ]
    assert [line.text.count("≠") for line in lines[-2:]] == [0, 2]
    assert any(line.text.count("pm · 14:02") == 2 for line in lines)


def test_a_difference_deep_in_a_long_file_is_on_the_first_screen():
    common = "".join(f"line {n}\n" for n in range(500))
    lines = compare(common + "left", common + "right")
    assert len(lines) < 20
    assert "≠ left" in lines[-1].text


def test_any_number_of_sides():
    assert [line.text for line in compare()] == ["What happened."]
    assert "2 broken" in compare("{\nbroken")[-1].text
    assert "identical" in compare("a", "a")[-1].text
    assert "≠ third" in compare("first", "second", "third")[-1].text


def test_json_is_compared_by_content_whatever_its_layout():
    lines = compare('{"a":1,"b":{"c":"risks"}}', '{\n "a": 1,\n "b": {\n "c": "costs"}\n}')
    (differing,) = [line.text for line in lines if "≠" in line.text]
    assert "risks" in differing and "costs" in differing


@pytest.mark.parametrize("text", ['{"a":"hidden","a":1}', '{"a":1.50}', "1.50 each"])
def test_text_that_parsing_would_change_is_shown_as_it_is(text):
    assert text in compare(text)[-1].text


def test_headings_are_level_when_one_side_has_no_path():
    sides = (Side("queued", ".a2a/t.json", "a", "ann"), Side("new", "inbox/t.json", "b", "bob"))
    escalation = Escalation("e", "t", Kind.CONFLICT_EXISTS, "What happened.", (), sides, True)
    lines = [line.text.split() for line in to_lines(comparison(escalation), 80)]
    assert ["queued", "│", "new"] in lines and ["ann", "│", "bob"] in lines
