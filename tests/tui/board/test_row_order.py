from hypothesis import given, settings
from hypothesis import strategies as st

from a2a_tui.bus.indexes.packed_rows import Listing, id_of, pack, unpack
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.tui.board.row_order import HISTORY, RowOrder

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
ids = st.sampled_from("abcdeé")
shapes = st.tuples(st.none() | ids, st.integers(-2, 3), st.sampled_from(Queue))


@seeded
@given(st.lists(st.dictionaries(ids, st.none() | shapes), max_size=5))
def test_an_updated_index_equals_a_fresh_one(steps):
    listing, index = Listing(), RowOrder()
    for step in steps:
        lines = {
            id: shape
            and pack(Task(id, State.FAILED, shape[2], id, sent_at=shape[1], parent_id=shape[0]))
            for id, shape in step.items()
        }
        listing = listing.changed(lines)
        index, fresh = index.updated(listing), RowOrder().updated(listing)
        assert {n: [*p] for n, p in index.panes.items()} == {
            n: [*p] for n, p in fresh.panes.items()
        }
        assert index.branches == fresh.branches
        history = list(index.panes[HISTORY])
        assert sorted(map(id_of, history)) == list(listing)
        for at, line in enumerate(history):
            below = [other for other in history if line in index.ancestors(other)]
            assert history[at - len(below) : at] == below


@seeded
@given(st.text('\0\t"\\,я\ud800', min_size=1, max_size=4))
def test_any_text_survives_packing(text):
    task = Task("a\tb", State.WORKING, Queue.PROCESSING, text, text, text, parent_id=text)
    assert unpack(pack(task)) == task
