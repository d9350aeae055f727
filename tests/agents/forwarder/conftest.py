import pytest

from tests.support.a2a_agent import stock_agent


@pytest.fixture
def remote(bob):
    """A stock agent, which Bob runs on the bus as `echo`."""
    with stock_agent() as remote:
        bob.add_agent(command=None, a2a=remote.url)
        yield remote
