"""The interface of a way to confine a process, and the rules of a policy as each applies them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import Enum
from functools import cache
from pathlib import Path
from typing import ClassVar

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.sandbox.policy import Policy


class Unenforceable(Exception):
    """The policy cannot be enforced on this machine. The message says how to mend that."""


@dataclass(frozen=True)
class Launch:
    """How to start a process."""

    arguments: Sequence[str]
    environment: Mapping[str, str]
    directory: Path
    log: Callable[[str], object] = lambda line: None
    """Takes a line about what was refused, from any thread."""


class Mechanism(ABC):
    name: ClassVar[str]

    @abstractmethod
    def why_not(self, policy: Policy) -> str | None:
        """Return why it cannot enforce the policy here, and how to mend that. None if it can.

        This is asked often, so what is slow to find out must be remembered.
        """

    @abstractmethod
    def confine(
        self, launch: Launch, policy: Policy, temporary: Path
    ) -> AbstractContextManager[Launch]:
        """Yield the confined launch. The context lasts until all its processes have ended.

        `temporary` is new and empty. It and the home are in `policy.write` and the environment.
        """

    def main_process(self, pid: int) -> int | None:
        """Return the process that runs the command itself, given the one that was started."""
        return pid


class Access(Enum):
    READ = "read"
    WRITE = "write"
    HIDDEN = "hidden"


def rules_of(policy: Policy) -> dict[Path, Access]:
    """Return the rules that change something, by real path, each folder before what it holds."""
    real_folder = cache(os.path.realpath)  # Most paths share their folder with others.

    def real(path: str) -> str:
        folder, name = os.path.split(path)
        if name in ("", "..") or os.path.islink(path):
            return os.path.realpath(path)
        return os.path.join(real_folder(folder), name)

    given = {
        real(path): access
        for access, paths in zip(Access, (policy.read, policy.write, policy.hidden), strict=True)
        for path in dict.fromkeys(map(str, paths))
        if os.path.exists(path)
    }
    rules: dict[Path, Access] = {}
    for path in sorted(given):
        if given[path] is not access_to(path, rules):
            rules[Path(path)] = given[path]
    return rules


def access_to(real_path: Path | str, rules: Mapping[Path, Access]) -> Access:
    # By text, since every task waits for this, and pathlib takes ten times as long.
    inside, longest, found = f"{real_path}/", -1, Access.HIDDEN
    for path, access in rules.items():
        if inside.startswith(text := str(path)) and len(text) > longest:
            is_whole_name = text == "/" or inside[len(text)] == "/"
            longest, found = (len(text), access) if is_whole_name else (longest, found)
    return found
