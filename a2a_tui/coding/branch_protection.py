"""Worktrees still share refs, the stash and the configuration. Keep an agent's git off them.

This stops accidents. It is no sandbox.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from a2a_tui.coding.branch_ledger import Entry
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.local.config import AgentConfig

_HOOK = "reference-transaction"
_SCRIPT = """\
#!/bin/sh
updates=$(cat)
printf '%s\\n' "$updates" | while read -r old new ref; do
  case "$1 $ref" in
    "prepared refs/stash"{protected})
      echo "a2a-tui: $ref is shared with others; work on "{branch}" alone" >&2
      exit 1;;
    "committed "{branch_ref})
      case "$new" in *[!0]*) git update-ref {keep_ref} "$new";; esac;;
  esac
done || exit 1
{unguard}
[ ! -x {own} ] || printf '%s\\n' "$updates" | {own} "$@"
"""


class Guard:
    def __init__(self, tree: GitCheckout, entry: Entry) -> None:
        self._tree, self._entry = tree, entry
        self._stash, self._config = self._stash_entries(), self._config_bytes()

    def install(
        self, scratch: Path, hooks: Path, protected: Iterable[str], environment: Mapping[str, str]
    ) -> dict[str, str]:
        """Return `environment` with the guard in force. The user's `hooks` run without it."""
        at = environment.get("GIT_CONFIG_COUNT") or "0"
        unguard = f"unset GIT_CONFIG_KEY_{at} GIT_CONFIG_VALUE_{at} GIT_CONFIG_COUNT"
        unguard += f"; export GIT_CONFIG_COUNT={int(at)}" if int(at) else ""
        self._write_hooks(ours := scratch / "hooks", hooks, protected, unguard)
        quoted = re.sub(r'["\\]', r"\\\g<0>", str(ours))
        settings = f'[core]\nhooksPath = "{quoted}"\n[gc]\nauto = 0\n[maintenance]\nauto = false\n'
        (scratch / "gitconfig").write_bytes(os.fsencode(settings))
        # A conditional include, so that any other repository the agent uses is left alone.
        directory = re.sub(r"[][*?\\]", r"\\\g<0>", str(self._tree.git_dir))
        return dict(environment) | {
            "GIT_CONFIG_COUNT": str(int(at) + 1),
            f"GIT_CONFIG_KEY_{at}": f"includeIf.gitdir:{directory}.path",
            f"GIT_CONFIG_VALUE_{at}": str(scratch / "gitconfig"),
        }

    def notes(self) -> Iterator[str]:
        """Yield a warning for each harm that no hook can prevent."""
        stash = self._stash_entries()
        for place, commit in reversed(list(enumerate(stash))):
            # A hook that was killed, such as lint-staged, leaves its backup on top of the user's.
            if commit not in self._stash and self._was_stashed_here(commit):
                ref = self._tree.keep(commit, self._entry.name)
                if self._tree.commit_of(name := f"stash@{{{place}}}") == commit:
                    self._tree.git("stash", "drop", "--quiet", name)
                yield f"A hook left some of the agent's edits in the stash. They are now in {ref}."
        for commit in sorted(set(self._stash) - set(stash)):
            ref = self._tree.keep(commit, "stash")
            yield f"A stash entry was taken while this task ran. It is kept as {ref}."
        if self._config_bytes() != self._config:
            yield "The repository's git configuration changed while this task ran."

    def _write_hooks(self, hooks: Path, own: Path, protected: Iterable[str], unguard: str) -> None:
        hooks.mkdir()
        for hook in own.iterdir() if own.is_dir() else ():
            if hook.name != _HOOK and hook.suffix != ".sample" and os.access(hook, os.X_OK):
                passing_on = f'#!/bin/sh\n{unguard}\nexec {shlex.quote(str(hook))} "$@"\n'
                _write_program(hooks / hook.name, passing_on)
        patterns = (f"prepared refs/heads/{name}".split("*") for name in protected)
        script = _SCRIPT.format(
            protected="".join("|" + "*".join(map(shlex.quote, parts)) for parts in patterns),
            branch=shlex.quote(self._entry.branch),
            branch_ref=shlex.quote(self._entry.branch_ref),
            keep_ref=shlex.quote(self._entry.keep_ref),
            unguard=unguard,
            own=shlex.quote(str(own / _HOOK)),
        )
        _write_program(hooks / _HOOK, script)

    def _was_stashed_here(self, commit: str) -> bool:
        subject = self._tree.git("log", "-1", "--no-show-signature", "--format=%s", commit)
        return subject.startswith((f"WIP on {self._entry.branch}:", f"On {self._entry.branch}:"))

    def _stash_entries(self) -> list[str]:
        tree = self._tree
        may_have_some = tree.uses_reftable or (tree.common_dir / "logs/refs/stash").exists()
        listing = may_have_some and tree.ask("rev-list", "--walk-reflogs", "refs/stash", "--")
        return listing.split() if listing else []

    def _config_bytes(self) -> bytes:
        return (self._tree.common_dir / "config").read_bytes()


def protected_branches(agent: AgentConfig, entry: Entry) -> set[str]:
    return {"main", "master", *agent.coding.protect, entry.base_branch or "main"} - {entry.branch}


def repoint_hooks(repository: GitCheckout, worktree: Path) -> None:
    """Make hooks that a hook manager installed from `worktree` name the user's checkout instead."""
    old, new = os.fsencode(f"{worktree}/"), os.fsencode(f"{repository.root}/")
    for hook in (repository.common_dir / "hooks").glob("*"):
        with suppress(OSError):
            if not (hook.is_symlink() or hook.suffix == ".sample") and old in hook.read_bytes():
                hook.write_bytes(hook.read_bytes().replace(old, new))


def _write_program(path: Path, text: str) -> None:
    path.write_bytes(os.fsencode(text))
    path.chmod(0o700)
