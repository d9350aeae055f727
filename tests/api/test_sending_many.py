"""Plans, dependencies and a task for each file, from Python."""

import pytest

from a2a_tui.api import Bus, InputError


def test_a_plan_as_a_list_or_a_file_is_the_same_plan(world, ann):
    ann.add_agent()
    bus, data = Bus(ann.root), world.root / "a.csv"
    data.write_text("id\n")
    tables = [{"name": "a", "to": "echo", "attach": data}, {"name": "b", "text": "B", "after": "a"}]
    a, b = bus.send_plan(tables, batch="w45")
    assert (b.name, b.batch, b.state, b.delivered) == ("b", "w45", "submitted", True)
    (each,) = bus.send_each(world.root.glob("*.csv"), to="echo", after=a.id, priority="low")
    assert each.name == "a.csv" and "waits for" in each.problem
    assert "waits for" in bus.send("Last", to="echo", after=[each.id], batch=each.batch).problem
    ann.drain()
    (plan := world.root / "plan.toml").write_text(
        "task = [{name='a', to='echo', attach=['a.csv']}, {name='b', text='B', after=['a']}]"
    )
    again = bus.send_plan(plan, batch="w45")
    assert [task.id for task in again] == [a.id, b.id] and again[0].state == "completed"
    with pytest.raises(InputError, match="task 'a': params must be JSON"):
        bus.send_plan([{"name": "a", "params": {"x": object()}}])
