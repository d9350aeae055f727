import pytest

from tests.gateway.serving import AGENT, serving


@pytest.fixture
def gateway(ann, bob):
    """On Ann's clone, for an agent of Bob's."""
    bob.add_agent("echo", AGENT, capabilities=["shout", "text.*"], description="Shouts")
    with serving(ann) as gateway:
        yield gateway
