"""A finished run leaves the journal at once, and its files go while the worker carries on."""

import threading

from a2a_tui.local import run_journal
from a2a_tui.system.files import remove_tree


def test_a_slow_removal_delays_no_task_and_ends_before_the_worker_does(ann, monkeypatch):
    ann.add_agent(jobs=1)
    tasks = [ann.send() for _ in range(3)]
    runs, begun, all_begun = ann.bus.runs, [], threading.Event()

    def remove_slowly(scratch):
        begun.append(scratch.name not in {run.nonce for run in runs.all()})
        if len(begun) == len(tasks):
            threading.Timer(0.5, all_begun.set).start()
        if all_begun.wait(60):
            remove_tree(scratch)

    monkeypatch.setattr(run_journal, "remove_tree", remove_slowly)
    ann.drain()
    assert [ann.state(task) for task in tasks] == ["completed"] * 3
    assert begun == [True] * 3
    assert not list((ann.bus.clone.state / "runs").iterdir())
