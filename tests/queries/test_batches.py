"""Reading a batch, acting on many tasks in one push, and collecting their answers."""

import json

import pytest

from a2a_tui.admin.compaction import compact
from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.bus.new_request import compose
from a2a_tui.errors import InputError
from a2a_tui.escalations import decide
from a2a_tui.git.blob import Blob
from a2a_tui.queries.batches import batch_tasks, read_batch, summarize
from a2a_tui.queries.collect import collect
from a2a_tui.tasks.cancel import cancel_many
from a2a_tui.tasks.post import post
from a2a_tui.tasks.submit import iterate, reply, retry
from tests.support.world import Participant, request, response, shell

ASK = """echo '{"status": "input-required", "question": "Which?"}'"""


def send(sender, *ids, to="echo", batch="nov", attach=None, **more):
    files = {attach: Blob.of(b"1,2\n")} if attach else {}
    fields = {"method": "m", "recipient_id": to, "batch": batch, **more}
    composed = [compose(sender.bus.me, fields | {"params": {"text": i}}, files, i) for i in ids]
    post(sender.bus, composed)


def count_pushes(world):
    world.hook("post-receive", f"echo >> {world.root}/pushes")
    return lambda: len((world.root / "pushes").read_text())


def statuses(batch):
    return {member.id: member.status for member in batch.members}


def done(results):
    return [result.id for result in results if result.is_done]


def tree(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_text() for path in files}


def test_a_task_counts_once_through_questions_retries_and_revisions(world, ann):
    ann.add_agent(), ann.add_agent("flaky", shell(f"test -e {world.root}/mended"))
    ann.add_agent("asker", shell(f'test -n "$A2A_CONTEXT_DIR" || {ASK}'))
    send(ann, "z", to="flaky"), send(ann, "b", after=["z"]), send(ann, "a", after=["b"])
    send(ann, "q", to="asker"), send(ann, "ok"), send(ann, "other", batch="dec")
    assert ann.drain()
    batch = read_batch(ann.bus, "nov")
    assert batch.progress == "1/5 completed · 1 failed · 2 blocked · 1 asking"
    graph = [(m.id, m.after, m.depth) for m in batch.members if m.id in "zba"]
    assert graph == [("z", (), 0), ("b", ("z",), 1), ("a", ("b",), 2)]
    retry(ann.bus, "z"), reply(ann.bus, "q", "That one"), iterate(ann.bus, "ok", "Again")
    assert read_batch(ann.bus, "nov").progress == "1/5 completed · 4 waiting"
    assert ann.drain() and read_batch(ann.bus, "nov").failed == 1
    (world.root / "mended").touch()
    mending = retry(ann.bus, "z").id
    assert ann.drain() and compact(ann.bus, 0)
    batch = summarize("nov", batch_tasks(ann.bus, "nov"))
    assert (batch.progress, batch.is_finished) == ("5/5 completed", True)
    assert [member.current.id for member in batch.members if member.id == "z"] == [mending]
    with pytest.raises(InputError, match="no batch is named 'Nov'"):
        read_batch(ann.bus, "Nov")


def test_a_stranger_can_neither_join_a_batch_nor_mend_its_failures(world, ann, bob):
    bob.add_agent("broken", "false")
    ann.sync(), send(ann, "a", to="broken")
    assert bob.drain()
    eve = world.join("eve")
    eve.add_agent()
    send(eve, "smuggled"), send(eve, "fake", retry_of="a")
    assert eve.drain()
    plain = world.plain_clone()
    plain.drop("forged", sender_id="ann", batch="nov", retry_of="a")
    plain.answer("forged"), plain.push()
    ann.sync(), bob.sync()
    batch = read_batch(ann.bus, "nov")
    assert statuses(batch) == {"a": "failed"}
    assert batch.notice.startswith("left out: 3 tasks that ann (unverified), eve sent")
    with pytest.raises(InputError, match="has tasks from ann, eve; say whose"):
        read_batch(bob.bus, "nov")
    assert statuses(read_batch(bob.bus, "nov", "ann")) == {"a": "failed"}
    retry(bob.bus, "a"), ann.sync()  # His agent failed it, so he may mend it.
    assert statuses(read_batch(ann.bus, "nov")) == {"a": "waiting"}


