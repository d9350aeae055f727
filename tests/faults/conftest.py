import pytest

from tests.faults.witness import Witness


@pytest.fixture
def witness(world, ann):
    """Ann's agent, `echo`."""
    witness = Witness(world.root)
    ann.add_agent(command=witness.command)
    yield witness
    witness.release()
