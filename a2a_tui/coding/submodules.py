"""Fill a worktree's submodules from the user's copies, and find work that was left in them."""

import shutil
from collections.abc import Iterable, Iterator

from a2a_tui.coding.git_checkout import SUBMODULE, GitCheckout, GitFailed
from a2a_tui.coding.untrusted_checkout import UntrustedCheckout
from a2a_tui.git.command import NO_PROMPTS
from a2a_tui.system.files import remove_tree, replacing
from a2a_tui.system.untrusted_files import linked_from_outside

_FETCH_SECONDS = 300


def declared_submodules(tree: GitCheckout) -> list[str]:
    """Return the paths that .gitmodules names."""
    if not (file := tree.root / ".gitmodules").is_file() or file.is_symlink():
        return []
    rows = tree.ask(
        "config", "-z", "-f", str(file.absolute()), "--get-regexp", r"^submodule\..*\.path$"
    )
    return [row.partition("\n")[2].rstrip("/") for row in (rows or "").split("\0") if row]


def fill_submodules(tree: GitCheckout, source: GitCheckout) -> Iterator[str]:
    """Fill those that `source` has filled, and yield a warning for each that could not be.

    Each is a clone of the user's copy, so it needs no network and changes no shared setting.
    """
    if not (tree.root / ".gitmodules").is_file():
        return
    wanted = _recorded(tree)
    if isinstance(tree, UntrustedCheckout):  # Or it could ask for any repository in the checkout.
        wanted = {path: wanted[path] for path in _recorded(source) if path in wanted}
    for path, commit in wanted.items():
        copy, folder = source.inner(path), tree.root / path
        if not (copy and folder.is_dir()):
            continue
        try:
            own = _clone(tree, copy, path, commit)
        except GitFailed as error:
            remove_tree(folder)
            folder.mkdir(exist_ok=True)
            yield f"The submodule {path} was empty during the run: {error}"
        else:
            yield from fill_submodules(own, copy)


def submodules_with_work(
    tree: GitCheckout, source: GitCheckout | None, paths: Iterable[str]
) -> Iterator[str]:
    """Yield those that have edits, or commits which neither a remote nor `source` has."""
    for path in paths:
        if (own := tree.inner(path)) is None:
            continue
        copy = GitCheckout(source.root / path) if source else None
        depth = "dirty" if isinstance(own, UntrustedCheckout) else "none"
        status = (
            "status",
            "--porcelain",
            "--untracked-files=normal",
            f"--ignore-submodules={depth}",
        )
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


def _clone(tree: GitCheckout, copy: GitCheckout, path: str, commit: str) -> GitCheckout:
    # Through a hard link, a sandboxed agent could write to the user's own objects.
    apart = ["--no-hardlinks", "--dissociate"] if isinstance(tree, UntrustedCheckout) else []
    cloning = ("clone", "--quiet", "--no-checkout", "--origin=origin", *apart, "--")
    copy.git(*cloning, str(copy.git_dir), str(tree.root / path))
    if (own := tree.inner(path)) is None:
        raise GitFailed("its folder is a link")
    url = copy.ask("config", "remote.origin.url")
    if url and not own.commit_of(commit):  # The user's copy is behind.
        fetching = ("fetch", "--quiet", "--", url, f"{commit}:refs/remotes/origin/recorded")
        own.run(*fetching, env=NO_PROMPTS, timeout=_FETCH_SECONDS)
    own.git("checkout", "--quiet", "--no-recurse-submodules", "--detach", commit)
    if url:
        own.git("config", "remote.origin.url", url)
    for name in linked_from_outside(own.root) if apart else ():  # LFS links its objects too.
        with (own.root / name).open("rb") as shared, replacing(own.root / name) as file:
            shutil.copyfileobj(shared, file)
    return own
