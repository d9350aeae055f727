import pytest


@pytest.fixture
def ann(world):
    """Runs `echo`, with the default policy."""
    participant = world.init("ann")
    participant.add_agent(trust=[])
    return participant


@pytest.fixture
def bob(world, ann):
    return world.join("bob")


@pytest.fixture
def elsewhere(world, monkeypatch):
    """Runs the program on another machine, which has its own keys and one clone."""

    def machine(name):
        def run(*arguments, status=0):
            with monkeypatch.context() as there:
                there.setenv("A2A_TUI_HOME", str(world.root / f"{name}-home"))
                if arguments[0] == "join":
                    return world.cli("join", world.remote, run.root, *arguments[1:])
                return world.cli("--bus", run.root, *arguments, status=status)

        run.root = world.root / name
        return run

    return machine
