"""The user's git, whatever its version and settings.

A2A_TUI_TEST_GITS names further gits to try: folders that hold one, parted by colons.
"""

import os
import pty
import re
import shlex
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from a2a_tui.admin.doctor import examine
from a2a_tui.admin.init_and_join import find_bus, init_bus, join_bus, open_bus
from a2a_tui.bus.file_watcher import watching
from a2a_tui.errors import BusError, InputError, PushStopped, RemoteRefused, RemoteUnreachable
from a2a_tui.git import repack
from a2a_tui.git.command import git_version, is_new_enough
from a2a_tui.local.directories import config_home, personal_bus, state_home
from a2a_tui.system.stalls import run_while_moving
from a2a_tui.tasks.submit import send
from tests.support.world import PROGRAM, Participant, eventually, git

GITS = ["", *filter(None, os.environ.get("A2A_TUI_TEST_GITS", "").split(":"))]
HOSTILE = """
[init]
defaultRefFormat = reftable
defaultObjectFormat = sha256
defaultBranch = trunk
defaultSubmodulePathConfig = true
[feature]
experimental = true
manyFiles = true
[index]
skipHash = true
version = 4
[core]
autocrlf = true
safecrlf = true
splitIndex = true
preferSymlinkRefs = true
abbrev = 5
fsmonitor = "touch {root}/monitored; false"
attributesFile = {root}/attributes
[filter "shout"]
smudge = tr a-z A-Z
[clone]
defaultRemoteName = upstream
[push]
gpgSign = true
pushOption = merge_request.create
negotiate = true
followTags = true
default = nothing
recurseSubmodules = on-demand
useForceIfIncludes = true
[fetch]
all = true
prune = true
pruneTags = true
writeCommitGraph = true
bundleURI = {root}/none.bundle
[transfer]
fsckObjects = true
[safe]
bareRepository = explicit
[color]
ui = always
[submodule]
recurse = true
[protocol]
version = 0
[commit]
gpgSign = true
[log]
showSignature = true
[repack]
writeBitmaps = true
[gc]
auto = 1
[user]
useConfigOnly = true
"""


@pytest.fixture(params=GITS, ids=lambda folder: folder or "own")
def each_git(request, monkeypatch):
    if request.param:
        assert os.path.exists(f"{request.param}/git")
        monkeypatch.setenv("PATH", f"{request.param}:{os.environ['PATH']}")


def needs_git(version):
    if not is_new_enough(git_version(Path.cwd()), version):
        pytest.skip(f"needs git {version}")


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def follow_advice(message):
    """Run the git command that a message gives."""
    command = re.search(r": (git (-C|config) .*)", str(message))[1]
    subprocess.run(shlex.split(command), check=True)


def local_files():
    return {*state_home().glob("*"), *config_home().glob("buses/*")}


def answers(bus_owner, sender):
    task = sender.send("one\ntwo\r\n")
    sender.sync()
    bus_owner.drain()
    sender.sync()
    return sender.state(task) == "completed"


def test_the_main_job_and_a_repair_under_hostile_settings(each_git, world, monkeypatch):
    (world.root / "attributes").write_text("*.json filter=shout\n")
    (world.root / "gitconfig").write_text(HOSTILE.format(root=world.root))
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    monkeypatch.setenv("LANGUAGE", "de")
    monkeypatch.chdir(world.root)
    assert find_bus(None).root == personal_bus()
    ann = Participant(world, init_bus(world.root / "ann", str(world.remote), "ann"))
    ann.add_agent()
    bob = world.join("bob")
    assert answers(ann, bob)
    assert [check for check in examine(bob.bus) if not check.ok] == []

    for path in (bob.root / ".git" / "objects").glob("??/*"):
        path.unlink()
    bob = Participant(world, open_bus(bob.root))
    assert answers(ann, bob)
    assert not (world.root / "monitored").exists()

    monkeypatch.setattr(repack, "_MOST_LOOSE", -1)
    repack.Packer(ann.bus.repository, world.root / "repack.lock").start_if_due()
    eventually(lambda: list(ann.root.glob(".git/objects/pack/pack-*.idx")))
    assert ann.is_clean and bob.is_clean


def test_the_files_follow_the_bus_after_the_user_split_the_index(each_git, ann):
    ann.git("update-index", "--split-index")
    assert list(ann.root.glob(".git/sharedindex.*"))
    task = ann.send()
    assert (ann.root / "inbox" / f"{task}.json").exists()
    assert ann.is_clean


