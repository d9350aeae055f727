"""The Python interface, as its manual shows it."""

import dataclasses
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from a2a_tui import api

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/guides/integrations/python.md").read_text()
SENDER, HANDLER, _ = re.findall(r"```python\n(.*?)```", MANUAL, re.S)


def test_a_handler_asks_delegates_and_delivers(world, ann):
    (script := world.root / "plan.py").write_text(HANDLER)
    ann.add_agent("planner", shlex.join([sys.executable, str(script)]))
    ann.add_agent("counter", "echo seventeen")
    bus = api.Bus(str(ann.root))
    task = bus.send("Plan it", to="planner")
    assert (task.state, task.delivered, task.result) == ("submitted", True, None)
    with pytest.raises(TimeoutError):
        bus.wait(task.id, timeout=0.01)
    ann.drain()
    asking = bus.wait(task.id)
    assert (asking.state, asking.text) == ("input-required", "What should I count?")
    assert bus.reply(task.id, "Sheep").id == task.id
    ann.drain()
    done = bus.wait(task.id, timeout=60)
    assert (done.id, done.state, done.text, done.error) == (task.id, "completed", "Planned", None)
    assert [(f.name, f.type) for f in done.files] == [("plan.md", "text/markdown")]
    assert b"seventeen" in done.files[0].read()
    with pytest.raises(dataclasses.FrozenInstanceError):
        done.state = "failed"
    canceled = bus.cancel(bus.iterate(task.id, "Shorter").id)
    assert (canceled.state, canceled.error) == ("canceled", "canceled by ann")


def test_wrong_input_raises_and_an_offline_send_is_queued(world, ann):
    with pytest.raises(api.InputError, match="not a bus"):
        api.Bus(world.root)
    bus = api.Bus(ann.root)
    with pytest.raises(api.InputError, match=r"absent\.csv"):
        bus.send("x", attach="absent.csv")
    with pytest.raises(api.InputError, match="must be JSON"):
        bus.send("x", params={"ratio": float("nan")})
    with pytest.raises(api.BusError, match="no task"):
        bus.get("absent")
    world.go_down()
    queued = bus.send("x")
    assert not queued.delivered and "not delivered yet" in queued.problem


def test_the_public_names_are_these_and_the_package_itself_loads_nothing():
    assert set(api.__all__) == {
        *("Bus", "Task", "File", "BusError", "InputError"),
        *("Job", "RetryLater", "TaskFailed", "run_handler", "ask", "delegate", "subtask"),
    }
    probe = "import sys, a2a_tui; print([m for m in sys.modules if m.startswith('a2a_tui.')])"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "[]\n"


def test_a_consumer_is_type_checked(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "consumer.py").write_text(f"{SENDER}{HANDLER}bus.wait(task)\n")
    # On PYTHONPATH it counts as installed, so its types are used only if it has a py.typed.
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "consumer.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    (complaint,) = checked.stdout.splitlines()
    assert 'incompatible type "Task"; expected "str"' in complaint
