"""Commit a task's work by the repository's rules for messages and signing, and push it."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from a2a_tui.agents.handler import TaskFailed
from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import GitCheckout, GitFailed, identity, words_of
from a2a_tui.coding.unfinished_merges import (
    conflict_markers,
    forget_under_way,
    has_commits_to_go,
    merge_heads,
    under_way,
    untouched_conflicts,
)
from a2a_tui.coding.workplace import Place, Work
from a2a_tui.git.command import NO_PROMPTS, user_environment
from a2a_tui.system.processes import run_apart
from a2a_tui.text import listed, one_line

CheckMessage = Callable[[str], str | None]
"""Returns a commit message as the commit-msg hook leaves it, or None if the hook refuses."""

_SIGN_SECONDS, _PUSH_SECONDS = 60, 300


def commit_work(
    place: Place, work: Work, check_message: CheckMessage, *, by_hand: bool = False
) -> str:
    """Put the work on the task's branch, and return its commit. Fails if conflicts are open.

    Work that was done `by_hand` has the user for its author, and not the agent.
    """
    tree = place.tree
    _refuse_open_conflicts(place, work)
    commit, *merged = _independent(tree, list(work.parents))
    if commit != work.parents[0] and merge_heads(tree):  # A merge has both, as git would give it.
        commit, merged = work.parents[0], [commit, *merged]
    if merged or tree.changed(commit, work.tree):
        title = (
            one_line(f"Amend by hand: {place.entry.title}", 72) if by_hand else place.entry.title
        )
        message = _message(place, title, check_message, is_merge=bool(merged))
        commit = _write_commit(place, work.tree, [commit, *merged], message, by_hand)
    place.accept(commit)
    forget_under_way(tree)
    return commit


def merge_subject(title: str) -> str:
    """Return a subject in git's usual form, which commit-message rules let through."""
    return "Merge branch '{}'".format(one_line(title, 57).replace("'", "’"))


def commit_as_user(
    checkout: GitCheckout, files: str, parents: list[str], title: str, task_id: str
) -> str:
    """Write a commit in the user's name, by their commit-msg hook and signing. It moves no ref."""
    is_merge = len(parents) > 1
    wordings = _wordings(title, task_id, is_merge=is_merge)
    message = hook_accepted(checkout, wordings[1:] if is_merge else wordings)
    options = [word for parent in parents for word in ("-p", parent)]
    if checkout.ask("config", "--type=bool", "commit.gpgSign") == "true":
        options.append("-S")
    done = checkout.run("commit-tree", *options, files, stdin=message, timeout=_SIGN_SECONDS)
    return done.stdout.decode().strip()


def push_branch(repository: GitCheckout, entry: Entry, remote: str) -> Iterator[str]:
    """Push the task's commit with its LFS objects, and yield a warning if that fails."""
    assert entry.commit
    try:
        push_commit(repository, remote, entry.branch_ref, entry.commit, entry.branch_ref)
    except GitFailed as refusal:
        yield f"The branch was not pushed, and stays on the agent's machine: {refusal}"


def push_commit(
    repository: GitCheckout,
    remote: str,
    source: str,
    commit: str,
    ref: str,
    replacing: str | None = None,
) -> str:
    """Push a commit of the local ref `source` to `ref`, and return what the remote said.

    It is forced only over the commit `replacing`.
    """
    store = repository.ask("config", "lfs.storage") or "lfs"
    if any((repository.common_dir / store / "objects").glob("*")):
        repository.run("lfs", "push", remote, source, env=NO_PROMPTS, timeout=_PUSH_SECONDS)
    # Hooks are skipped: in the user's checkout, pre-push would judge their unfinished work.
    options = ["--no-verify", "--no-follow-tags", "--recurse-submodules=no"]
    options += [f"--force-with-lease={ref}:{replacing}"] if replacing else []
    pushing = ("push", *options, "--", remote, f"{commit}:{ref}")
    return words_of(repository.run(*pushing, env=NO_PROMPTS, timeout=_PUSH_SECONDS))


