"""Confine a process with bubblewrap: its own files, processes and network, in namespaces."""

import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from a2a_tui.sandbox.mechanism import Access, Launch, Mechanism, Unenforceable, access_to, rules_of
from a2a_tui.sandbox.policy import Policy
from a2a_tui.sandbox.programs import links_on_the_way, system_paths
from a2a_tui.system.processes import oldest_child, run_apart
from a2a_tui.text import one_line

# No --die-with-parent: it would turn the TERM of a cancel into a KILL, and the keeper ends all
# that is left. No --new-session: the process has a session of its own, with no terminal.
_APART = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL")
_TMP = Path("/tmp")
_NOBODY = "65534"
_RETRY_SECONDS = 30


class Bubblewrap(Mechanism):
    name = "bubblewrap"

    def __init__(self) -> None:
        self._trials: dict[str, tuple[float, str | None]] = {}

    def why_not(self, policy: Policy) -> str | None:
        if (program := shutil.which("bwrap")) is None:
            return "bubblewrap is not installed; install it, as with `apt install bubblewrap`"
        at, problem = self._trials.get(program, (None, None))
        if at is None or (problem and time.monotonic() > at + _RETRY_SECONDS):
            self._trials[program] = time.monotonic(), (problem := _trial(program))
        return problem

    @contextmanager
    def confine(self, launch: Launch, policy: Policy, temporary: Path) -> Iterator[Launch]:
        from a2a_tui.sandbox.network import in_own_namespace  # It loads asyncio.

        if (program := shutil.which("bwrap")) is None:
            raise Unenforceable("bubblewrap is no longer installed")
        with in_own_namespace(policy.hosts, launch.log, temporary) as network:
            mounts = _mounts(policy.allowing(network.read), temporary)
            options = [*_APART, *mounts, "--chdir", str(launch.directory)]
            if policy.nests and os.getuid() == 0:  # Only with a capability can root be mapped anew.
                options += ["--uid", _NOBODY, "--gid", _NOBODY]
            yield replace(
                launch,
                arguments=[program, *options, "--", *network.launcher, *launch.arguments],
                environment={**launch.environment, **network.variables, "TMPDIR": str(_TMP)},
            )

    def main_process(self, pid: int) -> int | None:
        init = oldest_child(pid)
        return init and oldest_child(init)


def _trial(program: str) -> str | None:
    """Start an empty sandbox, and return what is wrong if that fails."""
    options = [*_APART, *_mounts(Policy(read=system_paths()), None)]
    try:
        done = run_apart([program, *options, "/bin/sh", "-c", ":"], Path("/"), {}, b"", 20)
    except OSError as error:
        return f"bubblewrap does not start ({error}); install it again"
    if done.returncode == 0:
        return None
    said = one_line(done.stderr.decode(errors="replace"), 200)
    mend = "allow user namespaces, in the container's settings or with sysctl"
    with suppress(OSError):
        if Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").read_text()[:1] == "1":
            mend = f"give {program} an AppArmor profile that allows `userns`"
    return f"bubblewrap cannot make a sandbox here ({said}); {mend}"


def _mounts(policy: Policy, temporary: Path | None) -> Iterator[str]:
    """Yield the options that build the file system, from an empty root."""
    rules = rules_of(policy)
    rules |= dict.fromkeys(_sockets_in_readable_folders(policy, rules), Access.HIDDEN)
    own = ["--proc", "/proc", "--dev", "/dev"]
    if temporary and access_to(_TMP, rules) is not Access.WRITE:
        own += [] if _TMP in rules else ["--bind", str(temporary), str(_TMP)]
    read_only = [] if (root := Path("/")) in rules else [root]
    if root not in rules:
        yield from own
    for path, access in _with_folders_on_the_way(rules).items():
        if access is not Access.HIDDEN:
            yield from ("--bind" if access is Access.WRITE else "--ro-bind", str(path), str(path))
        elif path.is_dir():
            yield from ("--tmpfs", str(path))
            read_only.append(path)
        else:
            yield from ("--ro-bind", os.devnull, str(path))
        if path == root:
            yield from own
    for link, target in _links((*policy.read, *policy.write, *policy.listed), rules).items():
        yield from ("--symlink", target, str(link))
    for path, stand_in in policy.stand_ins.items():
        yield from ("--ro-bind", str(stand_in), os.path.realpath(path))
    for path in read_only:
        yield from ("--remount-ro", str(path))


def _sockets_in_readable_folders(policy: Policy, rules: Mapping[Path, Access]) -> Iterator[Path]:
    """Yield those that are served now. A read-only mount does not stop a connection."""
    with suppress(OSError):
        table = os.fsdecode(Path("/proc/net/unix").read_bytes())
        for bound in set(re.findall(r"(?m)^[^/@\n]* (/.*)", table)):
            real = Path(os.path.realpath(bound))
            is_inside = access_to(real, rules) is Access.READ and not real.is_relative_to("/dev")
            is_named = real in rules or real in policy.read
            if is_inside and not is_named and os.path.exists(real):
                yield real


def _with_folders_on_the_way(rules: Mapping[Path, Access]) -> dict[Path, Access]:
    """Add the mounts that keep the way to each rule's path from being changed."""
    folders, added = set[str](), dict[Path, Access]()
    for folder in map(str, rules):
        while (folder := os.path.dirname(folder)) not in folders:
            folders.add(folder)
            if (access := access_to(folder, rules)) is Access.WRITE:
                added[Path(folder)] = access  # A mount point cannot be renamed, and then replaced.
            elif access is Access.HIDDEN and os.path.dirname(folder) == str(_TMP):
                added[Path(folder)] = access  # Or it would be writable, in the private /tmp.
    return dict(sorted({**added, **rules}.items(), key=lambda rule: str(rule[0])))


def _links(paths: Iterable[Path], rules: Mapping[Path, Access]) -> dict[Path, str]:
    """Return the links that lead to these paths, and that no mount brings along."""
    paths = set(paths)
    # What lies in one folder shares the way there, so that is followed only once.
    ways = {path.parent for path in paths} | set(filter(os.path.islink, paths))
    return {
        link: os.readlink(link)
        for path in sorted(ways)
        for link in links_on_the_way(path)
        if access_to(link, rules) is Access.HIDDEN and not link.is_relative_to("/proc")
    }
