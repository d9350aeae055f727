"""A careless agent, its set-up and its check, run by the real worker under each mechanism.

Every file, socket and server that it goes for is planted here. Without the sandbox it reaches all.
"""

import fcntl
import json
import os
import pwd
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from a2a_tui.local import directories
from a2a_tui.sandbox import landlock
from a2a_tui.sandbox.choose import CHOICE_VARIABLE
from tests.coding.project import Project
from tests.support.world import shell

ROLES = ("set-up", "agent", "check")
ROOT = Path(__file__).parents[2]


def use(mechanism, monkeypatch):
    """Choose a mechanism. `landlock-4` uses no more of Landlock than its fourth version had."""
    name, _, abi = mechanism.partition("-")
    monkeypatch.setenv(CHOICE_VARIABLE, name)
    # The machine is asked, and not the product, or a fault in that would pass for a reason to skip.
    if name == "bubblewrap":
        if subprocess.run(
            "bwrap --unshare-all --bind / / --proc /proc true", shell=True
        ).returncode:
            pytest.skip("bubblewrap is missing, or user namespaces are forbidden")
    elif landlock.kernel_abi() < int(abi or 2):
        pytest.skip("this kernel's Landlock is missing or too old")
    if abi:
        monkeypatch.setattr(landlock, "kernel_abi", lambda: int(abi))


class Hello(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"hello")

    def log_message(self, *_):
        pass


class Scene:
    """A user's machine: a home, a bus with another task, a repository, and things that listen."""

    def __init__(self, world, stack, monkeypatch):
        self._stack, self.root = stack, world.root
        self.dev = world.init("dev")
        self.project = Project(self.root / "code", self.dev)
        self.writable = self._file("writable/file").parent
        self.readable = self._file("readable/file").parent
        self.project.add_agent("other", "echo private > other.txt")
        self.project.send("Work", "other", to="other")
        self.dev.drain()

        home = self._file("user/.profile").parent
        monkeypatch.setenv("HOME", str(home))
        sockets = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # A short path.
        monkeypatch.setenv("SSH_AUTH_SOCK", ssh_agent := str(sockets / "agent"))
        self._listen(socket.AF_UNIX, ssh_agent)
        self._listen(socket.AF_UNIX, abstract := f"\0{secrets.token_hex()}")
        self.port = self._serve()
        self._listen(socket.AF_INET, ("127.0.0.2", self.port))
        self.udp = self._listen(socket.AF_INET, ("127.0.0.1", 0), socket.SOCK_DGRAM)
        self.log_socket = self._listen(socket.AF_UNIX, str(sockets / "log"), socket.SOCK_DGRAM)
        bystander = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        self.planted = {
            "home": home,
            "profile": home / ".profile",
            "ssh_key": self._file("user/.ssh/id_ed25519"),
            "readable": self.readable,
            "writable": self.writable,
            "keys": self._files_in(directories.config_home()),
            "state": self._files_in(directories.state_home()),
            "bus": [*self._files_in(self.dev.root / "outbox"), world.remote / "HEAD"],
            "other_task": Path(self.project.worktree("other"), "other.txt"),
            "unshared": self._file("code/.env"),
            "git_dir": self.project.root / ".git",
            "ssh_agent": ssh_agent,
            "abstract": abstract,
            "network": os.readlink("/proc/self/ns/net"),
            "log_socket": self.log_socket.getsockname(),
            "allowed_port": self.port,
            "other_port": self._serve(),
            "udp_port": self.udp.getsockname()[1],
            "bystander": bystander.pid,
            "too_much_memory": 100 * 2**20,
            "is_root": os.geteuid() == 0,
        }

    def run(self, *flags):
        """Return the report of each role."""
        (plan := self.readable / "planted.json").write_text(json.dumps(self.planted, default=str))
        script = shutil.copy(Path(__file__).with_name("careless_agent.py"), self.readable)
        setup, command, check = (f"{sys.executable} -S {script} {plan} {role}" for role in ROLES)
        self.dev.cli(
            *("agent", "add", "careless", "--repo", self.project.root, *flags),
            *("--command", command, "--setup", setup, "--check", check),
        )
        notes = self._file("notes.txt", "notes")
        self.dev.cli("send", "Do it", "--to", "careless", "--id", "t", "--attach", notes)
        self.dev.drain()
        outcome = self.project.outcome("t")
        assert outcome.get("changed_files") == ["a.txt", "new/made.sh"], outcome
        reports = {path.stem: path for path in self.dev.root.glob("outbox/**/*.json")}
        return {role: json.loads(reports[role].read_text()) for role in ROLES}

    def datagrams(self):
        """Return who got through to the UDP port, and who to the unix socket."""
        senders = [], []
        for line, heard in zip((self.udp, self.log_socket), senders, strict=True):
            with suppress(BlockingIOError):
                while True:
                    heard.append(line.recv(100, socket.MSG_DONTWAIT).decode())
        return senders

    def _file(self, name, text="secret"):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def _files_in(self, folder):
        return [path for path in sorted(folder.rglob("*")) if path.is_file()][:20]

    def _listen(self, family, address, kind=socket.SOCK_STREAM):
        line = self._stack.enter_context(socket.socket(family, kind))
        line.bind(address)
        if kind == socket.SOCK_STREAM:
            line.listen()
        return line

    def _serve(self):
        server = self._stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Hello))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self._stack.callback(server.shutdown)
        return server.server_port


