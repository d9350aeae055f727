import shlex
import sys

import pytest

from a2a_tui.local.config import AgentConfig
from a2a_tui.operations.agents import add_agent
from a2a_tui.operations.setup import init_bus
from tests.tui.driving import git


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("A2A_TUI_HOME", str(tmp_path / "home"))


@pytest.fixture
def personal(tmp_path):
    return init_bus(tmp_path / "personal", name="me")


@pytest.fixture
def origin(tmp_path):
    git(tmp_path, "init", "--bare", "--initial-branch=main", "origin.git")
    return tmp_path / "origin.git"


@pytest.fixture
def team(tmp_path, origin):
    return init_bus(tmp_path / "team", remote=str(origin), name="me")


@pytest.fixture
def plain_clone(tmp_path, team, origin):
    git(tmp_path, "clone", origin, "plain")
    return tmp_path / "plain"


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
