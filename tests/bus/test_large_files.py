"""Large files travel in pieces, and arrive whole or not at all."""

import os
import tracemalloc

import pytest

from a2a_tui.bus.working_tree.disk_view import Disk
from a2a_tui.errors import BusError
from a2a_tui.git.blob import FILE, PIECE_BYTES, Blob, FileChanged
from a2a_tui.git.damaged_objects import Unrepaired
from a2a_tui.queries.collect import collect
from a2a_tui.tasks.attachments import read_attachments, read_file
from a2a_tui.worker import execution
from tests.support.world import shell

COPIER = shell('cp "$A2A_INPUT_DIR"/* "$A2A_OUTPUT_DIR"')


@pytest.fixture
def large(tmp_path):
    (path := tmp_path / "large.bin").write_bytes(os.urandom(2 * 2**20 + 1))
    return path


def test_a_file_is_never_held_whole_on_its_way_there_and_back(world, ann, bob, tmp_path):
    bob.add_agent(command=COPIER)
    size = 32 * 2**20
    # With a NUL it is never taken for text, of which the secret scan holds the first 8 MiB.
    (path := tmp_path / "large.bin").write_bytes((b"data\0" + os.urandom(995)) * (size // 1000))
    tracemalloc.start()
    try:
        task = ann.send(attachments=[path])
        bob.drain()
        ann.sync()
        (saved,) = collect(ann.bus, tmp_path / "saved", [task])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (saved.folder / "files/large.bin").read_bytes() == path.read_bytes()
    assert peak < size * 2 / 3
    assert ann.is_clean and bob.is_clean
    ann.git("fsck", "--strict")


@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda path: path.write_bytes(bytes(3 * 2**20)), "changed"), (os.unlink, "no longer")],
)
def test_a_file_that_changes_before_it_is_saved_sends_nothing(world, ann, large, change, cause):
    files, before = read_attachments([large]), world.subjects()
    change(large)
    with pytest.raises(FileChanged, match=f"large.bin.* {cause}"):
        ann.send(attachments=files)
    assert not os.listdir(ann.bus.spool.directory)
    assert world.subjects() == before


def test_a_log_that_still_grows_is_sent_as_it_was(ann, large):
    files, data = read_attachments([large]), large.read_bytes()
    with large.open("ab") as log:
        log.write(b"one more line\n")
    task = ann.send(attachments=files)
    assert (ann.root / f"attachments/{task}/large.bin").read_bytes() == data


def test_an_output_that_changes_before_it_is_saved_fails_its_task(ann, large, monkeypatch):
    save = execution.save_answer

    def late_write(bus, record, agent, nonce, answer, review):
        (bus.runs.scratch(nonce) / "output/large.bin").write_text("cut")
        return save(bus, record, agent, nonce, answer, review=review)

    monkeypatch.setattr(execution, "save_answer", late_write)
    ann.add_agent(command=COPIER)
    task = ann.send(attachments=[large])
    ann.drain()
    assert "large.bin changed" in ann.show(task).response["error"]["message"]


def test_content_is_never_stored_under_another_id(ann, large):
    blob, repository = read_file(large), ann.bus.repository
    other = Blob.streamed(blob.id, blob.size(), lambda: iter([bytes(blob.size())]))
    with pytest.raises(BusError, match="changed"):
        repository.write_blob(other)
    assert not repository.has(blob.id)
    assert not list((repository.git_dir / "objects").glob("tmp_*"))


def test_an_object_that_breaks_off_is_repaired_or_reported(world, ann, large):
    ann.send(attachments=[large])
    repository, id = ann.bus.repository, read_file(large).id
    os.truncate(repository.git_dir / "objects" / id[:2] / id[2:], 2**20)
    assert b"".join(repository.blob(id, FILE).pieces()) == large.read_bytes()

    large.write_bytes(os.urandom(2 * 2**20))
    repository.write_blob(only_here := read_file(large))
    os.truncate(repository.git_dir / "objects" / only_here.id[:2] / only_here.id[2:], 2**20)
    with pytest.raises(Unrepaired):
        list(repository.blob(only_here.id, FILE).pieces())


def test_a_large_file_that_git_checked_out_with_crlf_is_unchanged(ann):
    text = b"x" * (PIECE_BYTES - 1) + b"\n" + b"lone\rline\n" * 20_000
    task = ann.send(attachments={"lines.txt": Blob.of(text)})
    (ann.root / (path := f"attachments/{task}/lines.txt")).write_bytes(text.replace(b"\n", b"\r\n"))
    assert Disk(ann.root, ann.bus.tip()).blob(path) == Blob.of(text)
