"""Make or clone a repository for a bus. A clone may take any time, as long as it moves."""

import re
from collections.abc import Callable
from pathlib import Path

from a2a_tui.errors import BusError, RemoteUnreachable
from a2a_tui.git.command import bus_environment, git_output, usual_timeout
from a2a_tui.git.transfer_faults import Traced, raise_if_passing
from a2a_tui.system.files import remove_tree
from a2a_tui.system.stalls import run_while_moving

Progress = Callable[[str], None]
"""Takes a line that replaces the last. It may hold the remote's words."""
_OWN_SETTINGS = {"core.autocrlf": "false", "core.splitIndex": "false"}
"""Written into the clone, so that the user's git there keeps files as we read them."""
_PROGRESS = re.compile(r"Cloning into |done\.$|(remote: )?(Total \d|[A-Z][a-z ]+: +\d+(%|,|$))")
_KEPT_BYTES = 2**16
_PAUSE_AFTER_429 = 60.0


def no_progress(_line: str) -> None:
    """Show nothing."""


def create(path: Path, branch: str) -> None:
    path.mkdir(parents=True, exist_ok=True)
    git_output(path, "init", "--quiet", f"--initial-branch={branch}")
    for name, value in _OWN_SETTINGS.items():
        git_output(path, "config", name, value)


def clone(url: str, path: Path, branch: str, progress: Progress) -> None:
    """Clone into an empty place and check nothing out. A failure leaves it empty."""
    arguments = (
        *("clone", "--progress", "--no-checkout", "--origin=origin", f"--branch={branch}"),
        *(f"--config={name}={value}" for name, value in _OWN_SETTINGS.items()),
        *("--no-recurse-submodules", "--", url, str(path)),
    )
    try:
        _run(Path.cwd(), arguments, progress)
    except (RemoteUnreachable, KeyboardInterrupt):
        remove_tree(path / ".git")  # Git does so itself, unless it had to be killed.
        raise


def write_files(root: Path, progress: Progress) -> None:
    """Check out a new clone. A filter such as Git LFS may go to the remote for that."""
    progress("Writing the files")
    _run(root, ("reset", "--hard"), progress)


def _run(directory: Path, arguments: tuple[str, ...], progress: Progress) -> None:
    said = bytearray()

    def take(chunk: bytes) -> None:
        said.extend(chunk)
        del said[:-_KEPT_BYTES]
        *whole, _unfinished = re.split(rb"[\r\n]+", said[-2000:])
        if whole:
            progress(whole[-1].decode(errors="replace"))

    patience = 4 * usual_timeout()
    try:
        status = run_while_moving(["git", *arguments], directory, bus_environment(), take, patience)
    except FileNotFoundError as error:
        raise BusError(f"cannot run git in {directory}: {error}") from None
    except TimeoutError:
        raise RemoteUnreachable(
            f"the clone was given up, as nothing came for {patience:g} s. Check your connection "
            "and try again. To wait longer, set A2A_TUI_GIT_TIMEOUT to a quarter of the seconds."
        ) from None
    if status:
        lines = said.decode(errors="replace").splitlines()
        causes = "\n".join(line for line in lines if not _PROGRESS.match(line.strip()))
        # There is no trace to read the headers from, as that would run into the progress.
        http = re.search(r"(?:returned error:|; HTTP) (\d\d\d)\b", causes)
        code = int(http[1]) if http else None
        failed = Traced(False, "", causes, code, _PAUSE_AFTER_429 if code == 429 else None)
        raise_if_passing(failed)
        raise BusError(f"git {arguments[0]} failed: {failed.words}")
