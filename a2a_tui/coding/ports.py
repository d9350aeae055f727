"""Give each worktree a free TCP port, so that the servers of tasks side by side do not collide."""

import errno
import socket
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from a2a_tui.coding.git_checkout import linked_directory

_PORTS = range(20000, 25000)
"""Below those that the system hands to outgoing connections."""
_NOTE = "a2a-port"


@contextmanager
def worktree_port(root: Path, *, may_be_in_use: bool = False) -> Iterator[dict[str, str]]:
    """Yield `A2A_PORT` for a worktree, and keep other tasks on this machine off that port.

    A worktree keeps its port while that is free. With `may_be_in_use` it does so in any case,
    as a person's shell must reach the server that the task runs.
    """
    note = (linked_directory(root) or root / ".git") / _NOTE
    own = _noted(note)
    with ExitStack() as stack:
        for port in _candidates(note, own):
            is_reserved = _reserve(port, stack)
            if (may_be_in_use and port == own) or (is_reserved and _is_free(port)):
                with suppress(OSError):
                    if port != own:
                        note.write_text(str(port))
                yield {"A2A_PORT": str(port)}
                return
            stack.close()
    yield {}


def _candidates(note: Path, own: int | None) -> Iterator[int]:
    """Yield its own port, then those of no other worktree of the repository, then the rest."""
    if own:
        yield own
    is_linked = note.parent.parent.name == "worktrees"
    taken = set(map(_noted, note.parent.parent.glob(f"*/{_NOTE}"))) if is_linked else set()
    start = zlib.crc32(bytes(note)) % len(_PORTS)
    yield from sorted([*_PORTS[start:], *_PORTS[:start]], key=taken.__contains__)


def _noted(note: Path) -> int | None:
    with suppress(OSError, ValueError):
        return port if (port := int(note.read_bytes())) in _PORTS else None
    return None


def _reserve(port: int, stack: ExitStack) -> bool:
    """Bind the UDP port that stands for this one, until the stack closes.

    Unlike a lock file, it binds the workers of every user and home. A kill frees it.
    """
    try:
        token = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        token.bind(("127.0.0.1", port + len(_PORTS)))
    except OSError:
        return False
    return True


def _is_free(port: int) -> bool:
    for family in (socket.AF_INET, socket.AF_INET6):
        try:
            with socket.socket(family) as probe:
                probe.bind(("", port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:  # Any other means that there is no IPv6 here.
                return False
    return True
