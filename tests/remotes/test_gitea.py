"""A real forge on loopback. These run only when `gitea` is on PATH."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx
import pytest

from a2a_tui.admin.pull_requests import propose
from a2a_tui.tasks.submit import iterate, send
from tests.coding.project import Project
from tests.remotes.https import PASSWORD, USER
from tests.remotes.scenes import found, race, store_password
from tests.support.sshd import free_port
from tests.support.world import eventually

pytestmark = pytest.mark.skipif(not shutil.which("gitea"), reason="gitea is not on PATH")


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory(prefix="gitea-") as directory:
        yield Path(directory)


@pytest.fixture
def gitea(world, home):
    """A client of the API of a Gitea that has one user and one empty private repository."""
    port = free_port()
    (home / "app.ini").write_text(
        f"[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nDISABLE_SSH=true\nOFFLINE_MODE=true\n"
        "DOMAIN=127.0.0.1\n"
        f"[database]\nDB_TYPE=sqlite3\nPATH={home}/gitea.db\n"
        "[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n"
    )
    program = ["gitea", "--work-path", home, "--config", home / "app.ini"]
    options = {"env": {"PATH": os.environ["PATH"], "HOME": str(home)}, "cwd": home}
    if os.geteuid() == 0:  # Gitea does not run as root.
        options["user"] = "nobody"
        for path in (home, home / "app.ini"):
            shutil.chown(path, "nobody")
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


@pytest.mark.skipif(
    not (shutil.which("tea-cli") or shutil.which("tea")), reason="tea is not on PATH"
)
def test_a_pull_request_is_opened_once_and_kept_up_to_date(world, gitea, monkeypatch):
    site, pulls = f"http://127.0.0.1:{gitea.base_url.port}", f"/repos/{USER}/code/pulls"
    gitea.post("/user/repos", json={"name": "code"}).raise_for_status()
    project = Project(world.root / "code", dev := world.init_local("dev"))
    project.git("remote", "add", "origin", f"{site}/{USER}/code.git")
    project.git("push", "--set-upstream", "origin", "main")
    script = 'if [ -z "$A2A_CONTEXT_DIR" ]; then echo BAD > x; else echo good > x; fi'
    project.add_agent(script=script, check="sh -c '! grep -H ^BAD \"$@\"' sh {files}")
    title = '--help $(touch owned) "x", C:\\dir'
    project.run(f"{title}\n\nFor @{USER}.")

    monkeypatch.setenv("XDG_CONFIG_HOME", str(world.root / "config"))
    monkeypatch.setenv("HOME", str(world.root))
    # Nobody is signed in, so the address is the one that Gitea offers.
    page = propose(dev.bus, "t").open().address
    assert page.startswith(f"{site}/{USER}/code/") and page.endswith("/t")
    assert gitea.get(pulls).json() == []

    token = gitea.post(f"/users/{USER}/tokens", json={"name": "tea", "scopes": ["all"]}).json()
    tea = shutil.which("tea-cli") or "tea"
    login = ("login", "add", "--name=here", f"--url={site}", f"--token={token['sha1']}")
    subprocess.run([tea, *login], check=True, stdin=subprocess.DEVNULL)
    assert dev.cli("code", "pr", "t").stdout == f"{site}/{USER}/code/pulls/1\n"
    assert propose(dev.bus, "t").open().address == f"{site}/{USER}/code/pulls/1"
    (pull,) = gitea.get(pulls).json()
    assert pull["title"] == title and not (project.root / "owned").exists()
    assert "**The check failed.**\n\n    x:BAD" in pull["body"]

    edits = {"title": "Mine", "body": f"My notes\n\n{pull['body']}".replace("\n", "\r\n")}
    gitea.patch(f"{pulls}/1", json=edits).raise_for_status()
    iterate(dev.bus, "t", "Mend it")
    assert dev.drain()
    opened = propose(dev.bus, "t").open()
    assert not opened.has_failed, opened.words
    (pull,) = gitea.get(pulls).json()
    assert pull["title"] == "Mine" and pull["body"].startswith("My notes\n")
    assert "The check passed." in pull["body"] and "failed" not in pull["body"]
    assert gitea.get(f"/repos/{USER}/code/raw/x", params={"ref": "a2a/t"}).text == "good\n"
