import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2a_tui.text import inert
from a2a_tui.tui.documents.content import MAX_CHARACTERS, as_json, file_content, prose, verbatim
from a2a_tui.tui.documents.lines import to_lines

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
    assert "first 60,000 of 60,001" in shown(verbatim("x" * (MAX_CHARACTERS + 1)))[-1]
    assert "not UTF-8" in shown(file_content("t.png", b"\x89PNG\xff"))[0]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(HOSTILE + SYNTAX), max_size=14).map("".join), st.integers(1, 80))
def test_no_document_holds_anything_that_a_terminal_or_textual_would_act_on(text, width):
    documents = [as_json({text: text}), verbatim(text)]
    documents += [file_content(name, text.encode()) for name in ("a.md", "a.csv", "a.py", "a")]
    for document in documents:
        for segment in (segment for line in to_lines(document, width) for segment in line):
            assert inert(segment.text) == segment.text
            assert not (segment.style.link or segment.style.meta)
