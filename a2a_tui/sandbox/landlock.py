"""Confine a process with Landlock and seccomp, which need no user namespace.

The worker builds the rules and sends them to `landlock_launcher.py`. Landlock only ever adds
rights to a folder and all beneath it, so a policy that takes some away is rewritten or refused.

It was tried on one recent x86-64 kernel, which was also held to Landlock's versions 2 (Debian 12)
and 4 (Ubuntu 24.04).
"""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from a2a_tui.sandbox.hosts import Host
from a2a_tui.sandbox.mechanism import Access, Launch, Mechanism, Unenforceable, access_to, rules_of
from a2a_tui.sandbox.policy import Policy
from a2a_tui.sandbox.programs import system_paths
from a2a_tui.system.files import remove_tree
from a2a_tui.system.processes import run_apart
from a2a_tui.text import one_line

_LAUNCHER = Path(__file__).with_name("landlock_launcher.py")
_OLDEST_ABI = 2
"""Under the first, no file can be moved to another folder."""
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


class Landlock(Mechanism):
    name = "landlock"

    def why_not(self, policy: Policy) -> str | None:
        return _trial() or _why_not_expressible(policy)

    @contextmanager
    def confine(self, launch: Launch, policy: Policy, temporary: Path) -> Iterator[Launch]:
        from a2a_tui.sandbox.network import on_shared_loopback

        if problem := _why_not_expressible(policy):
            raise Unenforceable(problem)
        with on_shared_loopback(policy.hosts, launch.log) as network:
            launch = replace(launch, environment={**launch.environment, **network.variables})
            with _confined(launch, policy, network.reachable) as inside:
                yield inside


@cache
def kernel_abi() -> int:
    """Return the kernel's version of Landlock, or 0 if it has none."""
    from py_landlock import LandlockError, get_abi_version

    try:
        return get_abi_version()
    except (LandlockError, OSError):
        return 0


@cache
def _trial() -> str | None:
    """Run a command that needs the worker's help, and return what is wrong if that fails."""
    if kernel_abi() < _OLDEST_ABI:
        return (
            "Landlock is missing or too old; it needs Linux 5.19 or later on x86-64 or ARM64, "
            "`landlock` in the kernel's `lsm=` list, and a container that allows its calls"
        )
    with TemporaryDirectory() as folder:
        launch = Launch(["chmod", "700", "."], {"PATH": os.environ.get("PATH", "")}, Path(folder))
        try:
            with _confined(launch, Policy(system_paths(), (Path(folder),)), []) as inside:
                done = run_apart(inside.arguments, inside.directory, inside.environment, b"", 60)
        except (OSError, Unenforceable) as error:
            said = str(error)
        else:
            if done.returncode == 0:
                return None
            said = done.stderr.decode(errors="replace")
    return (
        f"Landlock cannot make a sandbox here ({one_line(said, 200)}); it needs seccomp "
        "notifications that no container is using, and kernel.yama.ptrace_scope at 0 or 1"
    )


def _why_not_expressible(policy: Policy) -> str | None:
    for path in policy.stand_ins:
        return (
            f"Landlock cannot hide a part of {path}, which has an [include] or may hold a secret: "
            "a name or token in a remote's URL, or a credential, header or token setting. Take "
            "it out of the URL, and move such settings to your global git configuration; "
            "or use bubblewrap, which can hide them"
        )
    rules = rules_of(policy)
    for path in rules:
        if access_to(path.parent, rules) is Access.WRITE and not _is_git_link(path, rules):
            folder = next(each for each in path.parents if each in rules)
            return (
                f"Landlock cannot protect {path} while {folder} is writable; "
                "allow only the folders in it that the agent must write"
            )
    return None


def _is_git_link(path: Path, rules: Mapping[Path, Access]) -> bool:
    """Return whether it is a writable worktree's `.git`, which is put back and not protected."""
    is_within = (rules.get(path.parent), rules[path]) == (Access.WRITE, Access.READ)
    return is_within and path.name == ".git" and path.is_file()


