"""The verbs that take several ids or a batch, run as a user runs them."""

import json
import os
import pty
import subprocess

from a2a_tui import api
from a2a_tui.tasks.plan import send_plan
from a2a_tui.tasks.submit import send_each
from tests.queries.test_batches import ASK, send, tree
from tests.support.world import PROGRAM, shell


def test_files_are_approved_mended_awaited_and_collected_as_a_batch(world, ann, bob):
    check = 'grep -rq good "$A2A_INPUT_DIR" && echo ok > "$A2A_OUTPUT_DIR/out.txt"'
    bob.add_agent(command=shell(f"{check} && echo checked"), trust=[])
    for name, content in {"jan": "good", "feb": "bad", "mended": "good"}.items():
        (world.root / f"{name}.csv").write_text(content)
    ann.sync()
    files = [world.root / "jan.csv", world.root / "feb.csv"]
    jan, feb = (sent.id for sent in send_each(ann.bus, files, "Check", to="echo", batch="nov"))
    plain = world.plain_clone()
    plain.drop("smuggled", batch="nov", sender_id="ann", recipient_id="echo"), plain.push()

    assert "ann, ann (unverified); say" in bob.cli("approve", "--batch", "nov", status=2).stderr
    said = bob.cli("approve", "--batch", "nov", "--from", "ann").stderr
    assert "nov, from ann: 2 of 2 tasks awaiting approval" in said and "left out: 1 task" in said
    assert bob.drain() and bob.state("smuggled") == "submitted"
    waited = ann.cli("wait", "--batch", "nov", "--json", status=1)
    assert [(r["id"], r["state"]) for r in json.loads(waited.stdout)] == [
        (jan, "completed"),
        (feb, "failed"),
    ]
    assert "1/2 completed · 1 failed" in waited.stderr and "[#" not in waited.stderr
    assert "(feb.csv): failed" in ann.cli("collect", "out", "--batch", "nov", status=1).stderr

    mended = ann.cli("retry", feb[:8], "--text", "Again", "--attach", "mended.csv").stdout.strip()
    assert ann.cli("retry", "--batch", "nov").stdout == ""
    assert "is completed" in bob.cli("approve", mended, jan, status=1).stderr
    assert bob.drain() and "2/2 completed" in ann.cli("wait", jan, feb).stderr
    rows = ann.json("collect", "out", "--batch", "nov")
    assert [(r["last_id"], r["is_new"]) for r in rows] == [(jan, False), (mended, True)]
    assert sorted(os.listdir(world.root / "out")) == ["feb", "jan"]
    assert tree(world.root / "out")["feb/files/out.txt"] == "ok\n"
    listed = {row["id"] for row in ann.json("list", "--batch", "nov")}
    assert listed == {jan, feb, mended, "smuggled"}

    program = api.Bus(ann.root)
    assert [(t.id, t.state) for t in program.wait_batch("nov")] == [
        (jan, "completed"),
        (mended, "completed"),
    ]
    assert program.collect(world.root / "out", [feb]) == {feb: world.root / "out/feb"}
    assert program.retry(jan, text="Once more").state == "submitted"


def test_wait_ends_behind_a_failure_or_a_question_even_outside_the_batch(world, ann):
    ann.add_agent(), ann.add_agent("broken", "false"), ann.add_agent("asker", shell(ASK))
    send(ann, "a", to="broken", batch="first"), send(ann, "b", after=["a"], batch="first")
    send(ann, "c", after=["b"]), send(ann, "q", to="asker", batch="asks")
    send(ann, "r", after=["q"], batch="asks"), send(ann, "x", "y", to="nobody", batch="idle")
    assert ann.drain()
    assert "cannot start until a person acts" in ann.cli("wait", "--batch", "nov", status=1).stderr
    assert "q asks: Which?" in ann.cli("wait", "--batch", "asks").stderr
    assert [task.state for task in api.Bus(ann.root).cancel_batch("asks")] == ["canceled"] * 2

    plan = (
        '[[task]]\nname="one"\nto="broken"\ntext="1"\n[[task]]\nname="two"\nto="echo"\ntext="2"\n'
    )
    (world.root / "plan.toml").write_text(plan + 'after=["one"]')
    send_plan(ann.bus, world.root / "plan.toml", "week"), ann.drain()
    again = ann.cli("send", "--plan", "plan.toml", "--batch", "week", "--wait", status=1)
    assert "0/2 completed · 1 failed · 1 blocked" in again.stderr

    ours, terminal = pty.openpty()
    command = [*PROGRAM, "--bus", ann.root, "wait", "--batch", "idle", "--timeout", "0.1"]
    assert subprocess.run(command, stderr=terminal).returncode == 1
    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(terminal)
    assert "...] 0/2 completed · 2 waiting" in shown and "x: No agent matches" in shown

    assert "no task 'z'" in ann.cli("cancel", "x", "z", status=2).stderr
    assert "no batch is named 'idel'" in ann.cli("cancel", "--batch", "idel", status=2).stderr
    assert "not both" in ann.cli("reject", "x", "--batch", "idle", status=2).stderr
    ann.cli("reject", "--batch", "idle"), ann.cli("cancel", "--batch", "first")
    assert [ann.state(task_id) for task_id in "xyb"] == ["rejected", "rejected", "canceled"]
    assert len(ann.cli("retry", "--batch", "idle").stdout.split()) == 2
