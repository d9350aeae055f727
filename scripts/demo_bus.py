"""The bus in the screenshots. Its agents really run; only the times of sending are set back."""

import json
import shlex
import sys
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from a2a_tui.admin.init_and_join import init_bus
from a2a_tui.protocol import jsonfile
from a2a_tui.tasks.submit import iterate
from tests.support.world import Participant, World
from tests.tui.driving import push_files, request_file

DATA = Path(find_spec("vega_datasets").origin).parent / "_data"
PRIMES = """
import math, sys, time
found = 0
for n in range(2, 10**8):
    found += all(n % d for d in range(2, math.isqrt(n) + 1))
    if n % 1000 == 0:
        print(f"{found:,} primes below {n:,}", file=sys.stderr)
        time.sleep(0.4)
print(found)
"""
PI = """
import random, sys, time
inside = 0
for n in range(1, 10**8):
    inside += abs(complex(random.random(), random.random())) < 1
    if n % 5000 == 0:
        print(f"{n:>9,} samples: pi is about {4 * inside / n:.5f}", file=sys.stderr)
        time.sleep(0.5)
print(4 * inside / n)
"""
PROFILES = (
    (50 * 60, "Profile Iowa's electricity sources", "iowa-electricity.csv"),
    (26 * 60, "Profile US airports", "airports.csv"),
    (9 * 60, "Profile last month's sales", None),
    (9 * 60 - 20, "Profile US employment", "us-employment.csv"),
    (5 * 60, "Profile monthly stock prices", "stocks.csv"),
    (2 * 60, "Profile Seattle weather", "seattle-weather.csv"),
)


def ago(minutes):
    return (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat(timespec="seconds")


def sent_ago(minutes):
    return patch.object(jsonfile, "now", return_value=ago(minutes))


def python(*arguments):
    return shlex.join([sys.executable, *arguments])


def team_bus(scratch):
    """The bus, a plain clone of it, and the ids of a profile and of its revision."""
    world = World(scratch)
    ops = Participant(world, init_bus(scratch / "team-bus", str(world.remote), "ops"))
    ops.git("--git-dir", str(world.remote), "symbolic-ref", "HEAD", "refs/heads/main")
    for name, command, capability, description in (
        ("echo", python("-m", "json.tool"), "json_echo", "Returns the request."),
        ("primes", python("-c", PRIMES), "count_primes", "Counts primes by trial division."),
        ("simulator", python("-c", PI), "monte_carlo", "Estimates pi from random points."),
    ):
        ops.add_agent(name, command, capabilities=[capability], description=description)
    with sent_ago(3 * 24 * 60):
        ops.send("Check that the bus works")
    for minutes, text, name in PROFILES:
        with sent_ago(minutes):
            files = [DATA / name] if name else []
            first = ops.send(text, "data_analyst", method="data_profiling", attachments=files)
    ops.drain()
    with sent_ago(48):
        narrowed = iterate(ops.bus, first, "Only wind and precipitation").id
    ops.drain()
    with sent_ago(25):
        revised = iterate(ops.bus, narrowed, "Add quantiles").id
    ops.drain()
    for minutes, text, agent in (
        (6, "Count the primes below 10⁸", "primes"),
        (4, "Estimate π by sampling", "simulator"),
        (2, "Estimate π a second time", "simulator"),
    ):
        with sent_ago(minutes):
            ops.send(text, agent)
    editor = world.plain_clone().root
    writer = {"agent_id": "writer", "role": "writer", "description": "A person with an editor."}
    files = {
        ".well-known/agents/writer.json": json.dumps(
            writer | {"version": "1", "capabilities": ["writing"]}
        ),
        "processing/roadmap.json": to_writer("Add risks to the roadmap", 35),
    }
    push_files(editor, files)
    return ops.bus, editor, (first, revised)


def resend(editor):
    push_files(editor, {"inbox/roadmap.json": to_writer("Add risks and costs to the roadmap", 0)})


def to_writer(text, minutes):
    fields = {"timestamp": ago(minutes), "sender_id": "planner", "recipient_id": "writer"}
    return request_file("roadmap", text, **fields)
