import pytest


@pytest.fixture
def carol(world, bob):
    """A rival, with an agent of her own."""
    (carol := world.join("carol")).add_agent("rival")
    return carol
