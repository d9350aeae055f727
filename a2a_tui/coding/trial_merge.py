"""Try a merge with the user's git, touching none of their files, index or refs."""

import os
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from a2a_tui.coding.git_checkout import GitCheckout, GitFailed, joined, words_of
from a2a_tui.git.command import git_version, is_new_enough

_HAS_MERGE_TREE = "2.38"
_SQUASHED = "refs/a2a/squashed"


@dataclass(frozen=True)
class Merged:
    tree: str
    """A file in conflict is as git would leave it on the disk, with its markers."""
    conflicts: tuple[str, ...]


def merge_commits(repository: GitCheckout, ours: str, theirs: str) -> Merged:
    """Merge two commits with history in common. Work that either has squashed counts as merged."""

    def with_squashed(head: str, other: str) -> str:
        if not (squashed := squashed_work(repository, head, other)):
            return head
        return repository.commit(f"{head}^{{tree}}", [head, *squashed], "Trial merge", "a2a-tui")

    if repository.git("for-each-ref", "--count=1", _SQUASHED):
        ours, theirs = with_squashed(ours, theirs), with_squashed(theirs, ours)
    return _merge(repository, ours, theirs)


def note_squash(repository: GitCheckout, tip: str, squash: str) -> None:
    """Record that the commit `squash` holds the work up to `tip`, which its history lacks."""
    refs = f"{_SQUASHED}/{tip}"
    repository.set_refs({f"{refs}/into-{squash[:12]}": squash, f"{refs}/work": tip})


def squashed_work(repository: GitCheckout, head: str, tip: str) -> list[str]:
    """Return the last commits in the history of `tip` whose work `head` has only as a squash.

    Git would take that work for new, and find it in conflict with each later change to it.
    """
    listing = ("for-each-ref", f"--merged={head}", "--format=%(refname)", f"{_SQUASHED}/*/into-*")
    if not (tips := {ref.split("/")[-2] for ref in repository.git(*listing).split()}):
        return []
    forks = (repository.ask("merge-base", "--all", tip, head, *tips) or "").split()
    return [fork for fork in forks if not repository.reaches(head, fork)]


def _merge(repository: GitCheckout, ours: str, theirs: str) -> Merged:
    if not _has_merge_tree():
        return _merge_in_temporary_folder(repository, ours, theirs)
    options = ("--write-tree", "-z", "--name-only", "--no-messages")
    done = repository.run("merge-tree", *options, ours, theirs, accept=(0, 1))
    tree, *paths = os.fsdecode(done.stdout).rstrip("\0").split("\0")
    if not tree:
        raise GitFailed(words_of(done))
    return _merged(tree, paths, is_clean=done.returncode == 0)


def merge_trees(repository: GitCheckout, ancestor: str, ours: str, theirs: str) -> Merged:
    """Merge the files of two trees or commits, as if both were made from `ancestor`."""

    def commit(files: str, *parents: str) -> str:
        return repository.commit(f"{files}^{{tree}}", parents, "Trial merge", "a2a-tui")

    root = commit(ancestor)
    return _merge(repository, commit(ours, root), commit(theirs, root))


@cache
def _has_merge_tree() -> bool:
    return is_new_enough(git_version(Path("/")), _HAS_MERGE_TREE)


def _merge_in_temporary_folder(repository: GitCheckout, ours: str, theirs: str) -> Merged:
    forks = repository.git("merge-base", "--all", ours, theirs).split()
    with repository.private_index(empty=True) as env, tempfile.TemporaryDirectory() as folder:
        env |= {"GIT_DIR": str(repository.git_dir), "GIT_WORK_TREE": folder}
        repository.git("read-tree", ours, env=env)
        merging = ("-c", "core.sparseCheckout=false", "merge-recursive", *forks, "--", ours, theirs)
        done = repository.run(*merging, env=env, accept=(0, 1))
        rows = repository.paths("ls-files", "-z", "--unmerged", env=env)
        entries = [(*row.split(" ", 2)[:2], row.partition("\t")[2]) for row in rows]
        repository.set_entries(((mode, id, path) for mode, id, path in entries), env)
        paths = [path for *_, path in entries]
        marked = joined({path for path in paths if Path(folder, path).is_file()})
        repository.git("-C", folder, "update-index", "-z", "--stdin", stdin=marked, env=env)
        return _merged(repository.write_tree(env), paths, is_clean=done.returncode == 0)


def _merged(tree: str, paths: list[str], *, is_clean: bool) -> Merged:
    # Git names no file for a folder that was renamed in two ways.
    return Merged(tree, () if is_clean else tuple(sorted(set(paths))) or ("a renamed folder",))
