from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.protocol.task_tree import tree_rows


def drawn(parents, **options):
    tasks = [Task(id, State.COMPLETED, Queue.OUTBOX, id, parent_id=p) for id, p in parents.items()]
    return [row.guide + row.task.id for row in tree_rows(tasks, **options)]


def test_siblings_branch_from_one_parent():
    parents = {"a": None, "b": "a", "c": "a", "d": "b"}
    assert drawn(parents) == ["a", "├ b", "│ └ d", "└ c"]
    assert drawn(parents, collapsed={"b"}) == ["a", "├ b", "└ c"]


def test_orphans_and_cycles_are_shown_once():
    assert drawn({"lost": "gone", "a": "b", "b": "a", "self": "self"}) == [
        "lost",
        "a",
        "└ b",
        "self",
    ]


def test_a_long_chain_needs_no_recursion():
    assert len(drawn({str(n): str(n - 1) for n in range(5000)})) == 5000
