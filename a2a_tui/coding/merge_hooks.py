"""What a merge of a sandboxed agent's work would set running in the user's checkout."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.untrusted_checkout import settings_of
from a2a_tui.errors import StateChanged
from a2a_tui.text import listed

_NAMES_A_PROGRAM = re.compile(
    r"(filter|diff|merge|gpg|hook|credential|include|includeif)\..+"
    r"|core\.(fsmonitor|hookspath|sshcommand|askpass)|lfs\.(extension|customtransfer)\..+"
)
_ALWAYS_OBEYED = (".lfsconfig", ".gitmodules", ".worktreeinclude")
_OF_HOOK_MANAGERS = re.compile(
    r"\.pre-commit-config\.ya?ml|prek\.toml|(\.config/)?\.?lefthook[./-].*|\.overcommit\.yml"
    r"|\.git-hooks/.*|\.huskyrc.*|\.?lint-?staged.*|\.?commitlint.*"
)
_AFTER_THE_FILES = ("pre-merge-commit", "prepare-commit-msg", "post-merge")


def files_that_git_obeys(repository: GitCheckout, changed: Sequence[str]) -> list[str]:
    """Return those of the files that the user's git runs, or takes settings or addresses from."""
    root, hooks = repository.root.resolve(), repository.hooks_dir
    folder = hooks.parent if hooks.name == "_" else hooks  # Husky's own scripts call the user's.
    scripts = [*_scripts(hooks), *(_scripts(folder) if folder != hooks else ())]
    values = [value for key, value in settings_of(repository) if _NAMES_A_PROGRAM.fullmatch(key)]
    modules = set(re.findall(r"-m\s+(\w+)", " ".join(values)))  # Python looks here first.
    for script in scripts:
        with suppress(OSError):
            values += [str(script.resolve()), script.read_text(errors="replace")]
    text = "\n".join(values).casefold()

    def is_obeyed(path: str) -> bool:
        return bool(
            path in _ALWAYS_OBEYED
            or f"{root}/{path}/".casefold().startswith(f"{folder}/".casefold())
            or (scripts and _OF_HOOK_MANAGERS.fullmatch(path))
            or path.partition("/")[0].removesuffix(".py") in modules
            or (path in text and re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w.-])", text))
        )

    return [path for path in changed if is_obeyed(path.casefold())]


def obeyed_changes(repository: GitCheckout, entry: Entry) -> list[str]:
    """Return the files that git obeys, of those that a sandboxed agent's branch would bring."""
    tip = entry.sandboxed and (repository.commit_of(entry.branch_ref) or entry.commit)
    if not (tip and (fork := repository.ask("merge-base", "HEAD", tip))):
        return []
    return files_that_git_obeys(repository, repository.changed(fork, tip))


def refuse_untold(repository: GitCheckout, entry: Entry, tree: str, told: Collection[str]) -> None:
    """Raise if the merged `tree` changes a file that git obeys, and the person was not told."""
    changed = repository.changed(repository.git("rev-parse", "HEAD"), tree)
    if files := [path for path in files_that_git_obeys(repository, changed) if path not in told]:
        raise StateChanged(
            f"{entry.branch} is not merged: it {_changes(files)}. Read that change, and then "
            f"merge it in the console or with `git merge {entry.branch}`"
        )


def hook_cautions(repository: GitCheckout, entry: Entry, obeyed: Sequence[str]) -> Iterator[str]:
    if obeyed:
        yield f"It {_changes(obeyed)}. Read that change before you merge."
    if entry.sandboxed and (skipped := _hooks_after_the_files(repository)):
        yield (
            f"This merge does not run your {listed(skipped)} hook, which could run the "
            "sandboxed agent's code as you."
        )


def _changes(files: Sequence[str]) -> str:
    return f"changes {listed(files)}, which your git would then run or obey outside the sandbox"


def _hooks_after_the_files(repository: GitCheckout) -> list[str]:
    hooks = repository.hooks_dir
    found = filter(repository.has_hook, _AFTER_THE_FILES)
    return [name for name in found if hooks.name == "_" or not _is_only_for_lfs(hooks / name)]


def _is_only_for_lfs(hook: Path) -> bool:
    lines = hook.read_bytes().splitlines()[1:]
    return bool(lines) and all(re.match(rb"git lfs |command -v git-lfs ", line) for line in lines)


def _scripts(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if path.is_file() and path.suffix != ".sample"]
