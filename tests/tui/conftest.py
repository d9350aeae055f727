import shlex
import sys

import pytest

from a2a_tui.admin.agents import add_agent
from a2a_tui.admin.init_and_join import init_bus
from a2a_tui.local.config import AgentConfig


@pytest.fixture
def personal(tmp_path):
    return init_bus(tmp_path / "personal", name="me")


@pytest.fixture
def origin(world):
    return world.remote


@pytest.fixture
def team(world):
    return world.init("me").bus


@pytest.fixture
def plain_clone(world, team):
    return world.plain_clone().root


@pytest.fixture
def orders(tmp_path):
    path = tmp_path / "my orders.csv"
    path.write_text("city,amount\nOslo,10\nКиїв,20\n東京,60\n")
    return path


@pytest.fixture
def add_script():
    def add(bus, name, source):
        command = shlex.join([sys.executable, "-c", source])
        add_agent(bus, name, AgentConfig(command=command, capabilities=[name], trust=["anyone"]))

    return add