def _refuse_open_conflicts(place: Place, work: Work) -> None:
    tree, command = place.tree, under_way(place.tree)
    markers = conflict_markers(tree, place.entry.first_base, work.tree)
    marked = {marker.rpartition(":")[0] for marker in markers}
    others = [path for path in untouched_conflicts(tree, work.snapshot) if path not in marked]
    is_open = (command or work.snapshot.unmerged) and (markers or others)
    if is_open or (command and has_commits_to_go(tree)):
        what = (
            f"conflicts in {listed([*markers, *others])}" if is_open else "commits still to apply"
        )
        raise TaskFailed(
            f"the agent stopped in the middle of a {command or 'merge'}, with {what}. Nothing "
            "was committed. Iterate on this task, and the agent carries on from its edits"
        )
    if markers:
        place.warnings.append(f"The commit has conflict markers in {listed(markers)}.")
    if command and not place.entry.merged_in:  # That merge was ours to commit.
        place.warnings.append(f"The agent did not commit its {command}; this commit concludes it.")


def _independent(tree: GitCheckout, parents: list[str]) -> list[str]:
    """Return the parents, in order, without those that another has in its history."""
    needed = tree.git("merge-base", "--independent", *parents).split() if parents[1:] else parents
    return [parent for parent in dict.fromkeys(parents) if parent in needed]


def _message(place: Place, title: str, check: CheckMessage, *, is_merge: bool) -> str:
    """Return the first wording that the commit-msg hook takes, else the plain one."""
    messages = _wordings(title, place.entry.task_id, is_merge=is_merge)
    for message in messages:
        if accepted := check(message):
            return accepted
    place.warnings.append(
        "The repository's commit-msg hook refuses the commit's message. The task's log says why."
    )
    return messages[0]


def _wordings(title: str, task_id: str, *, is_merge: bool) -> list[str]:
    first, space, rest = title.partition(" ")
    conventional = one_line(f"chore: {first.lower()}{space}{rest}".rstrip(". "), 72)
    subjects = (title, merge_subject(title) if is_merge else conventional)
    return [f"{subject}\n\nA2A-Task: {task_id}\n" for subject in subjects]


def hook_accepted(checkout: GitCheckout, messages: list[str]) -> bytes:
    """Return the first message that the user's commit-msg hook takes, as the hook leaves it."""
    if not os.access(hook := checkout.hooks_dir / "commit-msg", os.X_OK):
        return os.fsencode(messages[0])
    with tempfile.TemporaryDirectory(prefix="a2a-tui-") as folder:
        file = Path(folder, "COMMIT_EDITMSG")
        # Through a shell, as git too runs a hook that lacks a #! line.
        command = ["/bin/sh", "-c", 'exec "$@"', "sh", str(hook), str(file)]
        for message in messages:
            file.write_bytes(os.fsencode(message))
            done = run_apart(command, checkout.root, user_environment(), b"", None)
            if done.returncode == 0:
                return file.read_bytes()
    raise GitFailed(f"the commit-msg hook refuses the message. {words_of(done)}".strip())


def _write_commit(place: Place, files: str, parents: list[str], message: str, by_hand: bool) -> str:
    tree, agent = place.tree, place.entry.agent
    options = [word for parent in parents for word in ("-p", parent)]
    is_users = by_hand and tree.ask("var", "GIT_AUTHOR_IDENT") is not None
    if tree.ask("config", "--type=bool", "commit.gpgSign") == "true":
        # The user is its committer, since the key and a forge's check of it go by that name.
        try:
            signing = ("commit-tree", "-S", *options, files)
            env, text = {} if is_users else identity(agent, "AUTHOR"), os.fsencode(message)
            return (
                tree.run(*signing, stdin=text, env=env, timeout=_SIGN_SECONDS)
                .stdout.decode()
                .strip()
            )
        except GitFailed as error:
            unsigned = "Your git settings ask for signed commits, but this one could not be signed"
            place.warnings.append(f"{unsigned}: {one_line(str(error), 400)}")
    if is_users:
        return tree.git("commit-tree", *options, files, stdin=os.fsencode(message))
    return tree.commit(files, parents, message, agent)
