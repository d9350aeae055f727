import shutil
import subprocess
from pathlib import Path

import pytest

from a2a_tui.admin import init_and_join
from a2a_tui.bus.trust.own_key import editing_config
from tests.support.world import git

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="no ssh-keygen")


def signers(world, *people):
    """Each commit's signer, as stock git sees it."""
    allowed = world.root / "allowed"
    allowed.write_text("".join(f"{p.bus.me} {p.bus.key().public}\n" for p in people))
    setting = f"gpg.ssh.allowedSignersFile={allowed}"
    git(world.remote, "-c", setting, "verify-commit", "HEAD")
    return git(world.remote, "-c", setting, "log", "--format=%G? %GS").splitlines()


def test_stock_git_verifies_every_commit(world, ann, bob):
    bob.send()
    ann.send()
    ann.drain()
    assert set(signers(world, ann, bob)) == {"G ann", "G bob"}


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_a_users_own_key_signs_and_is_believed(world, ann, bob, kind):
    path = world.root / "own"
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", path], check=True)
    with editing_config(bob.bus.clone) as config:
        config.key = str(path)
    ann.add_agent(trust=["bob"])
    task = bob.send()
    ann.drain()
    assert ann.state(task) == "completed"
    assert set(signers(world, ann, bob)) == {"G ann", "G bob"}


def test_a_private_key_is_its_owners_alone_and_stays_off_the_bus(world, ann):
    assert ann.bus.key().path.stat().st_mode & 0o077 == 0
    assert "PRIVATE KEY" not in git(world.remote, "log", "-p")


def test_a_login_that_is_taken_gives_way(world, monkeypatch):
    first = init_and_join.init_bus(world.root / "first", str(world.remote))
    assert init_and_join.join_bus(str(world.remote), world.root / "same machine").me == first.me
    login = first.me
    monkeypatch.setenv("A2A_TUI_HOME", str(world.root / "another machine"))
    assert init_and_join.join_bus(str(world.remote), world.root / "second").me == f"{login}-2"


def test_the_manuals_check_with_plain_git(world, ann, bob):
    page = (Path(__file__).parents[2] / "docs/guides/partners/trust.md").read_text()
    script = page.partition("## Checking with plain git")[2].split("```")[1].removeprefix("sh")
    bob.send()
    world.plain_clone("bus")
    done = subprocess.run(["sh", "-ec", script], cwd=world.root, capture_output=True, text=True)
    assert done.returncode == 0 and 'Good "git" signature for ann' in done.stderr, done.stderr
    assert ann.bus.key().public.fingerprint in done.stdout
