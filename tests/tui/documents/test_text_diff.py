from a2a_tui.tui.documents.render import to_lines
from a2a_tui.tui.documents.text_diff import difference


def shown(before, after):
    return [line.text for line in to_lines(difference(before, after), 60)]


def test_one_change_far_down_is_found_and_inert():
    lines = "".join(f"{n}\n" for n in range(9000))
    changed = lines.replace("\n8000\n", "\n\x1b[2J\n")
    assert shown(lines, changed) == [
        *("⋮ line 7999", "  7998", "  7999", "- 8000", "+ \\x1b[2J", "  8001", "  8002")
    ]


def test_line_endings_are_no_difference():
    assert shown("a\r\nb\r\n", "a\nb") == []


def test_what_is_left_out_is_said():
    lines = shown("a\n" * 50_000, "b\n" * 50_000)
    assert len(lines) < 1000 and "more differences" in lines[-1]
