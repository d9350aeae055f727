"""Settings that a whole bus opts into."""

from a2a_tui.bus.bus import Bus
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.snapshot import Files
from a2a_tui.bus.task_record import load_if_valid
from a2a_tui.bus.transaction import transact
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.decision import Policy
from a2a_tui.protocol.layout import POLICY


def read_policy(files: Files) -> Policy:
    return load_if_valid(Policy, files.blob(POLICY)) or Policy()


def set_auto_requeue(bus: Bus, attempts: int) -> None:
    def decide(draft: Draft) -> None:
        if (policy := read_policy(draft)).auto_requeue != attempts:
            draft.put(POLICY, jsonfile.dump(policy.model_dump() | {"auto_requeue": attempts}))
            draft.commit(f"Requeue a stale claim automatically up to {attempts} times")

    transact(bus, decide)