def test_a_reftable_remote_is_watched_and_read_without_git(each_git, world):
    needs_git("2.45")
    world.remote = world.root / "tables.git"
    git(world.root, "init", "--bare", "--ref-format=reftable", "tables.git")
    ann, bob = world.init("ann"), world.join("bob")
    ann.add_agent()
    remote, moved = ann.bus.clone.remote, threading.Event()
    ann.sync()
    assert remote.peek() == git(world.remote, "rev-parse", "main")
    with watching(ann.bus, lambda: None, moved.set):
        bob.send()
        assert moved.wait(30)
    assert remote.peek() is None
    assert answers(ann, bob)


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_a_personal_bus_left_in_another_format_is_made_anew(each_git, world, monkeypatch, option):
    needs_git("2.45" if "reftable" in option else "2.34")
    git(world.root, "init", option, str(personal_bus()))
    (personal_bus() / "notes.txt").write_text("mine")
    monkeypatch.chdir(world.root)
    assert send(find_bus(None), "hello").delivered
    assert (personal_bus() / "notes.txt").read_text() == "mine"


def test_a_personal_bus_with_commits_in_another_format_is_left_alone(world, monkeypatch):
    git(world.root, "init", "--object-format=sha256", str(personal_bus()))
    git(personal_bus(), "commit", "--allow-empty", "-m", "Mine")
    monkeypatch.chdir(world.root)
    with pytest.raises(InputError, match=r"SHA-256 .* a folder of its own"):
        find_bus(None)
    assert git(personal_bus(), "log", "--format=%s") == "Mine"


def test_the_way_out_of_a_reftable_clone_works(each_git, world, ann):
    needs_git("2.48")
    git(world.root, "clone", "--ref-format=reftable", str(world.remote), "mine")
    with pytest.raises(InputError, match="reftable") as refusal:
        open_bus(world.root / "mine")
    follow_advice(refusal.value)
    assert send(open_bus(world.root / "mine"), "hello").delivered


def test_a_sha256_remote_is_explained_and_leaves_nothing(each_git, world):
    git(world.root, "init", "--bare", "--object-format=sha256", "new.git")
    url, advice = str(world.root / "new.git"), "git init --bare --object-format=sha1"
    with pytest.raises(BusError, match=advice):
        init_bus(world.root / "deep" / "ann", url)
    git(world.root, "init", "--object-format=sha256", "code")
    git(world.root / "code", "commit", "--allow-empty", "-m", "First")
    with pytest.raises(InputError, match=advice):
        join_bus(str(world.root / "code"), world.root / "deep" / "bob")
    assert not (world.root / "deep").exists()
    assert local_files() == set()


def test_a_refused_init_leaves_the_users_folder_and_bus_as_they_were(world):
    world.hook("pre-receive", "exit 1")
    alone = world.init_local("alone")
    notes = script(world.root / "folder" / "notes", "")
    git(world.root, "init", "code")
    before = local_files()
    for path in (notes.parent, world.root / "code", alone.root):
        with pytest.raises(RemoteRefused):
            init_bus(path, str(world.remote))
    assert list(notes.parent.iterdir()) == [notes]
    assert not (world.root / "code/.git/a2a").exists()
    assert git(world.root / "code", "remote") == ""
    assert local_files() == before
    assert send(open_bus(alone.root), "hello").delivered


def test_an_init_on_a_remote_with_files_checks_them_out(world, ann):
    bob = world.init("bob")
    assert (bob.root / "AGENTS.md").exists()
    assert bob.is_clean


@pytest.mark.parametrize("source", ["hooksPath", "templateDir", "config"])
def test_a_global_pre_push_hook_is_obeyed_and_named(each_git, world, source):
    hook = script(world.root / "template/hooks/pre-push", "echo Never push to main; exit 1")
    if source == "config":
        needs_git("2.54")
    (world.root / "gitconfig").write_text(
        {
            "hooksPath": f"[core]\nhooksPath = {hook.parent}\n",
            "templateDir": f"[init]\ntemplateDir = {hook.parent.parent}\n",
            "config": f'[hook "guard"]\nevent = pre-push\ncommand = {hook}\n',
        }[source]
    )
    with pytest.raises(PushStopped, match=r"(?s)^your own pre-push hook.*Never push") as stopped:
        world.init("ann")
    assert git(world.remote, "for-each-ref") == ""
    follow_advice(stopped.value)
    world.init("ann")
    assert world.subjects() == ["Set up the task bus"]


