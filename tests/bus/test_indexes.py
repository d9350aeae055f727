import sqlite3
from contextlib import closing

from a2a_tui.admin.init_and_join import open_bus
from tests.support.world import Participant


def test_a_cache_with_a_garbled_text_is_thrown_away(world, ann):
    task = ann.send()
    ann.states()
    (path,) = ann.bus.clone.state.glob("catalog-*.sqlite")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE cursor SET at = CAST(x'ff' AS TEXT)")
    assert Participant(world, open_bus(ann.root)).states() == {task: "submitted"}
    assert not path.exists()
