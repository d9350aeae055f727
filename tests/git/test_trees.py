import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from a2a_tui.git.blob import Blob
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
