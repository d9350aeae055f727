import os
import random
import zlib

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from a2a_tui.git.blob import Blob
from a2a_tui.git.damaged_objects import Unrepaired
from a2a_tui.git.object_batch import ObjectBatch
from a2a_tui.git.repository import Repository
from a2a_tui.git.trees import TreeRows, Trees
from tests.support.world import git

# Names that sort differently as files and as directories.
paths = st.sampled_from(["a.json", "a/x", "a/y/z", "a-b", "a0", "a.b/c", "é", "b c/d"])
edits = st.lists(st.dictionaries(paths, st.none() | st.binary(max_size=2)), max_size=4)


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
@given(edits)
def test_spliced_trees_are_what_git_reads_and_accepts(tmp_path, steps):
    git(tmp_path, "init")
    trees, tree, expected = Trees(Repository(tmp_path)), None, {}
    for step in steps:
        changes = {path: None if data is None else Blob.of(data) for path, data in step.items()}
        before, tree = tree, trees.rewrite(tree, changes)
        differing = {path: blob for path, blob in changes.items() if expected.get(path) != blob}
        assert {c.path: c.new for c in trees.compare(before, tree)} == differing
        expected = {path: blob for path, blob in (expected | changes).items() if blob}
    listed = git(tmp_path, "ls-tree", "-rz", "--name-only", tree).split("\0")[:-1] if tree else []
    assert sorted(listed) == sorted(expected)
    git(tmp_path, "fsck", "--strict")


# An id may hold any bytes, also those that look like the end of one row and the start of another.
ids = st.sampled_from([b"\0" * 20, b"100644 a\0" + b"x" * 11, b" " * 20])
directories = st.dictionaries(st.text("abc", min_size=1, max_size=3).map(str.encode), ids)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(directories, min_size=2, max_size=4))
def test_a_tree_that_takes_its_rows_from_the_last_has_the_right_ones(versions):
    rows = [[b"100644 %s\0%s" % pair for pair in sorted(each.items())] for each in versions]
    trees = [TreeRows(b"".join(each)) for each in rows]
    for at in range(1, len(rows)):
        differences = list(trees[at - 1].differences(trees[at]))
        assert {was for was, _ in differences if was} == {*rows[at - 1]} - {*rows[at]}
        assert {now for _, now in differences if now} == {*rows[at]} - {*rows[at - 1]}
        assert list(trees[at]) == rows[at]


def test_many_files_go_into_one_pack_that_git_accepts(tmp_path):
    git(tmp_path, "init")
    # Sizes on both sides of each byte of a pack's header, and one that is too large for it.
    sizes = [0, 15, 16, 2047, 2048, 2**14, 2**14 + 1, *range(100, 250)]
    contents = {f"tasks/{size}/file": os.urandom(size) for size in sizes} | {"twin": b""}
    changes = {path: Blob.of(data) for path, data in contents.items()}
    tree = Trees(Repository(tmp_path)).rewrite(None, changes)
    stored = Trees(Repository(tmp_path))
    assert {path: blob.read() for path, blob in stored.walk(tree, "").items()} == contents
    git(tmp_path, "fsck", "--strict")
    assert stored.rewrite(None, changes) == tree
    counts = dict(line.split(": ") for line in git(tmp_path, "count-objects", "-v").splitlines())
    assert (counts["count"], counts["packs"]) == ("1", "1")


@pytest.mark.parametrize("commits", [12, 90], ids=["a few", "more than are kept in memory"])
def test_versions_of_a_wide_directory_are_stored_as_deltas_that_git_reads(tmp_path, commits):
    git(tmp_path, "init")
    chance, repository, blob = random.Random(commits), Repository(tmp_path), Blob.of(b"x")
    # Wider than one instruction of a delta can copy, and with rows longer than one can insert.
    names = [f"wide/{number:04}{'n' * 150}" for number in range(1000)]
    trees, first = Trees(repository), dict.fromkeys([*names[::2], "early/a"], blob)
    tree, there, versions = trees.rewrite(None, first), set(first), []
    batch = ObjectBatch(repository, commits)
    for number in range(commits):
        picked = chance.sample(names, 3) + [f"early/{number}"] * (number in (0, commits - 1))
        tree = trees.rewrite_in(batch, tree, {p: None if p in there else blob for p in picked})
        versions.append((tree, sorted(there := there ^ set(picked))))
    batch.flush()
    for tree, paths in versions[:: commits // 6] + versions[-1:]:
        assert git(tmp_path, "ls-tree", "-r", "--name-only", tree).split() == paths
    git(tmp_path, "fsck", "--strict")
    stored = sum(path.stat().st_size for path in tmp_path.glob(".git/objects/*/*"))
    assert stored < 20_000 + 1000 * commits
    chains = git(tmp_path, "verify-pack", "-s", *map(str, tmp_path.glob(".git/objects/pack/*.idx")))
    assert f"length = {min(commits, 50)}:" in chains and "length = 51:" not in chains


@pytest.mark.parametrize("kind", ["blob", "tree", "commit"])
def test_an_object_that_does_not_match_its_id_is_never_read(tmp_path, kind):
    git(tmp_path, "init")
    repository, who = Repository(tmp_path), b"a <a@example.org> 1 +0000"
    text = b"tree %s\nauthor %s\ncommitter %s\n\n" % (b"0" * 39 + b"1", who, who)
    written = repository.write(kind, text + b"true")
    path = tmp_path / ".git/objects" / written[:2] / written[2:]
    swapped = zlib.decompress(path.read_bytes()).replace(b"true", b"lies")
    path.unlink()
    path.write_bytes(zlib.compress(swapped))
    with pytest.raises(Unrepaired, match="hash"):
        getattr(repository, {"blob": "read", "tree": "read_tree"}.get(kind, kind))(written)


def test_packs_are_let_go_after_much_was_read_from_them(tmp_path):
    git(tmp_path, "init")
    repository = Repository(tmp_path)
    written = repository.write("blob", bytes(2**20))
    git(tmp_path, "tag", "kept", written)
    git(tmp_path, "gc")
    assert repository.setting("core.bare") == "false" and repository.ref("refs/tags/kept")

    def is_open_after_read():
        repository.read(written)
        return any(file.path.startswith(str(tmp_path)) for file in psutil.Process().open_files())

    assert [is_open_after_read() for _ in range(18)] == [*[True] * 16, False, True]
