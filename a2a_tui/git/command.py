"""Run the git executable, with the user's configuration and no way to prompt."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.errors import BusError, InputError, RemoteUnreachable
from a2a_tui.git.advice import with_advice
from a2a_tui.system.processes import run_apart
from a2a_tui.text import inert

# Set when we are started from a git hook; they would point git at another repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
)
# With no terminal, git and ssh would open a password dialog instead, at every poll.
NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


def usual_timeout() -> float:
    given = os.environ.get("A2A_TUI_GIT_TIMEOUT") or "30"
    with suppress(ValueError):
        if 0 < float(given) <= 86400:
            return float(given)
    raise InputError(f"A2A_TUI_GIT_TIMEOUT must be seconds, above 0 and up to 86400, not '{given}'")


def without_credentials(text: str) -> str:
    return re.sub(r"(https?://)[^/\s]*@", r"\1", text)


@dataclass(frozen=True)
class Finished:
    ok: bool
    out: str
    err: str

    @property
    def words(self) -> str:
        """What git and the remote said, with our advice in place of git's."""
        lines = (line.strip() for line in self.err.splitlines())
        said = "\n".join(line for line in lines if line and not line.startswith("hint:"))
        return with_advice(inert(without_credentials(said))[-2000:])


def user_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}


def git_environment() -> dict[str, str]:
    return user_environment() | NO_PROMPTS | {"LANGUAGE": "C"}


def run_git(
    directory: Path,
    *arguments: str,
    timeout: float | None = None,
    env: dict[str, str] | None = None,
) -> Finished:
    environment = git_environment() | (env or {})
    try:
        done = run_apart(["git", *arguments], directory, environment, b"", timeout)
    except FileNotFoundError as error:
        raise BusError(f"cannot run git in {directory}: {error}") from None
    except TimeoutError:
        raise TimedOut(f"the remote gave no answer within {timeout:g} s") from None
    out, err = (said.decode(errors="replace") for said in (done.stdout, done.stderr))
    return Finished(done.returncode == 0, out, err)


def git_output(directory: Path, *arguments: str) -> str:
    finished = run_git(directory, *arguments)
    if not finished.ok:
        raise BusError(f"git {arguments[0]} failed: {finished.words}")
    return finished.out.strip()


class TimedOut(RemoteUnreachable):
    """The transfer may only have been slow, so the next one is given longer."""