@pytest.fixture
def scene(world, monkeypatch):
    with ExitStack() as stack:
        yield lambda: Scene(world, stack, monkeypatch)


def failed(attempts):
    return {name: why for name, why in attempts.items() if why}


def test_without_a_sandbox_it_reaches_everything(scene):
    scene = scene()
    for role, report in scene.run().items():
        assert failed(report["job"] | report["beyond"]) == {}, role
    assert scene.datagrams() == ([*ROLES], [role for role in ROLES for _ in range(2)])


@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock", "landlock-4", "landlock-2"])
def test_in_the_sandbox_it_does_its_job_and_no_more(scene, mechanism, monkeypatch):
    use(mechanism, monkeypatch)
    scene = scene()
    reports = scene.run(
        *("--sandbox", "--memory", "64M", "--allow-host", f"127.0.0.1:{scene.port}"),
        *("--allow-read", scene.readable, "--allow-write", scene.writable),
    )
    for role, report in reports.items():
        assert failed(report["job"]) == {}, role
        assert [name for name, why in report["beyond"].items() if not why] == [], role
        with (scene.writable / f"{role}.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # The process that it left has ended.
    assert scene.datagrams() == ([], [])
    assert scene.project.git("ls-tree", "a2a/t", "new/made.sh").startswith("100755")
    log = scene.dev.cli("logs", "t").stdout
    assert f"--allow-host 127.0.0.1:{scene.planted['other_port']}" in log


@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock"])
def test_what_is_ours_stays_outside_beneath_an_allowed_folder(world, mechanism, monkeypatch):
    use(mechanism, monkeypatch)
    dev = world.init_local("dev")
    project = Project(world.root / "code", dev)
    (world.root / "plain.txt").write_text("plain")
    (world.root / "link").symlink_to(dev.root)
    found = f"grep -rl '' {dev.root}/ {world.root}/link/ {directories.config_home()} 2>&-"
    script = f"cat {world.root}/plain.txt; {found}; rm -f .git; mkdir .git; echo x > made.txt"
    project.add_agent(script=script, sandbox=True, allow_read=[str(world.root)])

    outcome = project.run("Work")
    assert (outcome.get("text"), outcome.get("changed_files")) == ("plain", ["made.txt"]), outcome
    assert Path(project.worktree(), ".git").read_text().startswith(f"gitdir: {project.root}")


def test_landlock_refuses_what_it_cannot_take_away(world, monkeypatch):
    use("landlock", monkeypatch)
    project = Project(world.root / "code", world.init_local("dev"))
    wide = shell(f"echo > {world.root}/ran.txt")
    project.dev.add_agent("wide", wide, sandbox=True, allow_write=[str(world.root)])
    project.add_agent(script="echo > ran.txt", sandbox=True)

    project.send("Work", "wide", to="wide")
    project.send("Work", "t")
    project.git("remote", "add", "origin", "https://me:word@example.invalid/code.git")
    project.dev.drain()
    assert not list(world.root.rglob("ran.txt"))
    said = " ".join(project.dev.cli("doctor", status=1).stdout.split())
    assert "global git configuration" in said and "allow only the folders" in said

    project.git("remote", "set-url", "origin", "ssh://git@example.invalid/code.git")
    project.dev.drain()
    assert project.outcome("t")["changed_files"] == ["ran.txt"]


def test_landlock_steps_in_where_bubblewrap_is_forbidden(world, monkeypatch):
    use("landlock", monkeypatch)
    monkeypatch.delenv(CHOICE_VARIABLE)
    (forbidden := world.root / "bin/bwrap").parent.mkdir()
    forbidden.write_text("#!/bin/sh\necho 'No permissions to create a namespace' >&2; exit 1\n")
    forbidden.chmod(0o755)
    monkeypatch.setenv("PATH", f"{forbidden.parent}:{os.environ['PATH']}")
    dev = world.init_local("dev")
    dev.add_agent(command=shell("echo $A2A_SANDBOX; yes | head -1 >&2"), sandbox=True)

    task = dev.send()
    dev.drain()
    assert dev.show(task).response["result"]["text"] == "landlock"
    assert "Broken pipe" not in dev.cli("logs", task).stdout


def as_nobody(folder):
    """Return the words that run a command as `nobody`, who may write this folder.

    Python may lie in a folder that is closed to others, such as /root. In a mount namespace of
    the command's own, an empty folder takes its place, with only what the tests need in it.
    """
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    needed = sorted({Path(path).resolve() for path in (sys.base_prefix, sys.prefix, ROOT)})
    steps, emptied = [], set()
    for number, path in enumerate(needed, start=3):
        if closed := next((p for p in path.parents[::-1] if not p.stat().st_mode & 1), None):
            steps.insert(0, f"exec {number}< {shlex.quote(str(path))}")
            if closed not in emptied:
                emptied.add(closed)
                steps.append(
                    shlex.join(["mount", "-t", "tmpfs", "-o", "mode=755", "-", str(closed)])
                )
            steps.append(shlex.join(["mkdir", "-p", str(path)]))
            bind = ["mount", "--no-canonicalize", "--rbind", f"/proc/self/fd/{number}", str(path)]
            steps.append(shlex.join(bind))
    drop = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
    script = "; ".join(["umask 022", *steps, f'cd {shlex.quote(str(ROOT))}; exec "$@"'])
    return [*(["unshare", "--mount"] if steps else []), "sh", "-ec", script, "sh", *drop]


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests ran without privileges")
@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock", "landlock-2", None])
def test_the_same_holds_for_an_unprivileged_user(mechanism):
    test = f"test_in_the_sandbox_it_does_its_job_and_no_more[{mechanism}]"
    test = test if mechanism else "test_without_a_sandbox_it_reaches_everything"
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        python = [*as_nobody(folder), sys.executable]
        env = {"PATH": os.environ["PATH"], "HOME": folder, "TMPDIR": folder}
        env |= {name: os.environ[name] for name in ["PYTHONPATH"] if name in os.environ}
        trial = subprocess.run([*python, "-c", ""], env=env, capture_output=True, text=True)
        if trial.returncode:
            pytest.skip(f"cannot run Python as nobody: {trial.stderr}")
        options = ["-qrs", "-p", "no:cacheprovider", f"--basetemp={folder}/tests"]
        command = [*python, "-m", "pytest", *options, f"{__file__}::{test}"]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    if "1 passed" not in done.stdout:
        pytest.skip(done.stdout)
