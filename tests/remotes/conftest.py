"""The world's remote, reached the way a user's own git configuration says."""

import os
import shlex

import pytest

from tests.remotes.https import PASSWORD, USER, Https
from tests.remotes.scenes import configure, found, store_password
from tests.support.sshd import Sshd


@pytest.fixture(autouse=True)
def only_our_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GIT_SSH", "GIT_SSL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def ssh(world):
    with Sshd(world.root / "sshd") as server:
        configure(world, "core.sshCommand", shlex.join(server.ssh))
        yield server


@pytest.fixture
def https(world):
    with Https(world.root) as server:
        configure(world, "http.sslCAInfo", str(server.certificate))
        store_password(world, f"https://{USER}:{PASSWORD}@127.0.0.1:{server.port}")
        yield server


@pytest.fixture(params=["ssh", "https"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def far(world, server):
    """The participant who made the bus, through each kind of server."""
    return found(world, server.url(world.remote))
