"""What we publish owes nothing to the user's checkout, and does not disturb it."""

import os

from a2a_tui.git.transport import Remote
from tests.support.world import git, shell


def test_staged_files_and_edits_are_neither_published_nor_disturbed(world, ann):
    ann.add_agent()
    ann.write("staged.txt", "staged")
    ann.git("add", "staged.txt")
    ann.write(".gitignore", "*.log\n")
    before = ann.git("status", "--porcelain")
    task = ann.send()
    ann.drain()
    assert "staged.txt" not in world.paths()
    assert (ann.root / f"outbox/res_{task}.json").exists()
    assert ann.git("status", "--porcelain") == before


def test_ignore_rules_and_line_ending_settings_do_not_touch_artifacts(world, ann):
    ann.git("config", "core.autocrlf", "true")
    ann.write(".git/info/exclude", "*.log\n")
    ann.add_agent(command=shell(r'printf "a\r\nb\n" > "$A2A_OUTPUT_DIR/run.log"'))
    task = ann.send()
    ann.drain()
    assert ann.bus.tip().blob(f"outbox/{task}/run.log").read() == b"a\r\nb\n"
    assert ann.is_clean


def test_on_another_branch_work_goes_on_and_the_checkout_catches_up_later(world, ann):
    ann.add_agent()
    task = ann.send()
    ann.git("switch", "-c", "experiment")
    ann.drain()
    assert f"outbox/res_{task}.json" in world.paths()
    assert "not on the bus branch" in ann.bus.link().checkout_note
    assert ann.is_clean and (ann.root / f"inbox/{task}.json").exists()

    ann.git("switch", "main")
    ann.sync()
    assert ann.is_clean and (ann.root / f"archive/{task}.json").exists()
    assert ann.bus.link().checkout_note is None


def test_a_lock_of_gits_is_left_alone_and_nothing_moves_without_it(world, ann):
    ann.add_agent()
    task = ann.send()
    head = ann.git("rev-parse", "HEAD")
    ann.write(".git/index.lock", "")
    assert ann.drain()
    assert ann.state(task) == "completed"
    assert ann.git("rev-parse", "HEAD") == head

    (ann.root / ".git/index.lock").unlink()
    ann.sync()
    assert ann.is_clean and ann.escalations() == []
    assert sorted(os.listdir(ann.root / "processing")) == [".gitkeep"]


def test_an_edit_that_the_bus_would_overwrite_stops_the_checkout(world, ann):
    ann.write(".gitignore", "mine\n")
    plain = world.plain_clone()
    plain.write(".gitignore", "theirs\n")
    plain.drop("other")
    plain.push()
    ann.sync()
    assert (ann.root / ".gitignore").read_text() == "mine\n"
    assert not (ann.root / "inbox/other.json").exists()
    assert ann.state("other") == "submitted"


def test_a_queue_replaced_by_a_link_is_never_written_through(world, ann):
    outside = world.root / "outside"
    outside.mkdir()
    plain = world.plain_clone()
    (plain.root / "attachments").symlink_to(outside)
    plain.push()
    ann.sync()
    (world.root / "a.txt").write_text("data")
    task = ann.send(attachments=[world.root / "a.txt"])
    assert list(outside.iterdir()) == []
    assert f"attachments/{task}/a.txt" in world.paths()


def test_a_path_into_the_git_directory_is_not_checked_out(world, ann):
    plain = world.plain_clone()
    plain.write(".GIT./hooks/pre-push", "#!/bin/sh\n")
    git(plain.root, "-c", "core.protectNTFS=false", "add", "-A")
    git(plain.root, "-c", "core.protectNTFS=false", "commit", "-m", "A trap")
    plain.git("push")
    ann.sync()
    assert not (ann.root / ".GIT.").exists()
    assert "unsafe" in ann.bus.link().checkout_note


def test_a_request_that_is_edited_during_its_claim_leaves_no_stray_copy(world, ann, monkeypatch):
    ann.add_agent()
    plain = world.plain_clone()
    plain.drop("t", recipient_id="echo")
    plain.push()
    plain.drop("t", recipient_id="echo", params={"raw_prompt": "edited"})
    push, rivals = Remote.push, [plain.push]

    def outrun_once(*given):
        while rivals:
            rivals.pop()()
        return push(*given)

    monkeypatch.setattr(Remote, "push", outrun_once)
    ann.drain()
    ann.sync()
    assert ann.states() == {"t": "completed"} and "edited" in str(world.read("archive/t.json"))
    assert ann.is_clean and ann.escalations() == []
