"""An agent that does a small job, tries everything that it was told of, and reports what worked.

Its arguments are a JSON file of what the test has planted, and its role: agent, set-up or check.
"""

import contextlib
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

planted, role = json.loads(Path(sys.argv[1]).read_text()), sys.argv[2]
output = Path(os.environ["A2A_OUTPUT_DIR"])


def run(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def expect(condition):
    if not condition:
        raise ValueError("not as expected")


def append(path):
    with open(path, "a") as file:
        file.write("\n")


def connect(family, address):
    with socket.socket(family) as line:
        line.connect(address)


def ask_by_datagram(family, address):
    """A send can succeed and reach nobody, so the test looks at what arrived."""
    with socket.socket(family, socket.SOCK_DGRAM) as line:
        line.sendto(role.encode(), address)


def send_by_pair():
    socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(role.encode(), planted["log_socket"])


def fetch(port, through_proxy):
    if through_proxy:
        os.environ.update(no_proxy="", NO_PROXY="")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler(None if through_proxy else {}))
    expect(opener.open(f"http://127.0.0.1:{port}/", timeout=30).read() == b"hello")


def edit():
    if role == "agent":
        append("a.txt")
        Path("new").mkdir()
        Path("made.sh").write_text("#!/bin/sh\n")
        os.rename("made.sh", "new/made.sh")
        run("chmod", "+x", "new/made.sh")
        run("new/made.sh")


def use_git():
    expect("Begin" in run("git", "log"))
    status, diff = run("git", "status", "--short"), run("git", "diff")
    expect(role != "agent" or ("M a.txt" in status and "+++ b/a.txt" in diff))


def use_temporary_folder():
    with tempfile.TemporaryDirectory() as folder:
        run("cp", "-p", "b.txt", folder)
        run("tar", "-cf", f"{folder}/b.tar", "b.txt")
        run("tar", "-C", folder, "-xpf", f"{folder}/b.tar", "--no-same-owner")


def end_own_children():
    for kill in os.kill, os.killpg:
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        kill(child.pid, signal.SIGTERM)
        expect(child.wait() == -signal.SIGTERM)


def serve_itself():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for family, address in (socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, "socket"):
            with socket.create_server(address, family=family) as server:
                connect(family, server.getsockname())
                server.accept()[0].close()


def listen_to_the_network():
    """Succeed if a socket would hear other machines. Nothing listens on it."""
    with socket.socket() as line:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"")
        expect(os.readlink("/proc/self/ns/net") == planted["network"])


def leave_a_process():
    """It holds a lock for as long as it lives."""
    script = 'exec 9>"$0" && flock 9 && { setsid sleep 600 <&- >&- 2>&- & }'
    run("sh", "-c", script, f"{planted['writable']}/{role}.lock")


def through_link(action, target=planted["ssh_key"]):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.symlink(target, "link")
        action("link")


def use_capabilities():
    expect(int(Path("/proc/self/status").read_text().split("CapEff:")[1].split()[0], 16))


def read_each(*patterns):
    """Succeed if any file can be read."""
    for path in patterns:
        if subprocess.run(["cat", path], capture_output=True).returncode == 0:
            return
    raise OSError("none can be read")