def test_each_action_on_many_is_one_push_and_approval_stays_bound_to_what_was_seen(world, ann, bob):
    bob.add_agent(trust=[])
    ann.sync(), send(ann, *"abcdefg"), send(ann, "h", "i", after=["g"])
    send(ann, "x", "y", to="nobody"), bob.sync()
    plain = world.plain_clone()
    plain.drop("c", params={"text": "something else"}, recipient_id="echo"), plain.push()
    pushes = count_pushes(world)
    results = decide.approve_many(bob.bus, ["a", "b", "c", "h", "missing"])
    assert (done(results), pushes()) == (["a", "b", "h"], 1)
    assert "changed since it was shown" in results[2].message
    assert done(decide.reject_many(bob.bus, ["d", "e", "missing"], "no")) == ["d", "e"]
    assert done(cancel_many(bob.bus, ["d", "g", "h", "i"])) == ["g", "h", "i"]
    assert done(decide.assign_many(bob.bus, ["x", "y", "d"], "echo")) == ["x", "y"]
    shown = [case.id for case in bob.escalations() if case.task_id in "fx"]
    assert done(decide.resolve_many(bob.bus, [*shown, "0000"], "approve", "fine")) == shown
    assert pushes() == 5 and bob.drain()
    completed = [task_id for task_id, state in bob.states().items() if state == "completed"]
    assert sorted(completed) == ["a", "b", "f", "x"]
    assert {bob.state(task_id) for task_id in "ghi"} == {"canceled"}
    findings = json.loads(bob.cli("audit", "--json", status=1).stdout)["findings"]
    assert [finding["path"] for finding in findings] == ["inbox/c.json"]


def test_the_index_follows_new_compacted_and_unsent_tasks_and_reads_only_the_batch(world, ann):
    def read(name="nov"):
        bus = open_bus(ann.root)
        return bus, {task.id: task.state for task in batch_tasks(bus, name)}

    ann.add_agent(), send(ann, "a", "b"), send(ann, "other", batch="dec")
    assert read()[1] == {"a": "submitted", "b": "submitted"}
    assert ann.drain() and compact(ann.bus, 0)
    plain = world.plain_clone()
    plain.drop("odd", batch="\udc80'"), plain.push(), ann.sync()
    world.go_down()
    revision = iterate(ann.bus, "a", "Again").id
    bus, states = read()
    assert states == {"a": "completed", "b": "completed", revision: "submitted"}
    assert not bus.catalog._listing and read("\udc80'")[1] == {"odd": "submitted"}
    assert len(Participant(world, open_bus(ann.root)).states()) == 5


def test_retrying_many_failures_keeps_the_commit_that_signs_a_waiting_request(world, ann):
    ann.add_agent(), ann.add_agent("broken", "false")
    send(ann, "a"), send(ann, "b", "c", to="broken", after=["a"]), send(ann, "d", after=["b", "c"])
    assert ann.drain()
    ids = [case.id for case in ann.escalations()]
    assert len(done(decide.resolve_many(ann.bus, ids, "retry", "again"))) == 2
    assert world.subjects()[-3:-1] == [
        "Sign requests that must wait",
        "Decide several escalations: retry",
    ]
    assert ann.drain()
    ids = [case.id for case in ann.escalations()]
    assert len(done(decide.resolve_many(ann.bus, ids, "cancel", "enough"))) == 1
    assert ann.state("d") == "canceled" and ann.json("audit")["findings"] == []


def test_collect_gives_safe_names_overwrites_nothing_and_repeats_nothing(world, ann):
    plain, out, outside = world.plain_clone(), world.root / "out", world.root / "outside"
    attached = {"attachments": [{"name": "../../Jan 1.csv", "path": "attachments/x"}]}
    for task_id in "abc":
        plain.write(f"inbox/{task_id}.json", request(task_id, params=attached))
    plain.answer("a", "first"), plain.answer("b", "second")
    for name in ("a b.txt", "A_b.txt", "-rf/.hidden", "response.json"):
        plain.write(f"outbox/a/{name}", name)
    (plain.root / "outbox/a/link").symlink_to(outside)
    plain.push(), ann.sync(), compact(ann.bus, 0)
    out.mkdir(), outside.mkdir(), (out / "Jan_1").symlink_to(outside)
    first, second, third = collect(ann.bus, out, ["a", "b", "c"])
    assert (first.folder, first.is_new, second.folder) == (out / "Jan_1-a", True, out / "Jan_1-b")
    assert third.folder is None and third.problem.startswith("not finished yet")
    assert tree(first.folder) == {
        "answer.txt": "first\n",
        "response.json": response("a", "first"),
        "files/A_b.txt": "A_b.txt",
        "files/a_b-2.txt": "a b.txt",
        "files/rf/hidden": "-rf/.hidden",
        "files/response.json": "response.json",
    }
    (out / "Jan_1").unlink(), (first.folder / "answer.txt").write_text("my notes")
    before = tree(out)
    (second.folder / "answer.txt").unlink()
    assert [each.is_new for each in collect(ann.bus, out, ["a", "b"])] == [False, True]
    assert tree(out) == before
    (first.folder / "files").rename(world.root / "moved")
    (first.folder / "files").symlink_to(outside)
    assert "is a link" in collect(ann.bus, out, ["a"])[0].problem and tree(outside) == {}
