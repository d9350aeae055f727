"""Run the git executable, with the user's configuration and no way to prompt."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from a2a_tui.errors import BusError, InputError, RemoteUnreachable
from a2a_tui.lazy_dataclasses import dataclass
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
# libgit2 opens no other kind of repository, and Git 3 makes another by default.
_FORMATS = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
_OUR_SETTINGS = {
    # What git says is parsed, and shown as plain text.
    **{f"color.{part}": "false" for part in ("ui", "advice", "push", "remote", "transport")},
    "core.attributesFile": os.devnull,  # A file that a filter changed would pass for an edit.
    "core.fsmonitor": "",
    "core.preferSymlinkRefs": "false",
    "core.splitIndex": "false",  # libgit2 cannot read one.
    "fetch.prune": "false",
    "fetch.writeCommitGraph": "false",  # Two fetches at once would fight over its lock.
    "init.defaultSubmodulePathConfig": "false",  # An extension that libgit2 refuses.
    "maintenance.auto": "false",
    "submodule.recurse": "false",
}
"""These hold for each command of ours in a bus, whatever the user has set."""
SHA1_ADVICE = (
    "A bus needs a remote with SHA-1 objects. Choose SHA-1 when you create the repository at "
    "your host, or make one with: git init --bare --object-format=sha1 DIR"
)
_ADVICE = {
    "HOST IDENTIFICATION HAS CHANGED": (
        "The host's key is not the one you know. Ask its owner why before you accept the new one."
    ),
    "Host key verification failed": (
        "Run `git ls-remote URL` once in a terminal, and confirm the host's key there."
    ),
    r"Permission denied \(|Too many authentication failures": (
        "No password or passphrase can be asked for here. "
        "Load a key that the remote accepts with `ssh-add`, or name one in ~/.ssh/config."
    ),
    "could not read (Username|Password)|Authentication failed": (
        "No password can be asked for here. Set up a credential helper (`git help credentials`), "
        "then sign in once from a terminal with `git ls-remote URL` or `git push`."
    ),
    "certificate verif|SSL certificate": (
        "If you trust this server, name its certificate in git's setting http.sslCAInfo."
    ),
    "support this repository's hash algorithm|mismatched algorithms": SHA1_ADVICE,
    "fsck error in packed object": (
        "Your git setting transfer.fsckObjects or fetch.fsckObjects refuses an object on the bus. "
        "`git help config` says under fetch.fsck.skipList how to let it pass."
    ),
}
_REFRAIN = (
    "\nfatal: Could not read from remote repository."
    "\nPlease make sure you have the correct access rights\nand the repository exists."
)
"""Git adds these lines to any cause, and on a small screen they crowd out the remedy."""
OLDEST_GIT = "2.34"
"""The first that has `add --sparse` and checks SSH signatures. All else that we use is older."""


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


def as_variables(
    settings: Mapping[str, str], environment: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """Return the variables that give git these settings, after those that `environment` gives."""
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    found = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), start=first):
        found |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return found


def bus_environment(more: dict[str, str] | None = None) -> dict[str, str]:
    environment = git_environment() | _FORMATS | (more or {})
    return environment | as_variables(_OUR_SETTINGS, environment)


def run_git(
    directory: Path,
    *arguments: str,
    timeout: float | None = None,
    env: dict[str, str] | None = None,
    stdin: bytes = b"",
) -> Finished:
    environment = bus_environment(env)
    try:
        done = run_apart(["git", *arguments], directory, environment, stdin, timeout)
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


def with_advice(words: str) -> str:
    words = words.replace(_REFRAIN, "")
    advice = next((text for sign, text in _ADVICE.items() if re.search(sign, words)), None)
    return f"{words}\n{advice}" if advice else words


def git_version(directory: Path) -> str:
    return git_output(directory, "--version")


def is_new_enough(version: str, oldest: str = OLDEST_GIT) -> bool:
    return _numbers(version) >= _numbers(oldest)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]
