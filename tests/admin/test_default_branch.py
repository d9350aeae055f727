"""After `init`, someone with only git must find the bus in a clone."""

from tests.support.world import git


def test_an_empty_bare_remote_is_pointed_at_the_bus(world):
    git(world.remote, "symbolic-ref", "HEAD", "refs/heads/master")
    assert "warning" not in world.cli("init", "ann", "--remote", world.remote).stderr
    assert (world.plain_clone().root / "inbox").is_dir()


def test_a_remote_that_we_may_not_change_gets_a_warning(world):
    git(world.root, "init", "--initial-branch=master", "theirs")
    said = world.cli("init", "ann", "--remote", "theirs").stderr
    assert "git symbolic-ref HEAD refs/heads/main" in said
    assert git(world.root / "theirs", "symbolic-ref", "HEAD") == "refs/heads/master"
