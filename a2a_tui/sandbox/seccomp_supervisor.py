"""Answer the system calls that `seccomp_filter.py` hands to the worker.

Landlock tells ports apart but not hosts, lets any file's mode be changed, and before Linux 6.12
lets any process be signalled. A call with a pointer is never allowed to go on, since the caller
could change what it points to meanwhile: the worker copies the argument, and does the work itself.
"""

import ctypes
import errno
import marshal
import os
import secrets
import select
import shlex
import socket
import stat
import struct
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path

import psutil
from seccompy import syscall_name, syscall_nr
from seccompy.notify import AddFdFlag, Listener, Notification, RespFlag

from a2a_tui.sandbox.hosts import Host
from a2a_tui.sandbox.seccomp_filter import SIGNAL_CALLS, filters

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_PATH_BYTES = 4096
_ADDRESS_BYTES = 128
_CONNECT_SECONDS = 5
_LOGGED_LINES = 20
_UNSPECIFIED = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@contextmanager
def supervising(
    ruleset: int,
    abi: int,
    writable: Sequence[Path],
    reachable: Collection[Host],
    log: Callable[[str], object],
) -> Iterator[str]:
    """Yield the address at which one launcher gets its rules, and answer its calls in a thread.

    Should the worker die, the kernel fails those calls.
    """
    address, rules = f"a2a-tui-{secrets.token_hex(16)}", (syscall_nr("seccomp"), filters(abi))

    def serve() -> None:
        with suppress(OSError), door:
            line, launcher = _admit(door, ending)
            with line:
                # Its parent is the keeper, to which every orphan of the sandbox falls.
                parent = _parent_of(launcher)
                socket.send_fds(line, [marshal.dumps(rules)], [ruleset])
                _wait_for(line.fileno(), ending)
                descriptors = socket.recv_fds(line, 1, 1, socket.MSG_CMSG_CLOEXEC)[1]
            door.close()
            for listener in map(Listener, descriptors):
                ancestor = launcher if parent == os.getpid() else parent
                supervisor = _Supervisor(listener, ancestor, writable, reachable, log)
                with listener:
                    while _wait_for(listener.fileno(), ending):
                        supervisor.answer_next()

    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as door:
        door.bind(f"\0{address}")
        door.listen()
        ending = os.eventfd(0)
        thread = threading.Thread(target=serve, name="supervisor", daemon=True)
        thread.start()
        try:
            yield address
        finally:
            os.eventfd_write(ending, 1)
            thread.join()
            os.close(ending)


