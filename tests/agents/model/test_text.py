from hypothesis import given, settings
from hypothesis import strategies as st

from a2a_tui.agents.model.chat import Piece, fitted, size
from a2a_tui.agents.model.files import part
from a2a_tui.agents.prompt import fenced

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@quick
@given(st.lists(st.sampled_from(["```", "````", "```a2a", "````file:x", "", "é"]), min_size=1))
def test_any_text_survives_its_fence(lines):
    text = "".join(f"{line}\n" for line in lines)
    parted = part(f"before\n{fenced(text, 'file:a b.md')}\nafter")
    assert (parted.prose, parted.files) == ("before\nafter", {"a b.md": text})


def test_fences_as_models_write_them():
    parted = part("```markdown File: ./a.md \r\n```sh\r\nls\r\n```\r\nend\r\n```")
    assert parted.files == {"a.md": "```sh\nls\n```\nend\n"}
    quoted = "`````\n````file:a.md\nx\n````\n`````"
    assert (part(quoted).prose, part(quoted).files) == (quoted, {})


def test_the_oldest_go_first_and_then_the_largest():
    needs = [("old", 10), ("old", 10), ("current", 5), ("current", 50), ("whole", 60)]
    pieces = [Piece("p", "x" * length, need=need) for need, length in needs]
    lengths = {b: [len(piece.text) for piece in fitted(pieces, b)] for b in (135, 120, 85, 66)}
    assert lengths == {
        135: [10, 10, 5, 50, 60],
        120: [0, 5, 5, 50, 60],
        85: [0, 0, 5, 20, 60],
        66: [0, 0, 3, 3, 60],
    }
    assert all(size(fitted(pieces, budget)) <= budget for budget in range(60, 140))
