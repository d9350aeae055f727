"""Senders take turns, and each one's tasks start by its own priorities."""

from a2a_tui.worker.worker import Until, Worker
from tests.tasks.test_dependencies import send


def answered(world):
    return [line.split()[1] for line in world.subjects() if line.startswith("Processed")]


def test_one_senders_tasks_start_by_priority_and_then_by_age(world, ann):
    ann.add_agent()
    for task_id, priority in (("low", "low"), ("first", None), ("high", "High"), ("second", "x")):
        send(ann, task_id, priority=priority)
    assert ann.drain()
    assert answered(world) == ["high", "first", "second", "low"]


def test_neither_priority_nor_numbers_nor_many_names_starve_another_sender(world, ann, bob):
    ann.add_agent()
    plain = world.plain_clone()
    for number in range(6):
        plain.drop(f"p{number}", sender_id=f"name{number}", priority="high", recipient_id="echo")
    plain.push()
    send(bob, "b0", priority="low"), send(bob, "b1", priority="low")
    for _ in range(5):  # As cron would, with nothing remembered.
        assert Worker(ann.bus, until=Until.ONE_TASK).run()
    assert answered(world) == ["p0", "b0", "p1", "b1", "p2"]
