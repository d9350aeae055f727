"""A handler that tells when it runs, and checks of what a fault left behind."""

import json
import os
import shlex
from contextlib import suppress

import psutil

from tests.support.world import eventually, shell


class Witness:
    """Each run notes its pid, waits at the gate, and answers with that pid."""

    def __init__(self, directory):
        self._runs, self._gate = directory / "runs.txt", directory / "gate"
        self._runs.touch()
        runs, gate = shlex.quote(str(self._runs)), shlex.quote(str(self._gate))
        self.command = shell(
            f"echo $$ $A2A_TASK_ID >> {runs}; while [ -e {gate} ]; do sleep 0.05; done; "
            'echo $$ | tee "$A2A_OUTPUT_DIR/pid.txt"'
        )

    def hold(self):
        self._gate.touch()

    def release(self):
        self._gate.unlink(missing_ok=True)

    def pids(self, task_id):
        runs = map(str.split, self._runs.read_text().splitlines())
        return [int(pid) for pid, ran in runs if ran == task_id]

    def started(self, task_id, times=1):
        eventually(lambda: len(self.pids(task_id)) >= times)
        return self.pids(task_id)[times - 1]


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def is_answered(world, task_id):
    return f"outbox/res_{task_id}.json" in world.paths()


def assert_answered_once(world, witness, task_id):
    """With the whole output of its last run."""
    assert world.subjects().count(f"Processed {task_id}") == 1
    answer = json.loads(world.read(f"outbox/res_{task_id}.json"))["result"]["text"]
    assert answer == world.read(f"outbox/{task_id}/pid.txt") == str(witness.pids(task_id)[-1])


def assert_in_order(world, participant):
    """Nothing waits for a person, plain git can go on, and no work is left half done."""
    assert participant.escalations() == []
    assert participant.is_clean
    assert (
        participant.git("rev-parse", "HEAD") == participant.git("ls-remote", "origin", "main")[:40]
    )
    assert not [path for path in world.paths() if path.endswith(".claim")]
    locks = (participant.root / ".git").rglob("*.lock")
    assert [lock for lock in locks if lock.parent != participant.bus.clone.private] == []
    assert not (participant.root / ".a2a-outbox-staging").exists()
    state = participant.bus.clone.state
    kept = os.listdir(state / "runs") + os.listdir(state / "spool")
    assert [name for name in kept if not name.endswith(".tmp")] == []
