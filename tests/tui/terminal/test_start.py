from a2a_tui.admin.init_and_join import open_bus
from tests.support.world import git


def test_the_console_deepens_a_shallow_clone(world, ann, open_console):
    git(world.root, "clone", "--quiet", "--depth=1", world.remote.as_uri(), "shallow")
    bus = open_bus(world.root / "shallow")
    assert (cut_off := world.root / "shallow/.git/shallow").exists()
    open_console(bus)
    assert not cut_off.exists()
