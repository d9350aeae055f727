"""A real sshd on loopback with throw-away keys, which lets in the user who runs the tests."""

import os
import pwd
import shlex
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.world import eventually

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def make_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class Sshd:
    """Use it in a `with`. The host's name is an alias that only `client_config` knows."""

    HOST = "bus-host"

    def __init__(self, directory):
        if not (SSHD and shutil.which("ssh")):
            pytest.skip("OpenSSH is not installed")
        directory.mkdir()
        self.directory = directory
        self.client_config = directory / "ssh_config"
        self.known_hosts = directory / "known_hosts"
        self.authorized_keys = directory / "authorized_keys"
        self.key = directory / "user_key"
        self.log = directory / "log"
        self.known_hosts.write_text(f"{self.HOST} {make_key(directory / 'host_key')}")
        self.authorized_keys.write_text(make_key(self.key))
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # For privilege separation.

    def __enter__(self):
        for _ in range(5):  # Another test may take the port first.
            self.port = free_port()
            if self.start():
                self.configure_client()
                return self
        raise AssertionError(self.log.read_text())

    def __exit__(self, *_):
        self.stop()

    def start(self):
        config = self.directory / "sshd_config"
        config.write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {self.directory}/host_key
            AuthorizedKeysFile {self.authorized_keys}
            PidFile none
            StrictModes no
            UsePAM no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            PermitUserRC no
            DisableForwarding yes
            MaxStartups 100
            SetEnv HOME={self.directory}
        """)
        self.log.write_text("")
        self._process = subprocess.Popen([SSHD, "-D", "-f", config, "-E", self.log])
        eventually(lambda: "listening" in self.log.read_text() or self._process.poll() is not None)
        return self._process.poll() is None

    def stop(self):
        """Its sessions end too, or a shared connection would outlive the server."""
        with suppress(psutil.NoSuchProcess):
            for session in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    session.kill()
        self._process.terminate()
        self._process.wait()

    def configure_client(self, *settings):
        usual = f"""
            HostName 127.0.0.1
            Port {self.port}
            User {pwd.getpwuid(os.geteuid()).pw_name}
            HostKeyAlias {self.HOST}
            IdentityFile {self.key}
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile {self.known_hosts}
            GlobalKnownHostsFile /dev/null
            KexAlgorithms curve25519-sha256
        """
        self.client_config.write_text("\n".join([f"Host {self.HOST}", *settings, usual]))

    @property
    def ssh(self):
        """ssh finds ~/.ssh by the password file and not by HOME, so the file must be named."""
        return ["ssh", "-F", str(self.client_config)]

    def url(self, repository):
        return f"{self.HOST}:{repository}"

    def command(self, *words, pty=False, env=None):
        """The command line that runs `words` on the far side, for subprocess, pexpect or tmux."""
        far = ["env", *(f"{name}={value}" for name, value in (env or {}).items()), *map(str, words)]
        return [*self.ssh, "-tt" if pty else "-T", self.HOST, shlex.join(far)]

    def require_pty(self):
        """An ordinary user's sshd cannot hand a pty to the group tty, if the system has not."""
        done = self.run("test", "-t", "0", pty=True)
        if done.returncode and "chown(" in self.log.read_text():
            pytest.skip("only root's sshd can open a pty on this system")
        assert done.returncode == 0, done.stderr

    def run(self, *words, **options):
        command = self.command(*words, **options)
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
