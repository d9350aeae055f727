import pytest

from a2a_tui.local.run_journal import Run
from a2a_tui.tasks import claim
from a2a_tui.tasks.cancel import cancel
from a2a_tui.worker.worker import Until, Worker


def by_a_person(ann, task, nonce):
    claim.give_back(ann.bus, task, nonce)


def after_a_death(ann, task, nonce):
    ann.bus.runs.record(Run(nonce, task, "a-dead-worker", None))
    Worker(ann.bus, until=Until.DRAINED, stands_by=lambda: True).run()


@pytest.mark.parametrize("release", [by_a_person, after_a_death])
@pytest.mark.parametrize(("asker", "state"), [("ann", "canceled"), ("bob", "submitted")])
def test_a_claim_that_is_given_back_heeds_only_a_trusted_cancel(ann, bob, release, asker, state):
    nonce = claim.take(ann.bus, task := ann.send(), "echo")
    cancel({"ann": ann, "bob": bob}[asker].bus, task)
    release(ann, task, nonce)
    assert ann.state(task) == state
