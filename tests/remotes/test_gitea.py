"""A real forge on loopback. These run only when `gitea` is on PATH."""

import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import pytest

from a2a_tui.admin.pull_requests import propose
from a2a_tui.tasks.bus_policy import set_push_rate
from a2a_tui.tasks.submit import iterate, send, send_files
from tests.coding.project import Project
from tests.remotes.https import PASSWORD, USER
from tests.remotes.relay import Moody, Relay
from tests.remotes.scenes import counting_agent, found, join, race, runs, store_password
from tests.support.sshd import free_port
from tests.support.world import eventually, request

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


def test_a_crowd_gets_through_a_host_that_limits_and_fails(world, gitea):
    """A2A_TUI_GITEA_CROWD=CLONESxTASKS sets its size, and `-s` shows what the host saw."""
    clones, tasks = map(int, os.environ.get("A2A_TUI_GITEA_CROWD", "8x100").split("x"))
    ids = sorted(f"task-{number}" for number in range(tasks))
    for task_id in ids:
        (world.root / f"{task_id}.json").write_text(request(task_id, recipient_id="echo"))
    with Relay(gitea.base_url.port) as relay:
        store_password(world, f"http://{USER}:{PASSWORD}@127.0.0.1:{relay.port}")
        ann = found(world, url := relay.url(f"{USER}/bus.git"))
        crowd = [join(world, url, f"worker{number}") for number in range(clones)]
        for clone in crowd:
            clone.add_agent(command=counting_agent(world))
        send_files(ann.bus, [world.root / f"{task_id}.json" for task_id in ids])
        set_push_rate(ann.bus, 30)  # More than the host allows, so that its limit bites.
        relay.rule, began = Moody(12, 15 * 60, failing_share=0.05), time.monotonic()
        relay.log.clear()

        workers = [clone.start("work", "--drain", "--jobs", "2") for clone in crowd]
        while any(worker.poll() is None for worker in workers):
            assert not any(clone.bus.failures.all() for clone in crowd)  # Each is an escalation.
            assert time.monotonic() - began < 600 + 3 * tasks
            time.sleep(0.5)

        seen = Counter((sent.step, status) for sent, status in relay.log)
        print(f"{time.monotonic() - began:.0f} s: {sorted(seen.items(), key=str)}")
        relay.answer(None)
        said = "".join(log.read_text() for log in world.root.glob("process-*.log"))
        assert [worker.returncode for worker in workers] == [0] * clones, said
        for clone in (ann, *crowd):
            clone.sync()
            assert clone.escalations() == []
    assert runs(world) == ids
    assert ann.states() == dict.fromkeys(ids, "completed")
    subjects = ann.git("log", "--format=%s").splitlines()
    assert sorted(s for s in subjects if s.startswith("Processed")) == [
        f"Processed {i}" for i in ids
    ]
    statuses = {status for _, status in seen}
    assert 429 in statuses and statuses & {None, 500, 502, 503}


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
