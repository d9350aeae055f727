import json

import pytest

from a2a_tui.admin import compaction
from a2a_tui.admin.compaction import compact
from a2a_tui.admin.doctor import examine
from a2a_tui.cli.commands import work
from a2a_tui.cli.main import main
from a2a_tui.errors import InputError
from a2a_tui.queries.task_list import all_tasks, search
from a2a_tui.queries.time_travel import bus_at, stops
from a2a_tui.tasks import claim, submit
from a2a_tui.tasks.publish import publish
from tests.support.world import git, shell


@pytest.fixture
def done(world, ann):
    """Tasks t0 to t3, each with an attachment and an artifact, and t4, which revises t0."""
    ann.add_agent(
        command=shell('echo made > "$A2A_OUTPUT_DIR/out.txt"; ls "$A2A_CONTEXT_DIR"; true')
    )
    (world.root / "in.txt").write_text("given")
    for number in range(4):
        ann.send(f"word{number}", task_id=f"t{number}", attachments=[world.root / "in.txt"])
    ann.drain(jobs=4)
    revision = submit.iterate(ann.bus, "t0", "again").id
    ann.drain()
    return revision


def answered_at_tip(world):
    return {p[len("outbox/res_") : -5] for p in world.paths() if p.startswith("outbox/res_")}


def test_compacted_tasks_leave_the_tip_and_stay_readable_everywhere(world, ann, bob, done):
    bob.sync()
    before = bob.json("list"), bob.json("show", "t1"), search(bob.bus, "word1")
    ann.cli("compact", "--keep", "2")
    assert answered_at_tip(world) == {"t3", done}
    assert not [path for path in world.paths() if "t1" in path]
    bob.sync()
    for reader in (ann, bob, world.join("newcomer")):
        assert (
            reader.json("list"),
            reader.json("show", "t1"),
            search(reader.bus, "word1"),
        ) == before
        assert reader.show("t1").artifacts[0].read() == b"made\n"
        assert reader.is_clean and not (reader.root / "archive/t1.json").exists()
        assert reader.escalations() == []
    assert ann.json("audit")["findings"] == []


def test_several_compactions_add_up_on_a_clone_that_saw_none(world, ann, bob, done):
    assert compact(ann.bus, 0) == 5
    late = ann.send()
    ann.drain()
    assert (compact(ann.bus, 0), compact(ann.bus, 0)) == (1, 0)
    bob.sync()
    assert bob.states() == dict.fromkeys(["t0", "t1", "t2", "t3", done, late], "completed")


def test_the_past_shows_neither_more_nor_less(world, ann, done):
    then = git(world.remote, "rev-parse", "HEAD")
    ann.send()
    ann.drain()
    compact(ann.bus, 0)
    assert len(ann.states()) == 6
    assert {t.id for t in all_tasks(bus_at(ann.bus, then))} == {
        "t0",
        "t1",
        "t2",
        "t3",
        done,
    }


def test_what_an_open_task_builds_on_is_spared(world, ann, done):
    question = json.dumps({"status": "input-required", "question": "which?"})
    ann.add_agent("asker", shell(f"echo '{question}'"))
    ann.send(to="asker", task_id="asked")
    ann.drain()
    submit.iterate(ann.bus, done, "once more")
    compact(ann.bus, 0)
    assert answered_at_tip(world) == {"t0", done, "asked"}
    assert [e.kind for e in ann.escalations()] == ["QUESTION"]


def test_a_disputed_task_is_spared(world, ann, done):
    plain = world.plain_clone()
    plain.write("outbox/res_t1.json", json.dumps({"id": "t1", "result": {"text": "other"}}))
    plain.push()
    compact(ann.bus, 0)
    assert answered_at_tip(world) == {"t1"}
    assert [e.kind for e in ann.escalations()] == ["DUPLICATE_RESPONSE"]


def test_an_id_cannot_be_used_again(world, ann, done):
    compact(ann.bus, 0)
    with pytest.raises(InputError, match="already used"):
        world.join("newcomer").send(task_id="t1")
    plain = world.plain_clone()
    plain.drop("t1", recipient_id="echo")
    plain.push()
    ann.drain()
    assert "t1" not in answered_at_tip(world)
    assert [e.kind for e in ann.escalations()] == ["CONFLICT_EXISTS"]


