"""Git's own files are damaged, and the next use of the clone repairs them or says what to do."""

import gc
import json
import shutil
import subprocess
import sys

import pytest

from a2a_tui.admin.doctor import examine
from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.errors import BusError
from a2a_tui.git.blob import blob_id
from a2a_tui.git.damaged_objects import Unrepaired, damaged_directory, untold_repairs
from tests.support.world import git, request

CUTS = {
    "nothing": lambda data: b"",
    "half": lambda data: data[: len(data) // 2],
    "zeros": lambda data: bytes(len(data)),
}


def cut(path, how="half"):
    left = CUTS[how](path.read_bytes())
    path.unlink()  # An object may be a hard link to the remote's.
    path.write_bytes(left)
    return left


def loose(participant, revision):
    name = participant.git("rev-parse", revision)
    return participant.root / ".git/objects" / name[:2] / name[2:]


def reopen(participant):
    participant.bus = open_bus(participant.root)
    return participant


def close_packs():
    """libgit2 shares open packs within a process, so nothing may keep a repository alive."""
    for module in [m for name, m in sys.modules.items() if name.startswith("a2a_tui.")]:
        for cached in (value for value in vars(module).values() if hasattr(value, "cache_clear")):
            cached.cache_clear()
    gc.collect()


def is_kept(participant, data):
    return any(
        p.read_bytes() == data for p in damaged_directory(participant.root / ".git").iterdir()
    )


@pytest.mark.parametrize("how", CUTS)
@pytest.mark.parametrize("is_packed", [False, True])
def test_each_kind_of_file_is_repaired_and_unpushed_work_stays(world, ann, how, is_packed):
    task = ann.send()
    ann.write("notes.txt", "committed")
    ann.commit()
    head, git_dir = ann.git("rev-parse", "HEAD"), ann.root / ".git"
    ann.write("draft.txt", "staged")
    ann.git("add", "draft.txt")
    if is_packed:
        git(ann.root, "pack-refs", "--all")
        command = ["git", "pack-objects", "-q", "--revs", ".git/objects/pack/pack"]
        subprocess.run(command, cwd=ann.root, input=b"origin/main\n", check=True)
        ann.git("prune-packed")
        files = [git_dir / "packed-refs", *git_dir.glob("objects/pack/*.idx")]
        files += git_dir.glob("objects/pack/*.pack")
    else:
        names = ("HEAD", "refs/a2a/tip", "refs/heads/main", "refs/remotes/origin/main", "index")
        revisions = ("origin/main", "origin/main:inbox", f"HEAD:inbox/{task}.json")
        files = [*(git_dir / name for name in names), *(loose(ann, r) for r in revisions)]
    shutil.copytree(git_dir, whole := world.root / "whole")
    for path in files:
        ann.bus = None
        close_packs()
        shutil.rmtree(git_dir)
        shutil.copytree(whole, git_dir)
        left = cut(path, how)
        assert reopen(ann).states() == {task: "submitted"}, path
        assert json.loads(ann.bus.tip().blob(f"inbox/{task}.json").read())["id"] == task
        assert is_kept(ann, left) and untold_repairs(git_dir), path
        ann.git("fsck")
        assert ann.git("rev-parse", "HEAD") == head
        staged = "??" if path.name == "index" else "A "
        assert ann.git("status", "--porcelain") == f"{staged} draft.txt", path


def test_an_open_bus_repairs_itself(ann, bob, witness):
    task = bob.send()
    ann.sync()
    for name in ("refs/a2a/tip", "index", "refs/heads/main"):
        cut(ann.root / ".git" / name)
    cut(ann.root / f"inbox/{task}.json")
    assert ann.drain()
    assert ann.state(task) == "completed" and ann.is_clean and not ann.escalations()


@pytest.mark.parametrize("has_remote", [True, False])
def test_a_damaged_file_does_not_stand_in_for_a_new_object(world, has_remote):
    ann = world.init("ann") if has_remote else world.init_local("ann")
    name = blob_id(request("dropped").encode())
    ann.write(f".git/objects/{name[:2]}/{name[2:]}", b"")
    ann.drop("dropped")
    ann.sync()
    assert ann.git("show", "refs/a2a/tip:inbox/dropped.json") == request("dropped")


@pytest.mark.parametrize("how", CUTS)
def test_a_cut_file_in_the_checkout_is_no_edit(world, ann, witness, how):
    task, before = ann.send(), world.subjects()
    left = cut(ann.root / f"inbox/{task}.json", how)
    ann.sync()
    assert world.subjects() == before and not ann.escalations()
    assert ann.is_clean and is_kept(ann, left)


def test_a_force_push_is_noticed_though_the_tip_was_damaged(world, ann):
    ann.send()
    git(world.remote, "update-ref", "refs/heads/main", "main~")
    ann.git("fetch")
    cut(ann.root / ".git/refs/a2a/tip", "nothing")
    assert "force-push" in ann.cli("list").stderr
    with pytest.raises(BusError, match="rewritten"):
        ann.sync()


def test_with_no_remote_the_tip_is_found_beyond_the_branch(world):
    ann = world.init_local("ann")
    ann.git("checkout", "--detach")
    task = ann.send(to="data_analyst")
    cut(ann.root / ".git/refs/a2a/tip")
    assert task in reopen(ann).states()


def test_with_no_remote_the_checkout_supplies_blobs_and_trees(world):
    ann = world.init_local("ann")
    task = ann.send(to="data_analyst")
    for path in [loose(ann, f"HEAD:inbox/{task}.json"), loose(ann, "HEAD:inbox")]:
        cut(path)
    assert reopen(ann).states() == {task: "submitted"}
    ann.git("fsck")


def test_offline_the_damage_is_named_and_later_repaired(world, ann):
    task = ann.send()
    cut(loose(ann, "HEAD"))
    world.go_down()
    assert "once the remote answers" in ann.cli("list", status=1).stderr
    assert ann.cli("doctor", status=1).stdout.startswith("FAIL  clone: ")
    world.come_up()
    assert task in reopen(ann).states()


def test_a_lost_unpushed_commit_is_named_with_a_way_back_that_works(ann):
    ann.write("notes.txt", "mine")
    ann.commit()
    cut(loose(ann, "HEAD"))
    with pytest.raises(Unrepaired, match="never pushed") as raised:
        reopen(ann).states()
    said = ann.cli("doctor", status=1).stdout
    assert "FAIL" in said and "never pushed" in said
    subprocess.run(str(raised.value).rpartition("your files: ")[2], shell=True, check=True)
    assert all(check.ok for check in examine(reopen(ann).bus))
    assert (ann.root / "notes.txt").read_text() == "mine"
