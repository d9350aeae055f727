import pytest

from a2a_tui.errors import InputError
from a2a_tui.escalations.decide import list_escalations
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.task_list import all_tasks
from a2a_tui.queries.task_timeline import timeline
from a2a_tui.queries.time_travel import bus_at
from a2a_tui.tasks.submit import send
from a2a_tui.tasks.sync import sync
from tests.support.world import response


def seen(bus):
    return (
        all_tasks(bus),
        [task_detail(bus, task.id).response for task in all_tasks(bus)],
        [timeline(bus, task_id) for task_id in ("one", "two")],
        [escalation.id for escalation in list_escalations(bus)],
    )


def test_each_commit_reads_as_it_did_when_it_was_the_tip(world, ann):
    plain, then = world.plain_clone(), {}
    for change in (
        lambda: plain.drop("one"),
        lambda: plain.answer("one", "first"),
        lambda: plain.write("outbox/res_one.json", response("one", "overwritten")),
        lambda: plain.drop("two"),
        lambda: plain.git("rm", "outbox/res_one.json"),
    ):
        change()
        plain.push()
        ann.sync()
        then[ann.bus.tip().commit] = seen(ann.bus)
    assert len({repr(view) for view in then.values()}) == 5
    ann.drop("unsent")
    present = seen(ann.bus)
    for commit, view in then.items():
        assert seen(bus_at(ann.bus, commit[:9])) == view
    assert seen(ann.bus) == present


def test_the_past_refuses_writes_and_ignores_later_commits(ann):
    first = ann.send("First")
    past = bus_at(ann.bus, "now")
    assert past.as_of and ann.bus.as_of is None
    for write in (lambda: send(past, "No"), lambda: sync(past)):
        with pytest.raises(InputError, match="read-only"):
            write()
    before = timeline(past, first)
    ann.add_agent()
    ann.drain()
    assert len(timeline(ann.bus, first)) > len(before)
    assert timeline(past, first) == before
    assert list(ann.states()) == [first]


def test_dates_and_revisions_on_the_command_line(world, ann, monkeypatch):
    plain = world.plain_clone()
    for day, change in ((1, lambda: plain.drop("one")), (3, lambda: plain.answer("one", "Ответ"))):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2090-01-0{day}T12:00:00Z")
        change()
        plain.push()
    ann.sync()
    assert [row["state"] for row in ann.json("list", "--at", "2090-01-02")] == ["submitted"]
    assert ann.json("show", "one", "--at", "HEAD~1")["response"] is None
    assert ann.json("tree", "--at", "2089-01-01") == []
    assert [row["id"] for row in ann.json("list", "--search", "ответ")] == ["one"]
    assert ann.json("list", "--search", "ответ", "--at", "HEAD~1") == []
    ann.git("tag", "yesterday")
    ann.git("commit", "--allow-empty", "-m", "Not pushed")
    for when, cause in (
        ("1999-01-01", "did not exist then"),
        ("whenever", "neither a commit"),
        ("", "neither a commit"),
        ("HEAD^{tree}", "neither a commit"),
        ("yesterday", "both a date and the commit"),
        ("HEAD", "not in this bus's history"),
    ):
        with pytest.raises(InputError, match=cause):
            bus_at(ann.bus, when)
