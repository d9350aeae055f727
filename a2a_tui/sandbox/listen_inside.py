"""The first program in a sandbox that has a network of its own: it opens the ways out.

    python -I -S listen_inside.py FOLDER ADDRESS:PORT,... COMMAND...

It listens at each address, hands those sockets to the proxy through FOLDER/proxy, and becomes
the command. The proxy accepts on them from outside, so nothing stays behind to copy bytes.
It imports only built-in modules, since every task waits for it.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys


def _hand_over(folder: str, places: list[str]) -> None:
    line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    held = posix.open(folder, posix.O_PATH)
    line.connect(f"/proc/self/fd/{held}/proxy")
    posix.unlink("proxy", dir_fd=held)
    for place in places:
        address, _, port = place.rpartition(":")
        try:
            listener = _socket.socket(_socket.AF_INET6 if ":" in address else _socket.AF_INET)
            listener.bind((address.encode(), int(port)))
        except OSError:
            if ":" in address:  # This machine has no IPv6.
                continue
            raise
        listener.listen(1024)
        descriptor = listener.fileno().to_bytes(4, sys.byteorder)
        line.sendmsg([place.encode()], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor)])
        listener.close()
    line.close()


def _become(command: list[str]) -> None:
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores them, which is inherited.
        _signal.signal(number, _signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as given:  # Python has added LC_CTYPE to its own.
        environment = dict(entry.split(b"=", 1) for entry in given.read().split(b"\0") if entry)
    folders = (
        [b"."] if "/" in command[0] else environment.get(b"PATH", b"/usr/bin:/bin").split(b":")
    )
    problem = "No such file or directory"
    for folder in folders:
        name = command[0].encode(errors="surrogateescape")
        try:
            posix.execve(name if b"/" in name else b"%s/%s" % (folder, name), command, environment)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            problem = str(error.strerror)
    print(f"a2a-tui: cannot start {command[0]} in the sandbox: {problem}", file=sys.stderr)
    sys.exit(127)


if __name__ == "__main__":
    _hand_over(sys.argv[1], sys.argv[2].split(","))
    _become(sys.argv[3:])
