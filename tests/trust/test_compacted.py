"""Under the default policy, a compacted task counts for what it did before."""

from a2a_tui.operations import send
from a2a_tui.operations.compacting import compact
from a2a_tui.operations.trust.approving import approve
from a2a_tui.operations.trust.signatures import signatures_of


def test_it_is_verified_retried_and_revised(world, ann):
    (table := world.root / "in.txt").write_text("given")
    task = ann.send(attachments=[table])
    for again in (send.retry, lambda bus, task: send.iterate(bus, task, "again")):
        ann.drain()
        assert compact(ann.bus, 0)
        signed = signatures_of(world.join(f"new-{len(ann.states())}").bus, task)
        assert (signed.request.name, signed.response.name) == ("ann", "ann")
        child = again(ann.bus, task).id
        ann.drain()
        assert ann.state(child) == "completed"
    assert ann.json("audit")["findings"] == []


def test_a_retry_runs_only_if_the_strangers_task_was_approved(ann, bob):
    approved, refused = bob.send(), bob.send()
    approve(ann.bus, approved)
    ann.resolve("APPROVAL", "reject")
    ann.drain()
    assert compact(ann.bus, 0) == 2
    retries = [send.retry(ann.bus, task).id for task in (approved, refused)]
    ann.drain()
    assert [ann.state(task) for task in retries] == ["completed", "submitted"]
    assert f"It follows from {refused}, which is from bob," in ann.escalations()[0].detail
