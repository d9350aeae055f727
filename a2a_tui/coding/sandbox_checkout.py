"""Let a sandbox write a task's checkout, and let its git read, but not write, the repository."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from a2a_tui.agents.handler_process import Command
from a2a_tui.agents.sandbox_policy import may_hold_secret
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.untrusted_checkout import settings_file
from a2a_tui.sandbox.policy import Policy
from a2a_tui.sandbox.programs import Programs

_TO_READ = (
    *("HEAD", "index", "sharedindex.*", "*_HEAD", "MERGE_MSG", "commondir", "gitdir", "shallow"),
    *("objects", "refs", "packed-refs", "reftable", "info", "hooks", "lfs/objects"),
)
"""Of a git directory. The rest holds other worktrees' state, our ledger and git-crypt's keys."""
_HARMLESS = (
    r"^(core\.(repositoryformatversion|bare|worktree|filemode|symlinks|ignorecase|autocrlf|eol"
    r"|precomposeunicode|sparsecheckout.*|quotepath|whitespace)|extensions\..*|index\.sparse"
    r"|user\.(name|email)|init\.defaultbranch|remote\..*\.promisor|submodule\..*\.active)$"
)


def with_checkout(command: Command, tree: GitCheckout) -> Command:
    """Return the command with the checkout in its policy, if it has one."""
    if (policy := command.policy) is None:
        return command
    assert policy.private
    policy = policy.allowing(write=[tree.root])
    if (link := tree.root / ".git").is_file():
        policy = policy.allowing(read=[link])
    directories = [tree.common_dir, tree.git_dir, *_of_submodules(tree)]
    for directory in dict.fromkeys(directories):
        policy = _with_git_directory(policy, tree, directory)
    assert policy.private
    settings = policy.private / "user.gitconfig"
    # Git LFS stores a copy of each file that git looks at, and the repository's store is read-only.
    own_store = ("lfs.storage", str(policy.home / "git-lfs"))
    settings.write_bytes(settings_file([*_harmless_settings(tree), own_store]))
    environment = {
        name: value for name, value in command.environment.items() if name != "GNUPGHOME"
    }
    environment |= {"GIT_CONFIG_GLOBAL": str(settings), "GIT_CONFIG_NOSYSTEM": "1"}
    environment |= {"GIT_OPTIONAL_LOCKS": "0"}
    return replace(command, environment=environment, policy=policy)


def for_hook(command: Command, hook: Path, message: Path) -> Command:
    """Return the command with what a commit-msg hook needs in its policy, if it has one."""
    if (policy := command.policy) is None:
        return command
    programs = Programs(untrusted=policy.write)
    programs.add_command([str(hook)])
    policy = policy.allowing(programs.read, [message.parent])
    return replace(command, policy=replace(policy, listed=(*policy.listed, *programs.listed)))


def _with_git_directory(policy: Policy, tree: GitCheckout, directory: Path) -> Policy:
    """Allow its parts one by one: a mask over a file is gone once git has replaced that file."""
    assert policy.private
    readable = [path for pattern in _TO_READ for path in directory.glob(pattern)]
    readable += _alternates(directory / "objects")
    stand_ins = dict(policy.stand_ins)
    for settings in filter(Path.is_file, (directory / "config", directory / "config.worktree")):
        if may_hold_secret(settings):
            stand_ins[settings] = copy = policy.private / f"{len(stand_ins)}.gitconfig"
            copy.write_bytes(settings_file(_harmless_settings(tree, f"--file={settings}")))
        else:
            readable.append(settings)
    return replace(policy.allowing(readable).hiding([directory]), stand_ins=stand_ins)


def _of_submodules(tree: GitCheckout) -> Iterator[Path]:
    """Yield the git directories of its submodules, which lie within its own."""
    for folder, folders, files in os.walk(tree.git_dir / "modules"):
        if "HEAD" in files and "objects" in folders:
            yield Path(folder)
            folders[:] = {"modules"} & set(folders)


def _alternates(objects: Path, depth: int = 5) -> Iterator[Path]:
    with suppress(OSError):
        for line in os.fsdecode((objects / "info/alternates").read_bytes()).splitlines():
            if line and not line.startswith("#") and depth:
                yield (other := objects / line)
                yield from _alternates(other, depth - 1)


def _harmless_settings(tree: GitCheckout, *source: str) -> Iterator[tuple[str, str]]:
    """Yield those of one source, or else those of the system and the user."""
    listing = ("config", *source, "--includes", "--show-scope", "-z", "--get-regexp", _HARMLESS)
    fields = iter((tree.ask(*listing) or "").split("\0"))
    for scope, row in zip(fields, fields, strict=False):
        if source or scope in ("system", "global"):
            name, has_value, value = row.partition("\n")
            yield name, value if has_value else "true"
