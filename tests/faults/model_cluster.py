"""Real clones and real workers, which move only when told to, one step at a time."""

import os
from contextlib import suppress

import pytest

from a2a_tui.bus.bus import Bus
from a2a_tui.errors import BusError, InputError, StateChanged
from a2a_tui.escalations.decide import list_escalations, resolve
from a2a_tui.git.repository import Repository
from a2a_tui.local.spool import Spool
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.sync import sync
from a2a_tui.worker.execution import Execution
from a2a_tui.worker.worker import Until, Worker
from tests.faults.model_faults import Clock, FullDisk, Kill, Killed, Network, writes_meeting
from tests.faults.model_ledger import CLAIM, Ledger
from tests.support.world import World, shell

LEASE = 3000
WAITING = ".a2a/waiting"
# No two runs give the same answer or the same file, so none can stand in for a lost one.
_HANDLER = shell('echo "answer $$ $PWD"; echo "file $$ $PWD" > "$A2A_OUTPUT_DIR/out.txt"')


class Node:
    """One process on a clone. A restart keeps only what is on disk."""

    def __init__(self, root):
        self.root = root
        self._alive = None
        self.restart()

    def restart(self):
        self.close()
        self.bus = Bus(Repository(self.root))
        self.worker = Worker(self.bus, jobs=2, until=Until.DRAINED)
        self._alive = self.bus.runs.show_alive(self.worker._id)

    def close(self):
        if self._alive is not None:
            os.close(self._alive)
        self._alive = None

    @property
    def handlers(self):
        return [e for e in self.worker._active.running.values() if not e.has_ended]

    def turn(self, fetch=True, skip_checkout=False):
        return self.worker._turn(fetch=fetch, skip_checkout=skip_checkout)

    def finish(self):
        for execution in self.handlers:
            execution.join()

    def stop(self):
        # The node keeps its one sign of life: a second descriptor would outlive a mock kill.
        self.bus.runs.show_alive = self.bus.runs.retire = lambda *arguments: None
        self.worker.stop()
        self.worker.run()

    def escalations(self):
        found = list_escalations(self.bus)
        return sorted(found, key=lambda item: (item.task_id or "", item.kind))

    def resolve(self, escalation, choice=0):
        action = escalation.actions[choice % len(escalation.actions)]
        resolve(self.bus, escalation.id, action.name, "the model says so")


class Cluster:
    def __init__(self, directory):
        self.world = World(directory)
        people = [self.world.init("ann"), self.world.join("bob"), self.world.join("cy")]
        for person in people:
            person.add_agent(command=_HANDLER, lease=LEASE)
        self.plain = self.world.plain_clone()
        # The last one shares the first one's clone.
        self.nodes = [Node(person.root) for person in (*people, people[0])]
        self.ledger = Ledger(self.world.remote)
        self._patch = pytest.MonkeyPatch()
        self.network, self.clock = Network(self._patch, self.world.remote), Clock(self._patch)
        self._watch()

    def close(self):
        self._patch.undo()
        for node in self.nodes:
            node.close()

    def attempt(self, node, action, fault=None):
        """The fault befalls one of the node's writes, or else its next push."""
        on_write = fault if isinstance(fault, Kill | FullDisk) else None
        self.network.next_push = None if on_write else fault
        try:
            with writes_meeting(on_write, self.ledger.seen):
                action()
        except Killed:
            self.ledger.seen["kills"] += 1
            node.restart()
        except (InputError, StateChanged):
            pass
        except BusError:
            if fault is None and node.root not in self.network.cut_off:
                raise
        except OSError:
            if not isinstance(fault, FullDisk):
                raise
            node.restart()
        finally:
            self.network.next_push = None
            self.ledger.seen["bad pushes"] = self.network.spoilt

    def heal(self):
        """With the faults over, everything must finish or ask a person, who can then end it."""
        ledger, judge = self.ledger, self.nodes[0]
        self.network.cut_off.clear()
        while self.network.in_flight:
            self.network.land()
        for node in self.nodes:
            sync(node.bus)
        for _ in range(20):
            self._work_until_quiet()
            cases, by_hand = judge.escalations(), self._held_by_hand()
            unfinished = {*ledger.ids("inbox"), *ledger.ids("processing")}
            stuck = unfinished - {case.task_id for case in cases} - by_hand
            assert not stuck, f"neither finished nor escalated: {stuck}"
            waiting = set(ledger.ids(WAITING))
            for task_id in waiting - {case.task_id for case in cases}:
                is_due = not ledger.unfinished_before(
                    task_id, f"{WAITING}/{task_id}.json", ledger.tip
                )
                # A decision may have set aside an answer that once let it go on.
                assert cases or by_hand, f"{task_id} is stranded: nothing that it waits for is open"
                assert not is_due or ledger.seen["decisions"], f"{task_id} is stranded, though due"
            for node in self.nodes[1:] if cases else ():
                assert {c.id for c in node.escalations()} == {c.id for c in cases}, "views differ"
            if not cases and not unfinished:
                break
            for case in cases:
                with suppress(StateChanged):
                    judge.resolve(case)
            for task_id in sorted(by_hand):
                with suppress(StateChanged):
                    cancel(judge.bus, task_id)
        else:
            raise AssertionError(f"deciding never ends: {cases}")
        assert not ledger.missing(), f"lost: {ledger.missing()}"
        assert ledger.ids("archive") == ledger.ids("outbox"), "a request or its answer is missing"
        assert not any(map(CLAIM.fullmatch, ledger.tip)), "a claim is left"
        assert not any(node.bus.spool.names() for node in self.nodes), "a parcel is left"

    def _held_by_hand(self):
        """A plain agent's claim never expires; it takes a cancel to escalate it."""
        held = self.ledger.ids("processing")
        return {name for name in held if f"processing/{name}.claim" not in self.ledger.tip}

    def _work_until_quiet(self):
        for _ in range(40):
            self.ledger.audit()
            before = self.ledger.seen["commits"]
            for node in self.nodes:
                node.finish()
                assert node.turn(), "a turn failed with no fault left"
            self.ledger.audit()
            if self.ledger.seen["commits"] == before and not any(n.handlers for n in self.nodes):
                self.clock.ahead += LEASE
                return
        raise AssertionError("the workers never come to rest")

    def _watch(self):
        ledger, real_put = self.ledger, Spool.put

        def put(spool, kind, task_id, author, message, files, nonce=None, *more, **named):
            name = real_put(spool, kind, task_id, author, message, files, nonce, *more, **named)
            if b"canceled by" not in message:
                ledger.promise(f"the {kind} of {task_id}", message, nonce)
            for file, blob in files.items():
                ledger.promise(f"{file} of {task_id}", blob.read())
            return name

        def start(execution):
            ledger.handler_started(execution.run.task_id, execution.run.nonce)

        def join(execution):
            # One that still waits for a slot would block the model's only thread for ever.
            if execution._go.is_set() and not execution.has_ended:
                execution._main()

        self._patch.setattr(Spool, "put", put)
        # The real handler runs, but at the step that the model chooses, and in its thread.
        self._patch.setattr(Execution, "start", start)
        self._patch.setattr(Execution, "join", join)
