"""Force-pushes and checkpoints."""

import re
import subprocess
from pathlib import Path

import pytest

from a2a_tui.admin import init_and_join
from a2a_tui.admin.compaction import compact
from a2a_tui.audit.export import trail
from a2a_tui.audit.report import audit
from a2a_tui.bus.branch import HistoryRewritten
from a2a_tui.errors import InputError
from a2a_tui.trust.checkpoints import (
    CheckpointFailed,
    make_checkpoint,
    read_checkpoint,
    verify_checkpoint,
)
from tests.audit.checking import found
from tests.support.world import git


def force_push(world, onto, *, drop=None):
    plain = world.plain_clone("rewriter")
    plain.git("reset", "--hard", onto)
    if drop:
        plain.drop(drop)
        plain.commit()
    plain.git("push", "--force")
    git(world.remote, "config", "receive.denyNonFastForwards", "true")
    return plain.git("rev-parse", "HEAD")


def notice(who):
    with pytest.raises(HistoryRewritten):
        who.sync()


@pytest.mark.parametrize("drop", [None, "theirs"])
def test_restored_commits_keep_their_signatures(world, ann, done, bob, drop):
    start = bob.bus.tip().commit
    bob.send(task_id="lost")
    ann.drain()
    compact(ann.bus, keep=1)
    assert found(ann) == set()
    new = force_push(world, start, drop=drop)
    notice(ann)
    assert [(f.kind, f.commit) for f in audit(ann.bus).findings] == [("HISTORY_REWRITTEN", new)]
    ann.resolve("HISTORY_REWRITTEN", "restore")
    for who in (ann, bob, world.join("newcomer")):
        who.sync()
        assert audit(who.bus).findings == []
        signers = [row["signer"] for row in trail(who.bus) if row["task_id"] == "lost"]
        assert signers == ["bob", "ann", "ann"]


def test_where_the_histories_disagree_the_lost_changes_are_carried_unsigned(world, ann, done):
    start = ann.bus.tip().commit
    ann.send(task_id="lost", to="idle")
    ann.send(task_id="both", to="idle")
    force_push(world, start, drop="both")
    notice(ann)
    ann.resolve("HISTORY_REWRITTEN", "restore")
    assert found(ann) == set()
    assert [row["signature"] for row in trail(ann.bus) if row["task_id"] == "lost"] == ["unsigned"]
    assert "CONFLICT_EXISTS" in [case.kind for case in ann.escalations()]


def test_an_accepted_force_push_stays_listed(world, ann, done):
    assert found(ann) == set()
    force_push(world, "HEAD^")
    notice(ann)
    ann.resolve("HISTORY_REWRITTEN", "accept")
    assert found(ann) == set()
    (finding,) = audit(ann.bus).findings
    assert (finding.kind, finding.acknowledgement.by) == ("HISTORY_REWRITTEN", "ann")
    assert "q" not in {row["task_id"] for row in trail(ann.bus)}
    assert found(world.join("newcomer")) == {(finding.kind, finding.commit, finding.path)}


def test_a_fresh_clone_notices_a_force_push_by_a_checkpoint(world, ann, done):
    text, old = make_checkpoint(ann.bus), ann.bus.tip().commit
    ann.send(to="idle")
    as_mailed = "\ufeff" + text.replace("\n", " \r\n")
    assert verify_checkpoint(world.join("early").bus, as_mailed).commit == old
    force_push(world, f"{old}^", drop="theirs")
    late = world.join("late")
    assert found(late) == set()
    expected = {("CHECKPOINT_FAILED", old, "refs/heads/main")}
    assert found(late, checkpoint=read_checkpoint(text)) == expected
    with pytest.raises(CheckpointFailed, match="rewritten"):
        verify_checkpoint(late.bus, text)


def test_a_forged_checkpoint(world, ann, bob):
    text = make_checkpoint(ann.bus)
    with pytest.raises(InputError, match="does not match"):
        read_checkpoint(text.replace(ann.bus.tip().commit, "0" * 40))
    with pytest.raises(InputError, match="no checkpoint"):
        read_checkpoint("hello")
    words = text.partition("-----")[0]
    with pytest.raises(CheckpointFailed, match="not ann's key"):
        verify_checkpoint(ann.bus, words + bob.bus.key().sign(words.encode(), "a2a-tui-checkpoint"))


def test_the_manuals_commands_check_a_checkpoint_with_stock_tools(world, ann, done):
    manual = (Path(__file__).parents[2] / "docs/guides/partners/audit.md").read_text()
    (script,) = [b for b in re.findall(r"```sh\n(.*?)```", manual, re.S) if "ssh-keygen -Y" in b]
    (world.root / "bus.checkpoint").write_text(make_checkpoint(ann.bus))
    (world.root / "allowed_signers").write_text(f"ann {ann.bus.key().public}\n")

    def passes():
        return subprocess.run(["sh", "-ec", script], cwd=world.root).returncode == 0

    clone = world.plain_clone("bus")
    assert passes()
    clone.git("update-ref", "refs/remotes/origin/main", "HEAD^")
    assert not passes()


def test_a_shallow_clone_is_audited_whole(world, ann, plain):
    plain.git("rm", "outbox/res_t.json")
    plain.commit()
    plain.drop("later")
    plain.push()
    git(world.root, "clone", "--depth=1", world.remote.as_uri(), "shallow")
    (finding,) = audit(init_and_join.open_bus(world.root / "shallow")).findings
    assert finding.commit == plain.git("rev-parse", "HEAD^")


def test_the_escalation_lists_what_went_and_what_came(world, ann, done):
    start = ann.bus.tip().commit
    ann.send(task_id="lost")
    lost, new = ann.bus.tip().commit, force_push(world, start, drop="theirs")
    notice(ann)
    (case,) = [item for item in ann.escalations() if item.kind == "HISTORY_REWRITTEN"]
    gone, came = ann.cli("escalations", case.id).stdout.split("new on the remote")
    assert f"{lost[:8]} ann: " in gone and f"{new[:8]} plain: Work by hand" in came
