"""One answer per task, none started early, and nothing lost or stranded, whatever fails.

`A2A_TUI_MODEL_RUNS=40 pytest -s tests/faults/test_model.py` is the long run, and
`A2A_TUI_MODEL_SEED` gives it other histories. A failure prints its steps and keeps its clones.

Four workers on three real clones go through simulated kills, failed writes, lost acknowledgements,
partitions, plain git and decisions. Further tests break one rule each, to show that the checks
notice.
"""

import itertools
import os
import secrets
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.errors import FlakyFailure
from hypothesis.stateful import run_state_machine_as_test

from a2a_tui.bus import spool_delivery
from a2a_tui.bus.task_record import Record
from a2a_tui.protocol.task import State
from a2a_tui.tasks import readiness, unblock
from a2a_tui.tasks.submit import send
from a2a_tui.worker import claiming
from tests.faults.model import BusModel, ClaimModel, DependencyModel
from tests.faults.model_cluster import Cluster
from tests.faults.model_faults import FullDisk, Kill
from tests.support.world import git

LONG_RUNS = int(os.environ.get("A2A_TUI_MODEL_RUNS", 0))


def explore(model, directory, runs, steps):
    totals = Counter()

    @seed(int(os.environ.get("A2A_TUI_MODEL_SEED", 0)))
    def machine():
        return model(directory, totals)

    chosen = settings(
        max_examples=runs,
        stateful_step_count=steps,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # Shrinking would take hours on real clones.
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    try:
        run_state_machine_as_test(machine, settings=chosen)
    except FlakyFailure as failures:
        # Real ids and times can shift a kill by a write on replay. It failed all the same.
        raise failures.exceptions[0] from failures
    finally:
        print(dict(totals))
    return totals


@pytest.mark.timeout(0 if LONG_RUNS else 900)
def test_one_answer_and_nothing_lost_whatever_fails(tmp_path):
    totals = explore(BusModel, tmp_path, LONG_RUNS or 6, 50 if LONG_RUNS else 30)
    events = "handlers", "kills", "bad pushes", "decisions", "dependents run"
    assert all(totals[event] for event in events)


@pytest.mark.timeout(0 if LONG_RUNS else 900)
@pytest.mark.parametrize(("fault", "event"), [(Kill, "kills"), (FullDisk, "failed writes")])
def test_a_fault_at_each_write_of_a_task_needs_no_person(tmp_path, fault, event):
    with closing(Cluster(tmp_path)) as cluster:
        node, seen = cluster.nodes[0], cluster.ledger.seen

        def work():
            node.turn()
            node.finish()
            node.turn()

        for count, writes in enumerate(itertools.count(0, 1 if LONG_RUNS else 11), start=1):
            cluster.attempt(node, lambda: (send(node.bus, "hi", to="echo"), work()), fault(writes))
            node.restart()
            work()
            if seen[event] < count:
                break
        cluster.heal()
        print(dict(seen))
        assert seen[event] > 2
        assert (seen["decisions"], seen["rivals"]) == (0, 0)
        assert git(node.root, "status", "--porcelain") == ""


def test_the_model_fails_when_the_nonce_is_constant(tmp_path, monkeypatch):
    constant = secrets.token_hex(16)  # It marks processes, so other test runs must not share it.
    monkeypatch.setattr(claiming, "new_nonce", lambda: constant)
    # Either two workers take one claim for their own, or one takes two of its runs for one.
    with pytest.raises(AssertionError, match=r"no accepted claim of its own|never come to rest"):
        explore(ClaimModel, tmp_path, 100, 15)


def test_the_model_fails_when_a_task_that_runs_counts_as_completed(tmp_path, monkeypatch):
    def hasty(*arguments, real=readiness.outcome_of):
        found = real(*arguments)
        return replace(found, state=State.COMPLETED) if found.state is State.WORKING else found

    monkeypatch.setattr(readiness, "outcome_of", hasty)
    with pytest.raises(AssertionError, match="early, before"):
        explore(DependencyModel, tmp_path, 100, 15)


def test_the_model_fails_when_nobody_moves_a_waiting_task(tmp_path, monkeypatch):
    monkeypatch.setattr(unblock, "stop_waiting", lambda draft, record: None)
    with pytest.raises(AssertionError, match="is stranded"):
        explore(DependencyModel, tmp_path, 100, 15)


def test_the_model_fails_without_the_check_at_publishing(tmp_path, monkeypatch):
    class AlwaysHeld(Record):
        def is_claimed_by(self, nonce):
            return True

    monkeypatch.setattr(spool_delivery, "Record", AlwaysHeld)
    with pytest.raises(AssertionError, match=r"a second answer|without holding|the finished"):
        explore(ClaimModel, tmp_path, 100, 15)
