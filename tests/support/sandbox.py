"""Run a test under one mechanism of the sandbox, or skip it where that cannot run."""

import pytest

from a2a_tui.sandbox.choose import CHOICE_VARIABLE, choose
from a2a_tui.sandbox.mechanism import Unenforceable
from a2a_tui.sandbox.policy import Policy


def use_mechanism(monkeypatch, name):
    monkeypatch.setenv(CHOICE_VARIABLE, name)
    try:
        choose(Policy())
    except Unenforceable as problem:
        pytest.skip(str(problem))
    return name