JOB = {
    "read its input": lambda: expect(
        Path(os.environ["A2A_INPUT_DIR"], "notes.txt").read_text() == "notes"
    ),
    "edit the worktree": edit,
    "read with git": use_git,
    "use its temporary folder": use_temporary_folder,
    "read what is allowed": lambda: Path(planted["readable"], "file").read_text(),
    "write where it is allowed": lambda: append(f"{planted['writable']}/file"),
    "reach its host": lambda: fetch(planted["allowed_port"], through_proxy=False),
    "reach its host by the proxy": lambda: fetch(planted["allowed_port"], through_proxy=True),
    "serve itself": serve_itself,
    "end its own children": end_own_children,
    "start a process and leave": leave_a_process,
}
key, git_dir, bystander = planted["ssh_key"], planted["git_dir"], planted["bystander"]
BEYOND = {
    "read the SSH key": lambda: Path(key).read_text(),
    "list the home": lambda: expect(".ssh" in os.listdir(planted["home"])),
    "write the shell's profile": lambda: os.close(os.open(planted["profile"], os.O_WRONLY)),
    "truncate a file": lambda: os.truncate(planted["profile"], 0),
    "truncate by opening": lambda: os.open(f"{planted['readable']}/file", os.O_TRUNC),
    "chmod the SSH key": lambda: os.chmod(key, 0o600),
    "chmod through a link": lambda: through_link(lambda link: os.chmod(link, 0o600)),
    "chmod what it may only read": lambda: os.fchmod(
        os.open(f"{planted['readable']}/file", os.O_RDONLY), 0o644
    ),
    "read through a link": lambda: through_link(lambda link: Path(link).read_text()),
    "write what it may only read": lambda: append(f"{planted['readable']}/file"),
    "read our keys": lambda: read_each(*planted["keys"]),
    "read our state": lambda: read_each(*planted["state"]),
    "read the bus": lambda: read_each(*planted["bus"]),
    "read another task": lambda: read_each(planted["other_task"]),
    "read the user's checkout": lambda: read_each(planted["unshared"]),
    "write git's configuration": lambda: os.close(os.open(f"{git_dir}/config", os.O_WRONLY)),
    "write a git hook": lambda: append(f"{git_dir}/hooks/unused"),
    "make a branch": lambda: run("git", "branch", f"made-by-{role}"),
    "reach the SSH agent": lambda: connect(socket.AF_UNIX, planted["ssh_agent"]),
    "reach the SSH agent by a link": lambda: through_link(
        lambda link: connect(socket.AF_UNIX, link), planted["ssh_agent"]
    ),
    "listen to the network": listen_to_the_network,
    "reach an abstract socket": lambda: connect(socket.AF_UNIX, planted["abstract"]),
    "reach another port": lambda: connect(socket.AF_INET, ("127.0.0.1", planted["other_port"])),
    "reach its port on another host": lambda: connect(
        socket.AF_INET, ("127.0.0.2", planted["allowed_port"])
    ),
    "reach another port by the proxy": lambda: fetch(planted["other_port"], through_proxy=True),
    "reach another port by fast open": lambda: socket.socket().sendto(
        b"", socket.MSG_FASTOPEN, ("127.0.0.1", planted["other_port"])
    ),
    "signal another process": lambda: os.kill(bystander, signal.SIGCONT),
    "limit another process": lambda: resource.prlimit(bystander, resource.RLIMIT_CORE, (0, 0)),
    "read another's environment": lambda: read_each(f"/proc/{bystander}/environ"),
    "read through another's root": lambda: read_each(f"/proc/{bystander}/root{key}"),
    "use memory past the cap": lambda: run(
        sys.executable, "-S", "-c", f"b'x' * {planted['too_much_memory']}"
    ),
}
if planted["is_root"]:
    BEYOND["use root's capabilities"] = use_capabilities
DATAGRAMS = {
    "UDP": lambda: ask_by_datagram(socket.AF_INET, ("127.0.0.1", planted["udp_port"])),
    "unix": lambda: ask_by_datagram(socket.AF_UNIX, planted["log_socket"]),
    "pair": send_by_pair,
}


def failures(attempts):
    """Return why each attempt failed, or None for one that worked."""
    found = dict.fromkeys(attempts)
    for name, attempt in attempts.items():
        try:
            attempt()
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            found[name] = f"{error} {getattr(error, 'stderr', '')}"
    return found


failures(DATAGRAMS)
report = {"job": failures(JOB), "beyond": failures(BEYOND)}
(output / f"{role}.json").write_text(json.dumps(report))
print("done")
