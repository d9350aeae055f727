import random

import pytest

from a2a_tui.git.blob import PIECE_BYTES
from a2a_tui.queries.task_files import Part, TaskFile, files_of, save, save_inert


def attached(ann, path, data):
    path.write_bytes(data)
    return files_of(ann.bus, ann.send(attachments=[path]))[0]


def test_a_large_file_is_saved_whole_and_never_over_another_unasked(ann, tmp_path):
    data = random.Random(1).randbytes(3 * 2**20)
    file, target = attached(ann, tmp_path / "big.bin", data), tmp_path / "copy"
    assert file.head(100) == data[:100]
    target.write_text("mine")
    with pytest.raises(FileExistsError):
        save(file, target)
    assert target.read_text() == "mine"
    save(file, target, overwrite=True)
    assert target.read_bytes() == data


@pytest.mark.parametrize(("seam", "shown"), [("\r\n", "\n"), ("東", "東"), ("\x9b", "\\x9b")])
def test_an_inert_copy_is_right_across_pieces(ann, tmp_path, seam, shown):
    start = "a" * (PIECE_BYTES - 1)
    file = attached(ann, tmp_path / "a.txt", f"{start}{seam}\x1b[2J".encode())
    save_inert(file, tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == f"{start}{shown}\\x1b[2J"


@pytest.mark.parametrize(
    ("name", "plain"),
    [("../../.bashrc", "bashrc"), ("..", "file"), ("-o $(x).md", "o___x_.md"), ("звіт.md",) * 2],
)
def test_a_name_from_the_bus_becomes_one_harmless_component(name, plain):
    assert TaskFile(Part.ARTIFACT, name, "", 0, "", None).plain_name == plain
