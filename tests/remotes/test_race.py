"""Losing a race is ordinary, on every transport and however the server words it."""

import subprocess

import pytest

from a2a_tui.bus.transaction import transact
from a2a_tui.tasks.submit import send
from tests.remotes.scenes import found, race
from tests.support.world import git

# Someone else's push lands after ours has been sent and before its ref is updated.
RIVAL_PUSH = """
(unset GIT_QUARANTINE_PATH GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
 git update-ref refs/heads/main "$(
   git -c user.name=rival -c user.email=rival@example.invalid \\
     commit-tree -p main -m Rival 'main^{tree}')")
"""


def test_three_clones_run_each_task_once(world, server, far):
    race(world, far, server.url(world.remote), clones=3, tasks=9)
    git(world.remote, "fsck", "--strict")


@pytest.mark.parametrize("status", [0, 1], ids=["the ref has moved", "a hook notices first"])
def test_a_race_lost_on_the_server_is_no_refusal(world, far, status):
    lose_thrice = f"echo >> lost; [ $(wc -l < lost) -gt 3 ] && exit 0 {RIVAL_PUSH} exit {status}"
    world.hook("pre-receive", lose_thrice)
    assert send(far.bus, "hello", to="data_analyst", task_id="t").delivered
    assert world.subjects()[-4:] == ["Rival", "Rival", "Rival", "Send t"]
    assert far.escalations() == []


def test_a_race_that_the_users_own_fetch_saw_first_is_no_refusal(world, ann, bob):
    def decide(draft):
        if "Send theirs" not in world.subjects():
            bob.send(task_id="theirs")
            ann.git("fetch")
        draft.put(".a2a/note", b"ours")
        draft.commit("Ours")

    transact(ann.bus, decide)
    assert world.subjects()[-2:] == ["Send theirs", "Ours"]


def test_a_refusal_on_a_bus_that_never_rests_is_still_a_refusal(world, ann):
    world.hook("pre-receive", f"{RIVAL_PUSH} echo not today; exit 1")
    sent = send(ann.bus, "hello")
    assert sent.refused
    assert "not today" in sent.notice


@pytest.mark.parametrize(("setting", "logins"), [("", 1), ("0", 3)])
def test_transfers_share_one_ssh_connection(world, ssh, monkeypatch, setting, logins):
    root = found(world, ssh.url(world.remote)).root
    before = ssh.log.read_text().count("Accepted publickey")
    monkeypatch.setenv("A2A_TUI_SHARE_SSH", setting)
    moved = root.rename(root.with_name("moved"))  # So that it has no connection yet.
    for _ in range(3):
        world.cli("--bus", moved, "send", "hello")
    assert ssh.log.read_text().count("Accepted publickey") - before == logins


def test_the_users_own_shared_connection_is_used_and_not_waited_for(world, ssh, tmp_path_factory):
    socket = tmp_path_factory.mktemp("s") / "s"
    ssh.configure_client("ControlMaster auto", f"ControlPath {socket}", "ControlPersist 120")
    try:
        assert send(found(world, ssh.url(world.remote)).bus, "hello").delivered
        assert ssh.log.read_text().count("Accepted publickey") == 1
    finally:
        subprocess.run([*ssh.ssh, "-O", "exit", ssh.HOST], capture_output=True)
