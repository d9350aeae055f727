import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2a_tui.text import inert
from a2a_tui.tui.documents.render import (
    MAX_CHARACTERS,
    as_json,
    file_content,
    prose,
    to_lines,
    verbatim,
)

HOSTILE = ["\x1b[2J", "\x9b", "\u202e", "&#x202e;", "[/x]", "[@click=app.quit]", "[a](file:///b)"]
SYNTAX = ["|", "\n", "|-|\n", "# ", "```", "> ", "- ", "![", "](", ")", ",", '"', "\t", "東", "a"]


def shown(document, width=60):
    return [line.text.rstrip() for line in to_lines(document, width)]


def test_markdown_is_rendered_but_html_and_link_targets_stay_visible():
    lines = shown(prose("# Title\n\n**bold** <b>tag</b> [site](https://example.org)"))
    assert lines == ["Title", "", "bold <b>tag</b> site (https://example.org)"]


def test_a_wide_table_overflows_rather_than_cutting_a_figure():
    figures = [str(10**12 + n) for n in range(8)]
    source = f"|{'h|' * 8}\n|{'-|' * 8}\n|{'|'.join(figures)}|"
    assert shown(prose(source), 40)[-1].split() == figures


def test_prose_in_a_table_wraps_to_fit():
    lines = shown(prose(f"|n|about|\n|-|-|\n|1|{'word ' * 30}|"), 40)
    assert max(map(len, lines)) <= 40
    assert " ".join(lines).count("word") == 30


@pytest.mark.parametrize(
    "data", [b"a,b\nx,2\n", b"\xef\xbb\xbfa,b\r\nx,2\r\n", b"a;b\nx;2", b"a\tb\nx\t2\n\n"]
)
def test_delimited_files_give_the_same_table_however_they_were_saved(data):
    header, _, row = shown(file_content("t.CSV", data))
    assert (header.split(), row.split()) == (["a", "b"], ["x", "2"])


def test_what_is_left_out_is_said():
    assert "first 200 rows" in shown(file_content("t.csv", b"n\n" + b"1\n" * 900))[-1]
    assert "Only the start" in shown(verbatim("x" * (MAX_CHARACTERS + 1)))[-1]
    assert shown(file_content("t.csv", b"n\n10\n2", size=99))[-2].strip() == "10"


def test_a_binary_file_gets_a_type_and_a_short_hex_view():
    lines = shown(file_content("t.png", b"\x89PNG\0" + bytes(9000), 2**26), 70)
    assert lines[0].startswith("image/png, 64 MiB")
    assert lines[1].startswith("00  8950 4e47 00") and len(lines) == 9


def test_json_on_one_line_is_indented_unless_it_is_too_deep():
    assert shown(file_content("t.json", b'{"a":1}')) == ["{", '  "a": 1', "}"]
    assert shown(file_content("t.json", b"[" * 99_000))[0] == "[" * 60


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(HOSTILE + SYNTAX), max_size=14).map("".join), st.integers(1, 80))
def test_no_document_holds_anything_that_a_terminal_or_textual_would_act_on(text, width):
    documents = [as_json({text: text}), verbatim(text)]
    documents += [file_content(name, text.encode()) for name in ("a.md", "a.csv", "a.py", "a")]
    for document in documents:
        for segment in (segment for line in to_lines(document, width) for segment in line):
            assert inert(segment.text) == segment.text
            assert not (segment.style.link or segment.style.meta)
