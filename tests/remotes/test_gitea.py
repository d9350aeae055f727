"""A real forge on loopback. These run only when `gitea` is on PATH."""

import os
import shutil
import subprocess

import httpx
import pytest

from a2a_tui.tasks.submit import send
from tests.remotes.https import PASSWORD, USER
from tests.remotes.scenes import found, race, store_password
from tests.support.sshd import free_port
from tests.support.world import eventually

pytestmark = pytest.mark.skipif(not shutil.which("gitea"), reason="gitea is not on PATH")


@pytest.fixture
def gitea(world):
    """A client of the API of a Gitea that has one user and one empty private repository."""
    if os.geteuid() == 0:
        pytest.skip("Gitea does not run as root")
    home, port = world.root / "gitea", free_port()
    home.mkdir()
    (home / "app.ini").write_text(
        f"[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nDISABLE_SSH=true\nOFFLINE_MODE=true\n"
        f"[database]\nDB_TYPE=sqlite3\nPATH={home}/gitea.db\n"
        "[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n"
    )
    program = ["gitea", "--work-path", home, "--config", home / "app.ini"]
    options = {"env": {"PATH": os.environ["PATH"], "HOME": str(home)}, "cwd": home}
    account = f"--username {USER} --password {PASSWORD} --email ann@example.invalid"
    for command in ("migrate", f"admin user create {account} --must-change-password=false"):
        subprocess.run([*program, *command.split()], check=True, **options)
    store_password(world, f"http://{USER}:{PASSWORD}@127.0.0.1:{port}")
    base = f"http://127.0.0.1:{port}/api/v1"
    with (
        subprocess.Popen([*program, "web"], **options) as server,
        httpx.Client(base_url=base, auth=(USER, PASSWORD), trust_env=False, timeout=60) as api,
    ):
        try:
            eventually(lambda: is_up(api))
            api.post("/user/repos", json={"name": "bus", "private": True}).raise_for_status()
            yield api
        finally:
            server.terminate()


def is_up(api):
    try:
        return api.get("/version").is_success
    except httpx.TransportError:
        return False


def test_the_race_and_a_protected_branch(world, gitea):
    url = f"http://127.0.0.1:{gitea.base_url.port}/{USER}/bus.git"
    ann = found(world, url)
    race(world, ann, url, clones=3, tasks=12)

    rules = f"/repos/{USER}/bus/branch_protections"
    gitea.post(rules, json={"rule_name": "main", "enable_push": False}).raise_for_status()
    sent = send(ann.bus, "hello", to="echo", task_id="late")
    assert sent.refused
    assert "protected branch" in sent.notice
    gitea.delete(f"{rules}/main").raise_for_status()
    ann.resolve("IO_FAILURE", "retry")
    assert gitea.get(f"/repos/{USER}/bus/raw/inbox/late.json").json()["id"] == "late"
