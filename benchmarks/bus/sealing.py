"""What sealing costs: the time of a task, and the memory of the largest file."""

import os
import subprocess
from statistics import median

from a2a_tui.bus.new_request import compose
from a2a_tui.protocol import limits
from a2a_tui.tasks.post import post
from a2a_tui.tasks.sync import sync
from benchmarks.bus.stage import HANDLER, PROGRAM, Stage, answers, run, seconds

COPIER = """sh -c 'cp "$A2A_INPUT_DIR"/* "$A2A_OUTPUT_DIR"'"""
_PEAK = """
import atexit, runpy, sys
peak = lambda: next(row for row in open("/proc/self/status") if row.startswith("VmHWM")).split()[1]
atexit.register(lambda: print("\\n" + peak(), file=sys.stderr))
runpy.run_module("a2a_tui", run_name="__main__")
"""


class Pair:
    """A sender and a worker on a bus of their own."""

    def __init__(self, stage, seal, handler=HANDLER):
        name = "sealed" if seal else "clear"
        url, self.seal = stage.remote(name), seal
        self.remote, self.flags = stage.root / f"{name}.git", ["--seal"] * seal
        self.worker, self.sender = stage.join(url, "worker", handler), stage.join(url, "sender")

    def one_task(self):
        sending = "send", "hello", "--to", "counter", *self.flags
        task_id = run(PROGRAM, "--bus", self.sender.root, *sending).decode().strip()
        self.drain()
        run(PROGRAM, "--bus", self.sender.root, "wait", task_id)

    def many_tasks(self, count):
        fields = {"method": "count", "params": {"raw_prompt": "hello"}, "recipient_id": "counter"}
        before, requests = (
            answers(self.remote),
            [compose("sender", fields, {}) for _ in range(count)],
        )
        post(self.sender, requests, seal=self.seal)
        self.drain()
        sync(self.sender)
        run(PROGRAM, "--bus", self.sender.root, "list")
        assert answers(self.remote) == before + count

    def drain(self):
        run(PROGRAM, "--bus", self.worker.root, "work", "--drain", "--jobs", 1)


def sealed(options):
    count = options.scaled(200)
    with Stage(per_connection=0.02) as stage:
        pairs = Pair(stage, False), Pair(stage, True)
        for what, work, *arguments in (
            ("one task by send, work and wait", Pair.one_task),
            (f"{count} tasks sent, drained and listed", Pair.many_tasks, count),
        ):
            costs = [[seconds(work, p, *arguments) for p in pairs] for _ in range(options.rounds)]
            clear, closed = map(median, zip(*costs, strict=True))
            yield f"{what}: clear, s", clear
            yield f"{what}: sealed, x clear", closed / clear


def sealed_file(options):
    with Stage() as stage:
        file = stage.root / "large.bin"
        file.write_bytes(os.urandom(min(options.scaled(limits.FILE_BYTES), limits.FILE_BYTES)))
        clear, closed = (peaks(Pair(stage, seal, COPIER), file) for seal in (False, True))
    for step in clear:
        yield f"the largest file, {step}: clear, MB", clear[step]
        yield f"the largest file, {step}: sealed, MB more", closed[step] - clear[step]


def peaks(pair, file):
    """Send a file, have it copied into the answer, and save that. Return each step's peak."""
    saved, sending = file.with_name(f"saved-{pair.seal}"), ("--to", "counter", "--id", "large")
    found = {
        "send": _peak(pair.sender, "send", "--attach", file, *sending, *pair.flags),
        "work": _peak(pair.worker, "work", "--drain"),
        "wait": _peak(pair.sender, "wait", "large", "--timeout", "600"),
        "collect": _peak(pair.sender, "collect", saved, "large"),
    }
    assert (saved / "large/files/large.bin").read_bytes() == file.read_bytes()
    return found


def _peak(bus, *arguments):
    """The most memory that one command took, in MB. Git's own is not counted."""
    command = [PROGRAM.with_name("python"), "-c", _PEAK, "--bus", bus.root, *arguments]
    patient = os.environ | {"A2A_TUI_GIT_TIMEOUT": "600"}  # A busy machine packs slowly.
    done = subprocess.run(command, capture_output=True, check=True, env=patient)
    return int(done.stderr.split()[-1]) * 1024 / 1e6
