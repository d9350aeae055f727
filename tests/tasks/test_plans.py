"""A plan goes whole, and once for each batch name."""

import pytest

from a2a_tui.admin.compaction import compact
from a2a_tui.errors import InputError
from a2a_tui.protocol import limits
from a2a_tui.tasks.plan import send_plan

WEEKLY = """
[[task]]
name = "draft"
text = '''Write
it up'''
to = "echo"
after = ["fetch"]
priority = "high"

[[task]]
name = "fetch"
to = "echo"
attach = ["data/orders.csv"]
params = { since = 2026-11-02 }
"""


def written(world, text=WEEKLY, folder="plans"):
    (world.root / folder / "data").mkdir(parents=True, exist_ok=True)
    (world.root / folder / "data" / "orders.csv").write_text("id\n1\n")
    (path := world.root / folder / "weekly.toml").write_bytes(text.encode())
    return path


def task(name, more=""):
    return f'[[task]]\nname = "{name}"\ntext = "Do"\n{more}\n'


def test_a_bad_plan_is_refused_with_the_task_and_the_cause(world, ann):
    before = world.subjects()
    circle = "".join(task(f"t{n}", f'after = "t{(n + 1) % 3000}"') for n in range(3000))
    for text, words in [
        (task("a", 'after = ["b"]') + task("b", 'after = ["a"]'), "circle: a after b after a"),
        (task("a", 'after = ["a"]'), "task 'a': .* circle: a after a"),
        (circle, "circle: t0 after t1 after .* t5 after … after t0$"),
        (task("fetch") + task("b", 'after = "Fetch"'), "task 'b': .*did you mean 'fetch'"),
        (task("a") + task("a"), "two tasks are named 'a'"),
        (task("../a"), "'../a' is no usable name"),
        (task("a", 'atach = "x"'), "task 'a': there is no key 'atach'; did you mean 'attach'"),
        (task("a") + '[[task]]\ntext = "Do"', "task number 2: it has no name"),
        (task("a", "to = 3"), "task 'a': to must be a text"),
        (task("a", "after = [1]"), "task 'a': after must be a text in quotes, or a list"),
        (task("a", "params = { x = nan }"), "task 'a': params must be JSON"),
        (task("a", 'priority = "urgent"'), "task 'a': 'urgent' is no priority"),
        (task("a", 'method = ""'), "task 'a': .*method"),
        (task("a") + task("b", 'attach = "gone.csv"'), "task 'b': .*gone.csv: there is no such"),
        ('[[task]]\nname = "a"', "task 'a': there is nothing to send"),
        ('[task]\nname = "a"', "in double brackets"),
        ('[[tasks]]\nname = "a"', "a plan has no 'tasks'"),
        ("", "has no tasks"),
        (task("a", "to = echo"), "line 4"),
        ("[[task]]\n" * (limits.BATCH_TASKS + 1), "5,001 tasks, and the limit is 5,000"),
        ("#" * (limits.PLAN_BYTES + 1), "over 4 MiB"),
    ]:
        with pytest.raises(InputError, match=f"weekly.toml: .*{words}"):
            send_plan(ann.bus, written(world, text), "w45")
    with pytest.raises(InputError, match="No such file"):
        send_plan(ann.bus, world.root / "none.toml")
    assert world.subjects() == before and ann.bus.spool.all() == []


def test_a_plan_runs_in_order_and_without_a_batch_name_runs_anew(world, ann):
    ann.add_agent()
    draft, fetch = send_plan(ann.bus, written(world))
    row = ann.show(draft.id).task
    assert (row.name, row.after, row.priority) == ("draft", (fetch.id,), "high")
    assert row.batch == draft.batch and row.batch.startswith("weekly-")
    assert ann.show(fetch.id).request["params"]["since"] == "2026-11-02"
    assert ann.drain() and set(ann.states().values()) == {"completed"}
    assert not {item.id for item in send_plan(ann.bus, written(world))} & {draft.id, fetch.id}


def ids(sent):
    return [item.id for item in sent]


def test_two_senders_who_were_both_offline_run_it_once(world, ann):
    ann.add_agent()
    bob, late = world.join("bob"), world.join("late")
    as_notepad_saves_it = "\ufeff# Mondays\n" + WEEKLY.replace("\n", "\r\n")
    world.go_down()
    first = send_plan(ann.bus, written(world), "w45")
    again = send_plan(ann.bus, written(world), "w45")
    second = send_plan(bob.bus, written(world, as_notepad_saves_it, "elsewhere"), "w45")
    assert ids(first) == ids(again) == ids(second) and len(ann.bus.spool.names()) == 1
    assert again[0].is_repeat and not again[0].delivered
    world.come_up()
    assert ann.drain()
    bob.sync()
    assert bob.states() == dict.fromkeys(ids(first), "completed")
    assert bob.escalations() == [] and bob.bus.spool.all() == []
    assert compact(ann.bus, 0) == 2
    before = world.subjects()
    for sender in late, ann:
        sent = send_plan(sender.bus, written(world), "w45")
        assert ids(sent) == ids(first) and all(s.is_repeat and s.delivered for s in sent)
        assert sent[0].notice.startswith("ann has already sent this plan as batch w45")
        assert "differs" not in sent[0].notice
    assert world.subjects() == before


def test_the_sender_hears_of_a_changed_file_a_changed_plan_and_a_mistyped_agent(world, ann):
    ann.add_agent()
    first = send_plan(ann.bus, path := written(world), "w45")
    assert [item.notice for item in first] == [None, None]
    (path.parent / "data" / "orders.csv").write_text("id\n2\n")
    again = send_plan(ann.bus, path, "w45")
    assert ids(again) == ids(first) and "what was sent then: orders.csv" in again[0].notice
    changed = send_plan(ann.bus, written(world, WEEKLY.replace('"echo"', '"ecko"', 1)), "w45")
    assert not {*ids(changed)} & {*ids(first)} and len(ann.states()) == 4
    assert "w45 already had 2 tasks" in changed[0].notice and "ecko" in changed[0].notice


def test_other_work_under_one_of_its_ids_is_a_conflict(world, ann):
    plain = world.plain_clone()
    world.go_down()
    _, fetch = send_plan(ann.bus, written(world), "w45")
    world.come_up()
    plain.drop(fetch.id), plain.push()
    ann.sync()
    assert ("CONFLICT_EXISTS", fetch.id) in [(e.kind, e.task_id) for e in ann.escalations()]