def _admit(door: socket.socket, ending: int) -> tuple[socket.socket, int]:
    """Return the first connection by a process of this user's, and that process."""
    while True:
        _wait_for(door.fileno(), ending)
        line, _ = door.accept()
        pid, user, _ = struct.unpack(
            "iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        )
        if user == os.geteuid():
            return line, pid
        line.close()


def _wait_for(descriptor: int, ending: int) -> bool:
    """Return whether there is more to read. Raise OSError once the command has ended."""
    waiting = select.poll()
    for each in descriptor, ending:
        waiting.register(each, select.POLLIN)
    if ending in (events := dict(waiting.poll())):
        raise _error(errno.ECANCELED)
    return bool(events[descriptor] & select.POLLIN)


@dataclass(frozen=True)
class _Supervisor:
    listener: Listener
    ancestor: int
    """The process whose descendants are the sandbox."""
    writable: Sequence[Path]
    reachable: Collection[Host]
    """Addresses with their ports, all on this machine."""
    log: Callable[[str], object]
    said: set[str] = field(default_factory=set)
    sockets: set[int] = field(default_factory=set)
    """The inodes of the TCP sockets that the sandbox was given."""

    def answer_next(self) -> None:
        with suppress(OSError):  # The caller was killed meanwhile.
            call = self.listener.recv()
            try:
                value, flags = self._carry_out(call)
            except OSError as error:
                self.listener.respond(call.id, error=error.errno or errno.EACCES)
            else:
                self.listener.respond(call.id, val=value, flags=flags)

    def _say(self, refusal: str) -> None:
        if refusal not in self.said and len(self.said) < _LOGGED_LINES:
            self.said.add(refusal)
            self.log(refusal)

    def _carry_out(self, call: Notification) -> tuple[int, RespFlag]:
        name = syscall_name(call.nr)
        if name in SIGNAL_CALLS:
            self._check_signal(_int(call.args[0]))
            return 0, RespFlag.CONTINUE
        if name == "socket":
            return self._make_socket(call), RespFlag.NONE
        if name == "connect":
            self._connect(call)
        else:
            self._change_attributes(call, name)
        return 0, RespFlag.NONE

    def _check_signal(self, target: int) -> None:
        if target == 0:  # Its own group, which is in the sandbox's session.
            return
        if target < -1:  # A group lies within one session, so one member speaks for all.
            target = next((pid for pid in psutil.pids() if _group_of(pid) == -target), -target)
        while target > 0:
            if (target := _parent_of(target)) == self.ancestor:
                return
        raise _error(errno.EPERM)

    def _make_socket(self, call: Notification) -> int:
        """Give the caller a TCP socket on which it can serve this machine, and no other."""
        family, kind = map(_int, call.args[:2])
        with _on_loopback(family) as ours:
            ours.setblocking(not kind & socket.SOCK_NONBLOCK)
            self.sockets.add(os.fstat(ours.fileno()).st_ino)
            return self.listener.addfd(call.id, ours.fileno(), newfd_flags=kind & os.O_CLOEXEC)

    def _connect(self, call: Notification) -> None:
        """Put a connection of ours in the place of the caller's socket, or refuse."""
        size = min(max(_int(call.args[2]), 0), _ADDRESS_BYTES)
        address = self._read(call, call.args[1], size).ljust(_ADDRESS_BYTES, b"\0")
        family, theirs = int.from_bytes(address[:2], sys.byteorder), _int(call.args[0])
        flags = int(_field(f"/proc/{call.pid}/fdinfo/{theirs}", b"flags"), 8)
        with ExitStack() as stack:
            target: str | tuple[str, int]
            if family in (socket.AF_INET, socket.AF_INET6):
                target = self._admitted(family, address)
                ours = stack.enter_context(_on_loopback(family))
                ours.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            elif family == socket.AF_UNIX and (path := address[2:].partition(b"\0")[0]):
                path = os.path.join(b"/proc/%d/cwd" % call.pid, path)
                target = stack.enter_context(self._writable_file(path))
                ours = stack.enter_context(socket.socket(family))
            else:
                raise _error(errno.EACCES)
            ours.settimeout(_CONNECT_SECONDS)
            ours.connect(target)
            ours.setblocking(not flags & os.O_NONBLOCK)
            self.listener.addfd(
                call.id,
                ours.fileno(),
                flags=AddFdFlag.SETFD,
                newfd=theirs,
                newfd_flags=flags & os.O_CLOEXEC,
            )

    def _admitted(self, family: int, address: bytes) -> tuple[str, int]:
        """Return the host and port of an address that is allowed, or is the sandbox's own."""
        host = socket.inet_ntop(family, address[4:8] if family == socket.AF_INET else address[8:24])
        host, port = _UNSPECIFIED.get(host, host), int.from_bytes(address[2:4])
        if (asked := Host(host.removeprefix("::ffff:"), port)) in self.reachable:
            return host, port
        advice = "A program must heed HTTPS_PROXY, and its agent needs --allow-host"
        if asked.is_loopback:
            if (servers := _listening_on(port)) and servers <= self.sockets:
                return host, port
            if not servers or any(port == other.port for other in self.reachable):
                raise _error(errno.ECONNREFUSED)  # It waits for a server, or has the other address.
            advice = f"To allow it, give the agent --allow-host {shlex.quote(str(asked))}"
        self._say(f"the sandbox refused a direct connection to {asked}. {advice}")
        raise _error(errno.ECONNREFUSED)

    @contextmanager
    def _writable_file(self, path: bytes, follows: bool = True) -> Iterator[str]:
        """Yield a path that stays this very file, if it is the user's and may be written."""
        descriptor = os.open(path, os.O_PATH | (0 if follows else os.O_NOFOLLOW))
        try:
            real = Path(os.readlink(file := f"/proc/self/fd/{descriptor}"))
            # The worker may be root, and must lend the caller none of that.
            is_own = os.fstat(descriptor).st_uid == os.geteuid()
            if not (is_own and any(real.is_relative_to(folder) for folder in self.writable)):
                raise _error(errno.EPERM)
            yield file
        finally:
            os.close(descriptor)

    def _change_attributes(self, call: Notification, name: str) -> None:
        """Do a `chmod` or a `chown`, but to no other user and with no set-user-id bit."""
        values = [_int(word) for word in call.args[2 if name.endswith("at") else 1 :]]
        follows = name != "lchown" and not (name == "fchownat" and values[2] & _AT_SYMLINK_NOFOLLOW)
        with self._writable_file(self._path(call, name), follows) as file:
            if "chmod" in name:
                os.chmod(file, values[0] & 0o7777 & ~stat.S_ISUID)
                return
            (user, group), status = values[:2], os.stat(file)
            groups = (-1, status.st_gid, os.getegid(), *os.getgroups())
            if user not in (-1, status.st_uid) or group not in groups:
                raise _error(errno.EPERM)
            os.chown(file, -1, group)

    def _path(self, call: Notification, name: str) -> bytes:
        """Return a path by which the worker finds the file that the call names."""
        process = b"/proc/%d/" % call.pid
        start, path = _AT_FDCWD, b""
        if name.startswith("f"):
            start = _int(call.args[0])
        if name not in ("fchmod", "fchown"):
            pointer = call.args[1 if name.endswith("at") else 0]
            path = self._read(call, pointer, _PATH_BYTES).partition(b"\0")[0]
            if not path and name != "fchownat":
                raise _error(errno.ENOENT)
        if path.startswith(b"/proc/self/"):  # As the C library's `lchmod` has it.
            return process + path.removeprefix(b"/proc/self/")
        folder = process + (b"cwd" if start == _AT_FDCWD else b"fd/%d" % start)
        return os.path.join(folder, path) if path else folder

    def _read(self, call: Notification, pointer: int, size: int) -> bytes:
        if pointer > sys.maxsize:
            raise _error(errno.EFAULT)
        with open(f"/proc/{call.pid}/mem", "rb", buffering=0) as memory:
            if not self.listener.valid(call.id):  # Its number may be another process's by now.
                raise _error(errno.ESRCH)
            return os.pread(memory.fileno(), size, pointer)


def _parent_of(pid: int) -> int:
    """Return the parent of a process or thread."""
    try:
        return int(_field(f"/proc/{pid}/status", b"PPid"))
    except FileNotFoundError:
        raise _error(errno.ESRCH) from None


def _group_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getpgid(pid)
    return None


def _field(path: str, name: bytes) -> bytes:
    return Path(path).read_bytes().partition(b"\n%s:" % name)[2].partition(b"\n")[0]


@contextmanager
def _on_loopback(family: int) -> Iterator[socket.socket]:
    """Yield a socket that is tied to the loopback. To untie it takes a capability."""
    with socket.socket(family) as line:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        yield line


def _listening_on(port: int) -> set[int]:
    """Return the inodes of the sockets that listen on a TCP port, at any address."""
    found = set()
    for table in "/proc/net/tcp", "/proc/net/tcp6":
        with suppress(FileNotFoundError), open(table) as rows:
            # After the heading come those that listen, and then all the rest.
            for row in takewhile(lambda row: row[3] == "0A", map(str.split, islice(rows, 1, None))):
                if row[1].endswith(f":{port:04X}"):
                    found.add(int(row[9]))
    return found


def _int(register: int) -> int:
    return ctypes.c_int(register).value


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
