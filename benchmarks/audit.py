"""A second audit after one new task, as a ratio to the first. Run `python -m benchmarks.audit`.

Each audit is the whole `a2a-tui audit` process, start-up included.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from a2a_tui.admin.agents import add_agent
from a2a_tui.admin.init_and_join import init_bus
from a2a_tui.bus import task_moves
from a2a_tui.bus.draft import Draft
from a2a_tui.bus.new_request import compose
from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import write_draft
from a2a_tui.git.blob import Blob
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol import response
from a2a_tui.protocol.claim import Claim


def add_tasks(bus, chance, count):
    """Three signed commits that send, claim and answer them. Every tenth has an envelope."""
    draft = Draft(bus.tip())
    ids = [str(uuid.UUID(int=chance.getrandbits(128), version=4)) for _ in range(count)]
    for id in ids:
        fields = {"method": "task.enqueue", "params": {"raw_prompt": id}, "recipient_id": "echo"}
        task_moves.enqueue(draft, id, Blob.of(compose(bus.me, fields, {}, id).request), {})
    draft.commit("Send")
    for id in ids:
        task_moves.claim(draft, id, Record(draft, id).inbox, Claim(agent="echo", nonce=id))
    draft.commit("Claim")
    for id in ids:
        listing = Blob.of(response.metadata(id, "echo", "a file", ["out.txt"]))
        files = {"out.txt": Blob.of(id.encode()), "metadata.json": listing}
        answer = Blob.of(response.success(id, "echo", {"text": id}))
        task_moves.finish(draft, Record(draft, id), answer, files if chance.random() < 0.1 else {})
    draft.commit("Process")
    with bus.clone.lock(60):
        bus.branch.accept(write_draft(bus, draft))


def audit(bus):
    """Seconds by the clock, and of the processor."""

    def now():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic(), children.ru_utime + children.ru_stime

    command, before = [sys.executable, "-m", "a2a_tui", "--bus", bus.root, "audit", "--json"], now()
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert (report["findings"], report["head"]) == ([], bus.tip().commit)
    return [end - start for start, end in zip(before, now(), strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=10_000)
    parser.add_argument("--batch", type=int, default=10, help="tasks in each commit")
    options, chance = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory(prefix="audit-") as scratch:
        os.environ["A2A_TUI_HOME"] = str(Path(scratch, "home"))
        subprocess.run(["git", "init", "--quiet", "--bare", Path(scratch, "origin")], check=True)
        bus = init_bus(Path(scratch, "bus"), str(Path(scratch, "origin")), "ann")
        add_agent(bus, "echo", AgentConfig.of(command="cat"))
        for _ in range(options.tasks // options.batch):
            add_tasks(bus, chance, options.batch)
        commits, first = len(bus.repository.commits(bus.tip().commit)), audit(bus)
        add_tasks(bus, chance, 1)
        second = audit(bus)
    print(f"{options.tasks:,} tasks in {commits:,} signed commits")
    for name, one, other in zip(("clock", "processor"), first, second, strict=True):
        print(f"{name}: first {one:.1f} s, second {other:.2f} s, ratio {other / one:.3f}")


if __name__ == "__main__":
    main()
