"""Many requests go as one: a task for each file, retries, and the parcel that carries them."""

import pytest

from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.protocol import limits
from a2a_tui.tasks import submit
from a2a_tui.tasks.cancel import cancel_many
from a2a_tui.tasks.plan import checked_tasks, files_from, send_tasks
from tests.support.first_release import FirstRelease
from tests.support.world import shell


def files(world, count, content=b"a,b\n"):
    (folder := world.root / "invoices").mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{number:02}.csv").write_bytes(content + b"%d" % number)
    return sorted(folder.iterdir())


def test_each_file_gets_a_task_and_a_retry_can_change_it(world, ann):
    ann.add_agent("picky", shell("exit 1"))
    (rules := world.root / "rules.md").write_text("Be exact")
    paths = files(world, 3)
    sent = submit.send_each(
        ann.bus, [*paths, paths[0]], None, to="picky", attachments=[rules], priority=" HIGH"
    )
    (batch,) = {item.batch for item in sent}
    tasks = [ann.show(item.id).task for item in sent]
    assert batch.startswith("invoices-") and [t.name for t in tasks] == [p.name for p in paths]
    assert tasks[0].sent_at < tasks[1].sent_at < tasks[2].sent_at
    assert world.read(f"attachments/{sent[2].id}/02.csv") == "a,b\n2"
    assert world.read(f"attachments/{sent[2].id}/rules.md") == "Be exact"
    with pytest.raises(InputError, match="has not finished"):
        submit.retry_many(ann.bus, [sent[0].id])
    ann.drain()
    mended = submit.retry(ann.bus, sent[0].id, text="Once more", attachments=[paths[1]])
    task, request = ann.show(mended.id).task, ann.show(mended.id).request
    assert (task.title, task.batch, task.priority) == ("Once more", batch, "high")
    assert [each["name"] for each in request["params"]["attachments"]] == ["01.csv"]
    again = submit.retry_many(ann.bus, [sent[1].id, sent[2].id, sent[1].id[:8]])
    assert [ann.show(item.id).task.retry_of for item in again] == [sent[1].id, sent[2].id]


def pushes(world):
    world.hook("post-receive", f"echo >> {world.root}/pushes")
    (log := world.root / "pushes").touch()
    return lambda: len(log.read_text())


def test_offline_they_wait_as_one_file_and_then_make_one_commit(world, ann):
    old = FirstRelease(world, "old")
    ann.add_agent()
    count, before = pushes(world), len(world.subjects())
    world.go_down()
    sent = submit.send_each(ann.bus, files(world, 40), "Check", to="echo", batch="nov")
    assert all(not item.delivered and item.notice.startswith("queued") for item in sent)
    (name,) = ann.bus.spool.names()
    assert ann.states() == {item.id: "submitted" for item in sent}
    data = (ann.bus.spool.directory / name).read_bytes()
    world.come_up()
    (old_spool,) = world.root.glob("old-home/state/*/spool")
    (stranger := old_spool / name).write_bytes(data)
    old.cli("sync")
    assert stranger.exists() and count() == 0
    ann.sync()
    assert count() == 1 and world.subjects()[before:] == [f"Send {sent[0].id} and 39 more"]
    # As after a kill between the push and the parcel's removal.
    (ann.bus.spool.directory / name).write_bytes(data)
    ann.sync()
    assert count() == 1 and ann.bus.spool.names() == [] and ann.escalations() == []
    assert ann.is_clean and ann.json("audit")["findings"] == []


def test_a_damaged_parcel_sends_none_of_its_tasks_and_stops_no_other(world, ann):
    world.go_down()
    sent = submit.send_each(ann.bus, files(world, 3), "Check")
    other = ann.send()
    path = ann.bus.spool.directory / ann.bus.spool.names()[0]
    path.write_bytes(path.read_bytes().replace(b"a,b\n2", b"\0" * 5))
    world.come_up()
    (damage,) = ann.sync().damaged
    assert sent[0].id in damage.detail and "tasks sent with it" in damage.detail
    assert list(ann.states()) == [other] and path.exists()


@pytest.mark.parametrize("action", ["publish", "discard"])
def test_a_secret_holds_them_all_under_one_escalation(world, ann, action):
    ann.add_agent()
    paths = files(world, 4)
    for path in paths[1], paths[3]:
        path.write_text(f"{path.name} ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6")
    sent = submit.send_each(ann.bus, paths, "Check", to="echo")
    assert all(item.refused for item in sent) and len({item.notice for item in sent}) == 1
    assert not [path for path in world.paths() if path.startswith("attachments/")]
    assert all(ann.show(item.id).task.is_quarantined for item in sent)
    case = ann.resolve("SECRET", action)
    assert all(words in case.detail for words in ("01.csv", "03.csv", "all 4 tasks"))
    assert len(ann.states()) == (4 if action == "publish" else 0) and ann.bus.spool.all() == []


def test_a_held_plan_can_be_canceled_whole_or_sent_again_once_mended(world, ann):
    (path,) = files(world, 1, b"ghp_" + b"aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6 ")
    tasks = checked_tasks([{"name": "a", "text": "A"}, {"name": "b", "attach": path}])
    held, _ = (send_tasks(ann.bus, tasks, files_from(world.root), "w") for _ in range(2))
    assert len(ann.escalations()) == 1
    results = cancel_many(ann.bus, [item.id for item in held])
    assert all("the 1 other held with it" in str(result) for result in results)
    assert ann.states() == {} and ann.escalations() == []
    assert send_tasks(ann.bus, tasks, files_from(world.root), "w")[0].refused
    path.write_text("clean")
    assert all(item.delivered for item in send_tasks(ann.bus, tasks, files_from(world.root), "w"))
    assert world.read(f"attachments/{held[1].id}/00.csv") == "clean"


def test_a_batch_reads_like_other_work_but_not_like_itself(world, ann):
    ann.add_agent()
    text = "Round all the prices to whole cents"

    def notice(path, batch):
        return submit.send(ann.bus, text, to="echo", params={"scope": [path]}, batch=batch).notice

    assert [notice("a.py", "prices"), notice("b.py", "prices")] == [None, None]
    assert "reads like" in notice("c.py", "other")


def test_bad_input_sends_nothing(world, ann, monkeypatch):
    paths = files(world, 2)
    for given, options, words in [
        ([], {}, "no files"),
        ([*paths, world.root / "gone.csv"], {}, "gone.csv: there is no such file"),
        (paths * 2501, {}, "the limit is 5,000"),
        (paths, {"batch": ""}, "no usable batch name"),
        (paths, {"batch": "a\nb"}, "no usable batch name"),
        (paths, {"priority": "now"}, "no priority"),
        (paths, {"after": ["nothing"]}, "no task 'nothing'"),
        (paths, {"attachments": {"01.csv": Blob.of(b"")}}, "two attachments are named 01.csv"),
    ]:
        with pytest.raises(InputError, match=words):
            submit.send_each(ann.bus, given, "Check", **options)
    monkeypatch.setattr(limits, "TASK_BYTES", 7)
    with pytest.raises(InputError, match="the limit for one send"):
        submit.send_each(ann.bus, paths, "Check")
    assert ann.states() == {}


def test_it_can_wait_for_a_task_that_this_clone_has_not_fetched(world, ann):
    bob = world.join("bob")
    first = ann.send()
    assert bob.show(bob.send(after=[first[:8]])).task.after == (first,)
