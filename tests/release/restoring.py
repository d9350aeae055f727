"""Bring a stored release back to life: a remote, Ann's clone and home, and a code repository."""

import hashlib
import json
import shutil
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.world import Plain, git

STORED = Path(__file__).with_name("stored")
RELEASES = sorted(path for path in STORED.glob("*") if path.is_dir())
ROOT = "{root}"
"""Stands in stored text for the directory that held it all."""
PLACES = {"home": "home", "clone": "ann/.git/a2a", "ledger": "shop/.git/a2a-tasks"}
"""Where each stored folder belongs."""


def anns_key():
    """Derived, so that no private key is stored. Only the stored buses know it."""
    key = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(b"Ann of a stored bus").digest())
    return key, key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())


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
        (public,) = world.root.glob("home/config/keys/*/*.pub")
        public.with_suffix("").touch(0o600)
        public.with_suffix("").write_bytes(anns_key()[1])

    def _copy(self, source, target):
        content = Path(source).read_bytes()
        Path(target).write_bytes(content.replace(ROOT.encode(), bytes(self.world.root)))

    def cli(self, *arguments, status=0):
        return self.world.cli("--bus", self.root, *arguments, status=status)

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    def states(self):
        return {task["id"]: task["state"] for task in self.json("list")}
