"""A program that opens a bus again and again must not run out of descriptors."""

import gc
import weakref

from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.tasks.submit import send
from tests.support.world import Participant


def test_a_bus_that_nobody_holds_is_freed_with_its_indexes_and_packs(world, ann, bob):
    bob.add_agent()
    ann.send()
    visitor = Participant(world, open_bus(bob.root))
    visitor.drain()
    assert visitor.state(send(visitor.bus, "another", to="echo").id) == "submitted"
    parts = [weakref.ref(part) for part in (visitor.bus.repository, visitor.bus.history)]
    del visitor
    gc.collect()
    assert [part() for part in parts] == [None, None]
