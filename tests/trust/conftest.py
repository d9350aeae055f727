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
