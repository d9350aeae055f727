"""Bring a stored release back to life: a remote, Ann's clone and home, and a code repository."""

import hashlib
import json
import shutil
from datetime import date
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.world import Plain, git, run_program

STORED = Path(__file__).with_name("stored")
RELEASES = sorted(path for path in STORED.glob("*") if path.is_dir())
PLACES = {"home": "home", "clone": "ann/.git/a2a", "ledger": "shop/.git/a2a-tasks"}
"""Where each stored folder belongs."""


def anns_key():
    """Derived, so that no private key is stored. Only the stored buses know it."""
    key = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(b"Ann of a stored bus").digest())
    return key, key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())


def anns_age_key():
    """Derived too. age writes a key in Bech32 (BIP 173), and pyrage takes it in no other form."""
    prefix, alphabet = "age-secret-key-", "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
    number = int.from_bytes(hashlib.sha256(b"Ann opens a stored bus").digest()) << 4
    words = [number >> shift & 31 for shift in range(255, -1, -5)]
    high, low = [ord(c) >> 5 for c in prefix], [ord(c) & 31 for c in prefix]
    checksum = 1
    for word in (*high, 0, *low, *words, *[0] * 6):
        top, checksum = checksum >> 25, (checksum & 0x1FFFFFF) << 5 ^ word
        for bit, term in enumerate((0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)):
            checksum ^= term * (top >> bit & 1)
    words += [(checksum ^ 1) >> shift & 31 for shift in range(25, -1, -5)]
    return f"{prefix}1{''.join(alphabet[word] for word in words)}".upper()


def placeholders(root):
    """Return what stands in stored text for that which must not be stored, with its value here."""
    return {
        b"{root}": bytes(root),
        b"{age key}": anns_age_key().encode(),
        b'"date": "{today}"': f'"date": "{date.today()}"'.encode(),
    }


def version_of(name):
    return tuple(map(int, name.split(".")))


def since(name):
    """Run a test only on the releases from this one on."""
    releases = [each for each in RELEASES if version_of(each.name) >= version_of(name)]
    return pytest.mark.parametrize("restored", releases, indirect=True, ids=lambda r: r.name)


class Restored(Plain):
    """Ann's clone, worked through the command line alone."""

    def __init__(self, world, release):
        """`A2A_TUI_HOME` must be the world's `home`."""
        super().__init__(world.root / "ann")
        self.world, self.release, self.code = world, release, world.root / "shop"
        git(world.root, "init", "--quiet", "shop")
        for bundle, repository in (("bus", world.remote), ("shop", self.code)):
            git(repository, "fetch", "-u", str(release / f"{bundle}.bundle"), "refs/*:refs/*")
            git(repository, "symbolic-ref", "HEAD", "refs/heads/main")
        git(self.code, "reset", "--hard")
        git(world.root, "clone", "--quiet", str(world.remote), "ann")
        for folder, place in PLACES.items():
            shutil.copytree(release / folder, world.root / place, copy_function=self._copy)
        if (settings := release / "git-settings").exists():
            for line in settings.read_text().splitlines():
                self.git("config", *line.split(" ", 1))
        (public,) = world.root.glob("home/config/keys/*/*.pub")
        public.with_suffix("").touch(0o600)
        public.with_suffix("").write_bytes(anns_key()[1])

    def _copy(self, source, target):
        content = Path(source).read_bytes()
        for placeholder, value in placeholders(self.world.root).items():
            content = content.replace(placeholder, value)
        Path(target).touch(0o600)
        Path(target).write_bytes(content)

    def up_to_now(self, by_release):
        """Return all that a table lists for this release and those before it."""
        own = version_of(self.release.name)
        return [item for name in by_release if version_of(name) <= own for item in by_release[name]]

    def cli(self, *arguments, status=0):
        return self.world.cli("--bus", self.root, *arguments, status=status)

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    def verdict(self, *arguments):
        """Return the JSON of a command whose status may be 1."""
        done = run_program(["--bus", str(self.root), *arguments, "--json"], self.world.root, False)
        assert done.returncode in (0, 1) and done.stdout, done.stderr
        return json.loads(done.stdout)

    def states(self):
        return {task["id"]: task["state"] for task in self.json("list")}
