"""Worktrees still share refs, the stash and the configuration. Keep an agent's git off them.

This stops accidents. It is no sandbox.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from a2a_tui.coding.ledger import Entry
from a2a_tui.coding.tree import Tree

_HOOK = "reference-transaction"
_SCRIPT = """\
#!/bin/sh
while read -r old new ref; do
  case "$1 $ref" in
    "prepared refs/stash"{protected})
      echo "a2a-tui: $ref is shared with others; work on "{branch}" alone" >&2
      exit 1;;
    "committed "{branch_ref})
      case "$new" in *[!0]*) git update-ref {keep_ref} "$new";; esac;;
  esac
done
"""


class Guard:
    def __init__(self, tree: Tree, entry: Entry, protected: Iterable[str], scratch: Path) -> None:
        self._tree, self._entry = tree, entry
        self._stash, self._config = self._stash_entries(), self._config_bytes()
        self._settings = scratch / "gitconfig"
        self._write_hooks(scratch / "hooks", protected)

    def environment(self) -> dict[str, str]:
        """A conditional include, so that any other repository the agent uses is left alone."""
        directory = re.sub(r"[][*?\\]", r"\\\g<0>", str(self._tree.git_dir))
        return {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"includeIf.gitdir:{directory}.path",
            "GIT_CONFIG_VALUE_0": str(self._settings),
        }

    def notes(self) -> Iterator[str]:
        """What no hook can prevent."""
        for commit in sorted(self._stash - self._stash_entries()):
            ref = self._tree.keep(commit, "stash")
            yield f"A stash entry was taken while this task ran. It is kept as {ref}."
        if self._config_bytes() != self._config:
            yield "The repository's git configuration changed while this task ran."

    def _write_hooks(self, hooks: Path, protected: Iterable[str]) -> None:
        hooks.mkdir()
        own = self._tree.root / self._tree.git("rev-parse", "--git-path", "hooks")
        for hook in own.iterdir() if own.is_dir() else ():
            if hook.name != _HOOK and hook.suffix != ".sample" and os.access(hook, os.X_OK):
                _write_program(
                    hooks / hook.name, f'#!/bin/sh\nexec {shlex.quote(str(hook))} "$@"\n'
                )
        patterns = (f"prepared refs/heads/{name}".split("*") for name in protected)
        script = _SCRIPT.format(
            protected="".join("|" + "*".join(map(shlex.quote, parts)) for parts in patterns),
            branch=shlex.quote(self._entry.branch),
            branch_ref=shlex.quote(self._entry.branch_ref),
            keep_ref=shlex.quote(self._entry.keep_ref),
        )
        _write_program(hooks / _HOOK, script)
        quoted = re.sub(r'["\\]', r"\\\g<0>", str(hooks))
        settings = f'[core]\nhooksPath = "{quoted}"\n[gc]\nauto = 0\n[maintenance]\nauto = false\n'
        self._settings.write_bytes(os.fsencode(settings))

    def _stash_entries(self) -> set[str]:
        with suppress(FileNotFoundError):
            log = (self._tree.common_dir / "logs/refs/stash").read_bytes()
            return {line.split()[1].decode() for line in log.splitlines() if line}
        return set()

    def _config_bytes(self) -> bytes:
        return (self._tree.common_dir / "config").read_bytes()


def _write_program(path: Path, text: str) -> None:
    path.write_bytes(os.fsencode(text))
    path.chmod(0o700)
