"""Under the default policy, a compacted task counts for what it did before."""

from a2a_tui.admin.compaction import compact
from a2a_tui.escalations.decide import approve
from a2a_tui.tasks import submit
from a2a_tui.trust.signature_status import signatures_of


def test_it_is_verified_retried_and_revised(world, ann):
    (table := world.root / "in.txt").write_text("given")
    task = ann.send(attachments=[table])
    for again in (submit.retry, lambda bus, task: submit.iterate(bus, task, "again")):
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
    retries = [submit.retry(ann.bus, task).id for task in (approved, refused)]
    ann.drain()
    assert [ann.state(task) for task in retries] == ["completed", "submitted"]
    assert f"It follows from {refused}, which is from bob," in ann.escalations()[0].detail