def test_iterating_gives_plain_git_its_context_back(world, ann, done):
    before = git(world.remote, "ls-tree", "-r", "HEAD").splitlines()
    compact(ann.bus, 0)
    child = submit.iterate(world.join("newcomer").bus, done, "and again").id
    now = git(world.remote, "ls-tree", "-r", "HEAD").splitlines()
    assert {row for row in before if "t0" in row or done in row} <= set(now)
    assert answered_at_tip(world) == {"t0", done}
    ann.drain()
    assert "response.json" in ann.show(child).response["result"]["text"]
    assert ann.escalations() == [] and ann.json("audit")["findings"] == []


def test_a_compacted_id_does_not_come_to_mean_another_task(ann, done):
    compact(ann.bus, 0)
    ann.send(task_id="t10")
    assert ann.show("t1").task.id == "t1"
    with pytest.raises(InputError, match="could be any of 5"):
        ann.show("t")


def test_a_late_answer_is_weighed_against_the_compacted_one(world, ann, bob):
    bob.add_agent("late")
    task = ann.send(to="late")
    nonce = claim.take(bob.bus, task, "late")
    plain = world.plain_clone()
    plain.git("rm", f"processing/{task}.claim")
    plain.answer(task, source="processing")
    plain.push()
    assert compact(ann.bus, 0) == 1
    publish(bob.bus, task, nonce, {"text": "late"}, {})
    assert bob.resolve("DUPLICATE_RESPONSE", "replace").has_two_versions
    assert bob.show(task).request and bob.show(task).response["result"] == {"text": "late"}


def test_time_travel_names_a_compacted_task(ann):
    ann.add_agent()
    ann.cli("send", "Count the sheep", "--to", "echo")
    ann.drain()
    assert compact(ann.bus, 0) == 1
    assert "Send “Count the sheep”" in [stop.subject for stop in stops(ann.bus)]


def test_doctor_and_work_advise_it_by_the_widest_folder(ann, done, monkeypatch):
    advice = "10 entries in one folder slow each push"  # Five answers, and their envelopes.
    monkeypatch.setattr(compaction, "_WORTH_IT", 11)
    assert compaction.compaction_advice(ann.bus) == []
    monkeypatch.setattr(compaction, "_WORTH_IT", 10)
    (check,) = (check for check in examine(ann.bus) if check.name == "size")
    assert check.ok and advice in check.mend
    said = []
    monkeypatch.setattr(work, "say", said.append)
    monkeypatch.setattr(work, "on_any_stop", lambda stop: None)
    ann.send()
    assert main(["--bus", str(ann.root), "work", "--drain"]) == 0
    assert [advice in line for line in said if "compact" in line] == [True]


def test_a_worker_compacts_only_where_its_own_person_asked(world, ann, bob, done, monkeypatch):
    monkeypatch.setattr(compaction, "_WORTH_IT", 6)
    assert "at most 500" in bob.cli("compact", "--keep", "501", "--auto", status=2).stderr
    bob.cli("compact", "--keep", "5", "--auto")
    ann.drain()
    assert len(answered_at_tip(world)) == 5
    compaction.set_auto_keep(ann.bus, 1)
    assert compaction.compaction_advice(ann.bus) == []
    ann.send(task_id="new")
    pushes = ann.bus.branch.pushes
    ann.drain()
    assert ann.bus.branch.pushes - pushes == 2  # The claim and the answer, as ever.
    assert answered_at_tip(world) == {done, "new"}
    assert ann.json("audit")["findings"] == []
    bob.cli("compact", "--no-auto")
    assert compaction.auto_keep(bob.bus) is None


def test_a_refused_compaction_does_not_stop_the_queue(world, ann, done, monkeypatch):
    monkeypatch.setattr(compaction, "_WORTH_IT", 4)
    compaction.set_auto_keep(ann.bus, 0)
    world.hook("update", '! git log --format=%s "$2..$3" | grep -q ^Compact')
    task = ann.send()
    ann.drain()
    assert ann.state(task) == "completed" and len(answered_at_tip(world)) == 6
    assert ann.escalations() == []
