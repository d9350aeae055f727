import os
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.app import App
from textual.containers import Horizontal

from a2a_tui.coding.patch_parser import MOST_LINES, parse_patch
from a2a_tui.tui.code.diff_layout import FileLayout, colour, shown
from a2a_tui.tui.code.diff_view import DiffView
from tests.coding.project import LINES
from tests.tui.driving import Operator

BEFORE = {
    "code.py": b"def total(items):\n    return sum(items)\n" + LINES.encode() + b"end = 1\n",
    "dos.txt": b"one\r\ntwo\r\n",
    "ends.txt": b"same\nlast",
    "gone.txt": b"-- a dash\n",
    "old name.txt": LINES.upper().encode(),
    "picture.png": b"\0\1",
    "to-dos.txt": b"unix\n",
    "tool.sh": b"true\n",
}
AFTER = {
    "code.py": b"def total(items):\n    return round(sum(items))\n" + LINES.encode() + b"end = 2\n",
    "dos.txt": b"one\r\n2\r\n",
    "empty": b"",
    "ends.txt": b"same\nlast\n",
    "new name.txt": LINES.upper().encode(),
    "picture.png": b"\0\2",
    "to-dos.txt": b"unix\r\n",
    "tool.sh": b"true\n",
    'wé"ird\t\n.txt': "++ plus\n東\tx\n\x1b[2J[bold]\u202e\ufeff\n".encode() + b"caf\xe9\n",
    os.fsdecode(b"x\xff.txt"): ("東" * 200 + "END\n" + "y" * 9000 + "\n").encode(),
}


def patch_by_git(folder):
    def git(*words):
        return subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True).stdout

    def tree(files):
        for path in folder.glob("[!.]*"):
            path.unlink()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        (folder / "tool.sh").chmod(0o755 if files is AFTER else 0o644)
        git("add", "--all")
        return git("write-tree").strip()

    git("init", "--quiet")
    return git("diff-tree", "-p", "-M", "--binary", tree(BEFORE), tree(AFTER))


class TwoViews(App):
    CSS = "DiffView { width: 1fr; }"

    def compose(self):
        yield Horizontal(DiffView(id="one"), DiffView(id="other", empty="No changes."))


def test_each_kind_of_change_is_parsed(tmp_path):
    patch = patch_by_git(tmp_path)
    files = parse_patch(patch)
    assert [file.path for file in files] == sorted({*AFTER, "gone.txt"})
    assert [(f.name, f.status, f.added, f.removed, *f.notes) for f in files] == [
        ("code.py", "M", 2, 2),
        ("dos.txt", "M", 1, 1),
        ("empty", "A", 0, 0, "new file", "empty"),
        ("ends.txt", "M", 1, 1),
        ("gone.txt", "D", 0, 1, "deleted"),
        ("new name.txt", "R", 0, 0, "renamed from old name.txt"),
        ("picture.png", "M", 0, 0, "binary"),
        ("to-dos.txt", "M", 1, 1),
        ("tool.sh", "M", 0, 0, "mode 100644 → 100755"),
        ('wé"ird\\t\\n.txt', "A", 4, 0, "new file"),
        ("x\\xff.txt", "A", 2, 0, "new file"),
    ]
    assert not any("lines" in vars(file) for file in files)
    assert files[0].lines[-2:] == [("-", "end = 1", 23, 0, False), ("+", "end = 2", 0, 23, False)]
    converted = parse_patch(b"\xef\xbb\xbf" + patch.replace(b"\n", b"\r\n"))
    assert [(f.path, f.lines) for f in converted] == [(f.path, f.lines) for f in files]
    words = colour(files[0], 0)[3].changed_words
    assert "".join(files[0].lines[3].text[s.start : s.end] for s in words) == "round()"


def test_a_patch_that_git_did_not_write_hides_nothing():
    mail, plain = parse_patch(b"Hello\n--- a/x\t2026\n+++ b/x\t2026\n@@ -1,3 +1,3 @@\n-a\n+b\n!c\n")
    assert [line.text for line in mail.lines] == ["Hello"]
    assert plain.path == "x"
    assert [line.sign for line in plain.lines] == list("@-+??")
    assert "cut short" in plain.lines[-1].text
    [long] = parse_patch(b"diff --git a/x b/x\n@@ -0,0 +1,60000 @@\n" + b"+\n" * 60_000)
    assert (long.added, len(long.lines)) == (60_000, MOST_LINES + 1)
    assert long.lines[-1].text.startswith("10,001 more lines")


PIECES = [b"\n", b"\ndiff --git ", b"\n--- ", b"\n+++ ", b"\n@@ -1,2 +1,2 @@", b"\nrename to "]
PIECES += [b"\nnew mode ", b'"', b"\\", b"\\777", b"\n+", b"\n-", b"\n\\ ", b"\x1b", b"\xff", b"\r"]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=30))
@settings(deadline=None, max_examples=200)
def test_any_bytes_stay_text(pieces):
    for file in parse_patch(b"".join(pieces)):
        colour(file, 0)
        assert len(FileLayout(file, [], is_split=True).rows) >= 2
        texts = [file.name, *file.notes, *(shown(file, line) for line in file.lines)]
        assert not any(character < " " for character in "".join(texts))


async def test_odd_lines_show_rightly_and_the_cursor_keeps_its_line(tmp_path):
    files = parse_patch(patch_by_git(tmp_path))
    async with TwoViews().run_test(size=(240, 150)) as pilot:
        me, view = Operator(pilot), pilot.app.query_one("#one")
        await me.press(*"nNjkgGvs", "s")  # Typed before there is anything to show.
        view.show(files)
        await me.sees_on_one_line("2 -     return sum(items)", "2 +     return round(sum(items))")
        await me.sees_on_one_line("1 - unix ", "1 + unix␍")
        await me.sees_on_one_line("2 - last (no newline at the end)", "2 + last  ")
        await me.sees("2 + 2  ", "1 + ++ plus", "1 - -- a dash", "2 + 東  x", "4 + caf\\xe9")
        await me.sees("\\x1b[2J[bold]\\u202e\\ufeff", "東END", "(9,000 characters)", "No changes.")
        assert me.screen().count("東") == 201
        assert {cell_len(line) for line in me.screen().splitlines()} == {240}

        def styles_of(word):
            segments = (s for y in range(9) for s in view.render_line(y))
            return {s.style.color for s in segments if s.text.strip() == word}

        await me.until(lambda: styles_of("def") and styles_of("def") != styles_of("total"))
        await me.press("n", "n")
        assert [line.text for line in view.selected_lines] == ["end = 2"]
        await me.press("h", "s")
        assert [line.text for line in view.selected_lines] == ["end = 1"]
        await pilot.resize_terminal(40, 5)
        await me.press("v", "j")
        assert [line.text for line in view.selected_lines] == ["end = 1", "end = 2"]
        await me.press("G", "N")
        await me.sees("1 + 東")
        await me.press("left_square_bracket", "left_square_bracket")
        await me.sees("›tool.sh")
