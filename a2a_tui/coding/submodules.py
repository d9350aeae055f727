"""Fill a worktree's submodules from the user's copies, and find work that was left in them."""

from collections.abc import Iterable, Iterator

from a2a_tui.coding.git_checkout import SUBMODULE, GitCheckout, GitFailed
from a2a_tui.git.command import NO_PROMPTS
from a2a_tui.system.files import remove_tree

_FETCH_SECONDS = 300


def declared_submodules(tree: GitCheckout) -> list[str]:
    """Return the paths that .gitmodules names."""
    if not (tree.root / ".gitmodules").is_file():
        return []
    rows = tree.ask("config", "-z", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    return [row.partition("\n")[2].rstrip("/") for row in (rows or "").split("\0") if row]


def fill_submodules(tree: GitCheckout, source: GitCheckout) -> Iterator[str]:
    """Fill those that `source` has filled, and yield a warning for each that could not be.

    Each is a clone of the user's copy, so it needs no network and changes no shared setting.
    """
    if not (tree.root / ".gitmodules").is_file():
        return
    for path, commit in _recorded(tree).items():
        copy, own = GitCheckout(source.root / path), GitCheckout(tree.root / path)
        if not ((copy.root / ".git").exists() and own.root.is_dir()):
            continue
        try:
            _clone(tree, copy, own, commit)
        except GitFailed as error:
            remove_tree(own.root)
            own.root.mkdir(exist_ok=True)
            yield f"The submodule {path} was empty during the run: {error}"
        else:
            yield from fill_submodules(own, copy)


def submodules_with_work(
    tree: GitCheckout, source: GitCheckout | None, paths: Iterable[str]
) -> Iterator[str]:
    """Yield those that have edits, or commits which neither a remote nor `source` has."""
    for path in paths:
        own, copy = (
            GitCheckout(tree.root / path),
            GitCheckout(source.root / path) if source else None,
        )
        if not (own.root / ".git").exists():
            continue
        status = ("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
        tips = own.git("rev-list", "--all", "--not", "--remotes").split()
        is_copied = not tips or (copy and copy.ask("rev-list", "--no-walk", *tips[:200], "--"))
        if own.git("--no-optional-locks", *status) or not is_copied:
            yield path
        elif (own.root / ".gitmodules").is_file():
            yield from (
                f"{path}/{in_it}" for in_it in submodules_with_work(own, copy, _recorded(own))
            )


def _recorded(tree: GitCheckout) -> dict[str, str]:
    rows = (row.partition("\t") for row in tree.paths("ls-files", "-z", "--stage"))
    return {path: facts.split()[1] for facts, _, path in rows if facts.startswith(SUBMODULE)}


def _clone(tree: GitCheckout, copy: GitCheckout, own: GitCheckout, commit: str) -> None:
    cloning = ("clone", "--quiet", "--no-checkout", "--origin=origin", "--")
    tree.git(*cloning, str(copy.git_dir), str(own.root))
    url = copy.ask("config", "remote.origin.url")
    if url and not own.commit_of(commit):  # The user's copy is behind.
        fetching = ("fetch", "--quiet", "--", url, f"{commit}:refs/remotes/origin/recorded")
        own.run(*fetching, env=NO_PROMPTS, timeout=_FETCH_SECONDS)
    own.git("checkout", "--quiet", "--no-recurse-submodules", "--detach", commit)
    if url:
        own.git("config", "remote.origin.url", url)