@contextmanager
def _confined(launch: Launch, policy: Policy, reachable: Sequence[Host]) -> Iterator[Launch]:
    from a2a_tui.sandbox.seccomp_supervisor import supervising

    rules = rules_of(policy)
    writable = [path for path, access in rules.items() if access is Access.WRITE]
    with ExitStack() as stack:
        for path in rules:
            if _is_git_link(path, rules):
                stack.callback(_put_back, path, path.read_bytes())
        ruleset = stack.enter_context(_ruleset(policy, rules))
        address = stack.enter_context(
            supervising(ruleset, kernel_abi(), writable, reachable, launch.log)
        )
        launcher = [sys.executable, "-I", "-S", str(_LAUNCHER), address]
        yield replace(launch, arguments=[*launcher, *launch.arguments])


def _put_back(link: Path, content: bytes) -> None:
    """Undo a change to a worktree's `.git`, which could lead git to settings of the agent's."""
    with suppress(OSError):
        is_plain = link.is_file() and not link.is_symlink()
        if is_plain and link.stat().st_size == len(content) and link.read_bytes() == content:
            return
    try:
        link.parent.chmod(link.parent.stat().st_mode | 0o700)
        if link.is_dir() and not link.is_symlink():
            remove_tree(link)
        link.unlink(missing_ok=True)
        link.write_bytes(content)
    except OSError as error:
        raise Unenforceable(f"{link} was changed, and cannot be put back: {error}") from None


@contextmanager
def _ruleset(policy: Policy, rules: Mapping[Path, Access]) -> Iterator[int]:
    """Yield the descriptor of a ruleset that refuses all that the policy does not allow."""
    import py_landlock as library
    from py_landlock import AccessFs as Fs
    from py_landlock.abi import get_supported_fs, get_supported_net, get_supported_scope

    abi = library.ABIVersion(kernel_abi())
    handled = get_supported_fs(abi)
    to_read = Fs.READ_FILE | Fs.READ_DIR | Fs.EXECUTE
    to_write = handled & ~(Fs.MAKE_CHAR | Fs.MAKE_BLOCK | Fs.IOCTL_DEV)
    of_a_file = Fs.READ_FILE | Fs.EXECUTE | Fs.WRITE_FILE | Fs.TRUNCATE | Fs.IOCTL_DEV

    # Landlock itself keeps the environment, memory and files of other processes out of /proc.
    grants = [(Path("/proc"), to_read), *((Path(name), of_a_file) for name in _DEVICES)]
    # DuckDB sizes itself by these limits, and stops if it can see them but not read them.
    grants.append((Path("/sys/fs/cgroup"), to_read))
    grants += [(Path(os.path.realpath(folder)), Fs.READ_DIR) for folder in policy.listed]
    for path, access in rules.items():
        if access is Access.WRITE:
            grants.append((path, to_write))
        elif access is Access.READ:
            hidden = [p for p in rules if rules[p] is Access.HIDDEN and p.is_relative_to(path)]
            grants += [(path, Fs.READ_DIR), *((part, to_read) for part in _around(path, hidden))]

    # No port is allowed: the worker makes each connection, once it has seen the address.
    network = get_supported_net(abi) & library.AccessNet.CONNECT_TCP
    ruleset = library.create_ruleset(
        library.RulesetAttr(handled, network, get_supported_scope(abi))
    )
    try:
        for path, rights in grants:
            try:
                descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            except OSError:  # It is gone, or the user cannot reach it either.
                continue
            try:
                if (
                    rights := rights
                    & handled
                    & (handled if os.path.isdir(descriptor) else of_a_file)
                ):
                    library.add_rule(ruleset, library.PathBeneathAttr(rights, descriptor))
            except library.LandlockError as error:
                raise Unenforceable(f"Landlock takes no rule for {path}: {error}") from None
            finally:
                os.close(descriptor)
        yield ruleset
    finally:
        os.close(ruleset)


def _around(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """Yield the fewest paths that hold all of `path` but what is hidden."""
    if not (within := [each for each in hidden if each.is_relative_to(path)]):
        yield path
    elif path not in within:
        with suppress(OSError):
            for child in path.iterdir():
                yield from _around(child, within)
