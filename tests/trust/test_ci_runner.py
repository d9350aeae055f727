import itertools

import pytest

from a2a_tui.admin.ci_runner import export_runner
from a2a_tui.trust.keys import list_keys
from a2a_tui.trust.signature_status import signatures_of
from tests.support.world import git


@pytest.fixture
def exported(world):
    return world.root / "runner.json"


@pytest.fixture
def job(world, elsewhere, exported):
    """Each call is a new machine with a shallow clone."""
    numbers = itertools.count()

    def run(status=0):
        machine = elsewhere(f"job{next(numbers)}")
        git(world.root, "clone", "--quiet", "--depth=1", world.remote.as_uri(), machine.root.name)
        return machine("work", "--once", "--runner", exported, status=status)

    return run


def test_a_runner_keeps_trust_and_the_cap_and_pins_nothing(world, ann, bob, exported, job):
    ann.add_agent(trust=["bob", "cy"], daily_cap=1)
    first = bob.send()
    ann.cli("agent", "pause", "echo")
    ann.cli("key", "export", exported, "--agent", "echo")
    assert exported.stat().st_mode & 0o777 == 0o600
    assert exported.read_text().count("\n") == 1
    unpinned, capped, own = world.join("cy").send(), bob.send(), ann.send()
    job()
    job()
    assert "started" not in job().stderr
    bob.sync()
    assert bob.states() == {
        **dict.fromkeys((first, own), "completed"),
        **dict.fromkeys((unpinned, capped), "submitted"),
    }
    assert str(signatures_of(bob.bus, first).response) == "verified, ann"
    assert bob.escalations() == []
    ann.sync()
    ann.cli("approve", capped)
    assert f"finished {capped}" in job().stderr


def test_a_runner_writes_nothing_after_a_rewrite(world, ann, exported, job):
    ann.send()
    export_runner(ann.bus, exported)
    git(world.remote, "update-ref", "refs/heads/main", "main~1")
    before = world.subjects()
    assert "rewritten" in job(status=1).stderr
    assert world.subjects() == before


def test_a_revoked_runner_stops_and_its_owner_goes_on(ann, exported, job):
    key = export_runner(ann.bus, exported)
    ann.cli("key", "revoke", key.fingerprint)
    ann.send()
    assert "revoked" in job(status=1).stderr
    assert sorted(info.state for info in list_keys(ann.bus)) == ["active", "revoked"]


def test_a_runners_file_stays_out_of_the_bus_and_of_a_persons_clone(ann, exported):
    assert "inside the bus" in ann.cli("key", "export", ann.root / "r.json", status=2).stderr
    export_runner(ann.bus, exported)
    assert "fresh clone" in ann.cli("work", "--once", "--runner", exported, status=2).stderr
    exported.write_text(exported.read_text()[:-40])
    said = ann.cli("work", "--once", "--runner", exported, status=2).stderr
    assert "no file from" in said and "PRIVATE" not in said
