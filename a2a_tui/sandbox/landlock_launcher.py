"""A program that confines itself with the rules that the worker sends, and becomes the command.

`landlock.py` starts it, with the name of a socket and then the command as arguments. Importing the
libraries that build the rules takes longer than all the rest, so it imports next to nothing.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import ctypes
import marshal
import os
import sys
import warnings  # noqa: F401 - `execvpe` imports it, when Python's files may be out of reach.

_RESTRICT_SELF = 446
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION = 0x20080522
_SET_MODE_FILTER = 1
_INSTRUCTION_BYTES = 8
_MESSAGE_BYTES = 1 << 16

_libc = ctypes.CDLL(None, use_errno=True)


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def _call(step: str, function: str, *arguments: object) -> int:
    words = (ctypes.c_long(word) if isinstance(word, int) else word for word in arguments)
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        raise OSError(f"{step}: {os.strerror(ctypes.get_errno())}")
    return result


def _confine(address: str) -> None:
    line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    line.connect(f"\0{address}")
    peer = memoryview(line.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)).cast("I")
    if peer[1] != os.geteuid():
        raise OSError("another user answered in the worker's place")
    message, rights, _, _ = line.recvmsg(_MESSAGE_BYTES, _socket.CMSG_LEN(4))
    if not rights:
        raise OSError("the worker sent no rules")
    ruleset = int.from_bytes(rights[0][2], sys.byteorder)
    seccomp, filters = marshal.loads(message)

    # With no new privileges, even root does not get its capabilities back at the next exec.
    _call("no_new_privs", "prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION), (ctypes.c_uint32 * 6)()
    _call("capabilities", "capset", header, none)
    _call("Landlock", "syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    for code, flags in filters:  # The last one returns its listener.
        program = ctypes.byref(_Program(len(code) // _INSTRUCTION_BYTES, code))
        listener = _call("seccomp", "syscall", seccomp, _SET_MODE_FILTER, flags, program)
    sent = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder))
    line.sendmsg([b"."], [sent])
    os.close(listener)
    line.close()


def _given_environment() -> dict[bytes, bytes]:
    """Return the variables as they were before Python added a locale of its own."""
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    return {name: value for name, _, value in entries if name}


def _main(address: str, *command: str) -> None:
    try:
        environment = _given_environment()
        _confine(address)
    except OSError as error:
        sys.exit(f"a2a-tui: the sandbox cannot be set up: {error}")
    for ignored_by_python in _signal.SIGPIPE, _signal.SIGXFSZ:
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        print(f"cannot start {command[0]} in the sandbox: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    _main(*sys.argv[1:])
