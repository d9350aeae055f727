"""Agents that work until a test lets them finish, and a detached worker that is cleared away."""

from contextlib import contextmanager

from a2a_tui.admin.detached_worker import stop_detached
from tests.support.world import shell


def add_gated(participant, name="slow", says="at work", **settings):
    """Returns the file whose creation lets every such agent answer."""
    gate = participant.world.root / "gate"
    script = f"printf '{says}\\n' >&2; until [ -e {gate} ]; do sleep 0.2; done; echo done"
    participant.add_agent(name, shell(script), **settings)
    return gate


@contextmanager
def no_detached_left(participant):
    try:
        yield
    finally:
        stop_detached(participant.bus)
