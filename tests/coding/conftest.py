import pytest

from tests.coding.project import Project


@pytest.fixture
def dev(world):
    return world.init_local("dev")


@pytest.fixture
def project(world, dev):
    return Project(world.root / "code", dev)
