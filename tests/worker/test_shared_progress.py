"""One line of progress rides on the renewal of a lease."""

import json
import threading
from contextlib import contextmanager

from a2a_tui.bus.task_record import Record
from a2a_tui.protocol.claim import Claim
from a2a_tui.queries.live_progress import progress_here
from a2a_tui.worker.shared_progress import line_to_share
from tests.quarantine.fakes import TOKEN
from tests.support.first_release import FirstRelease
from tests.support.gates import add_gated
from tests.support.world import eventually


@contextmanager
def working(participant, gate, tasks):
    worker = threading.Thread(target=participant.drain, kwargs={"jobs": tasks})
    worker.start()
    try:
        yield
    finally:
        gate.touch()
        worker.join()


def test_the_line_is_in_renewals_alone_and_the_first_release_bears_it(world, ann, bob):
    gate = add_gated(bob, says="page 3 of 9", share_progress=True, lease=3)
    ann.sync()
    task = ann.send(to="slow")
    before = len(world.subjects())
    with working(bob, gate, 1):
        eventually(lambda: (claim := Record(bob.bus.tip(), task).claim) and claim.shared_progress)
        ann.sync()
        old = FirstRelease(world, "old")
    assert ann.json("show", task)["shared_progress"] == "page 3 of 9"
    assert "[says: page 3 of 9]" in ann.cli("list").stdout
    others = [subject for subject in world.subjects()[before:] if task not in subject]
    assert set(others) - {s for s in others if "old" in s} == {"Renew leases"}
    assert "page 3 of 9" in (old.root / "processing" / f"{task}.claim").read_text()
    assert old.json("show", task)["state"] == "working"
    assert old.json("audit")["findings"] == []
    old.root = bob.root
    assert "slow" in old.cli("agent", "list").stdout


def test_nothing_is_shared_unasked_of_a_sealed_task_or_with_a_secret(ann):
    says = {
        "private": "reading payroll",
        "sealed": "reading payroll",
        "secret": f"using {TOKEN}",
        "piece": "key MIIEvQIBADANBgkqhkiG9w0BAQEFAASC loaded",
        "long": "word " * 80,
    }
    for name, line in says.items():
        gate = add_gated(ann, name, line, share_progress=name != "private")
        ann.send(to=name, task_id=name, seal=name == "sealed")
    with working(ann, gate, len(says)):
        eventually(lambda: sum(bool(p.action) for p in progress_here(ann.bus).values()) == 5)
        shared = {
            id: line_to_share(ann.bus, Record(ann.bus.tip(), id), run, id)
            for run in ann.bus.runs.all()
            for id in [run.task_id]
        }
    assert len(shared.pop("long")) == 120
    assert shared == {"private": None, "sealed": None, "secret": None, "piece": "key … loaded"}


def test_a_partners_line_is_inert_and_bounded_and_goes_with_the_next_renewal():
    claim = Claim(agent="a", nonce="n", progress="\x1b[2J\nnext " + "x" * 9000)
    assert claim.shared_progress.startswith("\\x1b[2J next x")
    assert len(claim.shared_progress) == 120
    assert "progress" not in json.loads(claim.renewed(300).dump())
    assert Claim(agent="a", nonce="n", progress={"no": "text"}).shared_progress is None
