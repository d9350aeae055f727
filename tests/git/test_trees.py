from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from a2a_tui.git.blob import Blob
from a2a_tui.git.repository import Repository
from a2a_tui.git.trees import Trees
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
