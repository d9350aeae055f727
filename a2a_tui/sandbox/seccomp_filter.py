"""The system calls that Landlock does not govern: which are refused, and which the worker judges.

`seccomp_supervisor.py` does the judging.
"""

import errno
import os
import socket
import struct
from collections.abc import Iterator
from functools import cache

from seccompy import ArgCmp, CmpOp, Filter, FilterFlag, syscall_nr

SIGNAL_CALLS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
_ATTRIBUTE_CALLS = ("chmod", "fchmod", "fchmodat", "chown", "lchown", "fchown", "fchownat")

_REFUSED = {
    # The user's keyrings, and the memory and queues of the user's other processes.
    errno.EACCES: "keyctl add_key request_key shmget shmat shmctl msgget msgsnd msgrcv"
    " msgctl semget semop semtimedop semctl mq_open mq_unlink",
    # Extended attributes hold access lists. Programs take this for a file system without them.
    errno.EOPNOTSUPP: "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr",
    # Other ways to what is judged here. Programs take this for an older kernel.
    errno.ENOSYS: "io_uring_setup fchmodat2 setxattrat removexattrat file_setattr",
}
_TRUNCATE_ABI = 3
_SIGNAL_ABI = 6
_LAST_KNOWN_CALL = 471
_SOCKET_TYPE = 0xF
_PR_SET_DUMPABLE = 4
_SET_OWNER = {"fcntl": (8, 15), "ioctl": (0x8901, 0x8902)}
"""F_SETOWN, F_SETOWN_EX, FIOSETOWN and SIOCSPGRP, which have the kernel signal a process."""


@cache
def filters(abi: int) -> list[tuple[bytes, int]]:
    """Return each program and its flags, for a kernel with this version of Landlock.

    There are several, since a program can jump only 255 instructions. The last has the listener,
    and gets only the calls that no other refuses.
    """
    judged = Filter()
    for name in _known("connect", *_ATTRIBUTE_CALLS, *(SIGNAL_CALLS if abi < _SIGNAL_ABI else ())):
        judged.notify(name)
    for family in socket.AF_INET, socket.AF_INET6:
        judged.notify("socket", args=[_is(0, family)])
    listening = FilterFlag.NEW_LISTENER | FilterFlag.WAIT_KILLABLE_RECV
    return [
        (_unknown_calls() + _refusals().program, 0),
        (_for_old_kernel(abi).program, 0),
        (judged.program, int(listening)),
    ]


def _refusals() -> Filter:
    rules = Filter()
    for error, names in _REFUSED.items():
        for name in _known(*names.split()):
            rules.errno(name, error)
    # A stream reaches nobody until it connects. A datagram can be sent anywhere.
    stream = _is(1, socket.SOCK_STREAM, _SOCKET_TYPE)
    rules.allow("socket", args=[_is(0, socket.AF_UNIX), stream])
    for family in socket.AF_INET, socket.AF_INET6:
        for protocol in 0, socket.IPPROTO_TCP:
            rules.allow("socket", args=[_is(0, family), stream, _is(2, protocol)])
    rules.errno("socket", errno.EACCES)
    for kind in socket.SOCK_STREAM, socket.SOCK_SEQPACKET:
        rules.allow("socketpair", args=[_is(0, socket.AF_UNIX), _is(1, kind, _SOCKET_TYPE)])
    rules.errno("socketpair", errno.EACCES)
    for name, flags in ("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3):  # These would connect.
        rules.errno(name, errno.EOPNOTSUPP, args=[_has(flags, socket.MSG_FASTOPEN)])
    sharing = [_is(1, socket.SOL_SOCKET), _is(2, socket.SO_REUSEPORT)]  # Another server's port.
    rules.errno("setsockopt", errno.ENOPROTOOPT, args=sharing)
    # Only its own limits may be set, since a low one ends a process.
    rules.allow("prlimit64", args=[_is(0, 0)])
    rules.allow("prlimit64", args={2: 0})
    rules.errno("prlimit64", errno.EPERM)
    # Skipped, or the worker could no longer read the arguments of that process's calls.
    rules.errno("prctl", 0, args=[_is(0, _PR_SET_DUMPABLE)])
    return rules


def _for_old_kernel(abi: int) -> Filter:
    rules = Filter()
    if abi < _TRUNCATE_ABI:  # Only what is open for writing may be cut short.
        rules.errno("truncate", errno.EACCES)
        rules.errno("openat2", errno.ENOSYS)
        for name in _known("open", "openat"):
            for mode in os.O_RDONLY, os.O_ACCMODE:
                cuts = _is(1 if name == "open" else 2, mode | os.O_TRUNC, os.O_ACCMODE | os.O_TRUNC)
                rules.errno(name, errno.EACCES, args=[cuts])
    if abi < _SIGNAL_ABI:
        rules.errno("pidfd_send_signal", errno.ENOSYS)
        for name, requests in _SET_OWNER.items():
            for request in requests:
                rules.errno(name, errno.EPERM, args=[_is(1, request)])
    return rules


def _unknown_calls() -> bytes:
    """Return a preamble that refuses calls newer than these rules, and their x32 twins."""
    load_number, jump_if_greater, answer, fail_with = 0x20, 0x25, 0x06, 0x50000
    instructions = [
        (load_number, 0, 0, 0),
        (jump_if_greater, 0, 1, _LAST_KNOWN_CALL),
        (answer, 0, 0, fail_with | errno.ENOSYS),
    ]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in instructions)


def _is(argument: int, value: int, mask: int = 0xFFFFFFFF) -> ArgCmp:
    """Compare an `int` argument. The kernel ignores its upper half, so the filter must too."""
    return ArgCmp(argument, CmpOp.MASKED_EQ, value, mask)


def _has(argument: int, flag: int) -> ArgCmp:
    return _is(argument, flag, flag)


def _known(*names: str) -> Iterator[str]:
    """Leave out the old calls that ARM never had."""
    for name in names:
        try:
            syscall_nr(name)
        except ValueError:
            if name not in ("open", "chmod", "chown", "lchown"):
                raise
        else:
            yield name
