"""A sandboxed agent's ways out, from the worker to servers of the test's own."""

import shlex
import sys

import pytest

from a2a_tui.queries.live_logs import log_path
from a2a_tui.sandbox.choose import CHOICE_VARIABLE, MECHANISMS
from a2a_tui.sandbox.policy import Policy
from tests.support.assistants import outcome
from tests.support.model_server import ModelServer

AGENT = """
import socket, sys, urllib.request
allowed, other = map(int, sys.argv[1:])
for name, port in [("localhost", allowed), ("127.0.0.1", allowed), ("127.0.0.1", other)]:
    try:
        socket.create_connection((name, port)).sendall(b"\\r\\n")
        print("reached")
    except OSError:
        print("refused")
for url in 2 * ["https://registry.invalid/x", "http://registry.invalid/x"]:
    try:
        urllib.request.urlopen(url)
    except OSError as error:
        print("403" in str(error))
"""


@pytest.mark.parametrize("mechanism", MECHANISMS, ids=lambda mechanism: mechanism.name)
def test_it_reaches_an_allowed_port_and_the_log_names_the_flag(ann, monkeypatch, mechanism):
    if problem := mechanism.why_not(Policy()):
        pytest.skip(problem)
    monkeypatch.setenv(CHOICE_VARIABLE, mechanism.name)
    with ModelServer("") as allowed, ModelServer("") as other:
        ports = [str(server._server.server_port) for server in (allowed, other)]
        command = shlex.join([sys.executable, "-c", AGENT, *ports])
        ann.add_agent("boxed", command, allow_host=[f"LocalHost:{ports[0]}"])
        task = ann.send(to="boxed")
        ann.drain()
    said = outcome(ann, task)
    assert said["result"], said
    assert said["result"]["text"].split() == ["reached", "reached", "refused", *4 * ["True"]]
    assert log_path(ann.bus, task).read_text().count("--allow-host registry.invalid\n") == 1