def test_a_scanner_in_the_clone_holds_back_only_what_it_objects_to(each_git, world, ann):
    scan = "read _ new _ old; ! git log -p $old..$new | grep -q hunter2"
    script(ann.root / ".git/hooks/pre-push", scan)
    sent = send(ann.bus, "it is hunter2")
    assert sent.refused
    assert "your own pre-push hook" in sent.notice
    assert "remote refused" not in sent.notice
    assert send(ann.bus, "hello").delivered
    assert "hunter2" not in git(world.remote, "log", "-p")

    world.hook("pre-receive", "echo Closed; exit 1")
    notice = send(ann.bus, "again").notice
    assert "Closed" in notice
    assert "your own" not in notice


def test_a_hook_that_never_ends_is_not_taken_for_a_silent_remote(ann):
    script(ann.root / ".git/hooks/pre-push", "exec sleep 60")
    head = ann.git("commit-tree", "-p", "HEAD", "-m", "More", "HEAD^{tree}")
    with pytest.raises(RemoteUnreachable, match=r"pre-push hook .* did not end in time"):
        ann.bus.clone.remote.push(head, timeout=2)


@pytest.mark.parametrize("name", ["push.gpgSign", "push.pushOption"])
def test_a_push_setting_of_the_clone_applies_and_is_named(ann, name):
    ann.git("config", name, "true")
    bus = open_bus(ann.root)
    notice = send(bus, "hello").notice
    assert f"this clone's git setting {name} stopped the push" in notice
    follow_advice(notice)
    assert send(bus, "again").delivered


PACED = """
import sys, time
sys.stdout.buffer.write(sys.stdin.buffer.read(2000)); sys.stdout.flush()
while piece := sys.stdin.buffer.read(1500):
    time.sleep({pause})
    sys.stdout.buffer.write(piece); sys.stdout.flush()
"""


def paced_remote(world, ann, pause):
    """Return a URL whose pack comes in small pieces, with no word of progress between them."""
    send(ann.bus, os.urandom(40_000).hex())
    pacer = shlex.join([sys.executable, "-Sc", PACED.format(pause=pause)])
    hook = script(world.root / "pace", f'"$@" 2>/dev/null | {pacer}')
    (world.root / "gitconfig").write_text(f"[uploadpack]\npackObjectsHook = {hook}\n")
    return world.remote.as_uri()


def test_a_clone_that_stalls_is_given_up_and_leaves_nothing(each_git, world, ann, monkeypatch):
    url = paced_remote(world, ann, 600)
    (world.root / "bob").mkdir()
    monkeypatch.setenv("A2A_TUI_GIT_TIMEOUT", "0.4")
    with pytest.raises(RemoteUnreachable, match=r"nothing came for 1\.6 s"):
        join_bus(url, world.root / "bob")
    assert list((world.root / "bob").iterdir()) == []


def test_a_slow_clone_that_moves_is_not_cut_off(world, ann, monkeypatch):
    url = paced_remote(world, ann, 0.12)  # Over 30 pieces, so twice the patience.
    monkeypatch.setenv("A2A_TUI_GIT_TIMEOUT", "0.45")
    assert join_bus(url, world.root / "bob").tip().commit == ann.bus.tip().commit


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts a process's bytes")
def test_bytes_that_move_in_silence_count_as_progress(tmp_path):
    copying = "for i in $(seq 20); do printf %4000s x >/dev/null; sleep 0.1; done"
    said = []
    assert run_while_moving(["sh", "-c", copying], tmp_path, os.environ, said.append, 1) == 0
    assert said == []


def test_join_shows_progress_on_a_terminal_only(world, ann):
    ours, theirs = pty.openpty()
    command = [*PROGRAM, "join", world.remote.as_uri(), world.root / "bob"]
    shown = b""
    with subprocess.Popen(command, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert process.returncode == 0
    assert re.search(rb"\r\x1b\[K(Receiving objects|Resolving deltas): +\d+%", shown)
    assert b"\r\x1b[KThe bus is ready" in shown
    assert world.cli("join", world.remote.as_uri(), "cat").stderr.startswith("The bus is ready")
