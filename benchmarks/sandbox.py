"""What the sandbox adds to a task. Run `python -m benchmarks.sandbox`.

Each side checks readiness, works out the policy and runs a trivial agent, in turns.

Figures are medians of the rounds. A set-up, a check and a hook would each add as much again.
"""

import argparse
import io
import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from statistics import mean, median

import psutil

from a2a_tui.admin.init_and_join import init_bus
from a2a_tui.agents.handler_process import Command
from a2a_tui.agents.sandbox_policy import sandboxed, why_unenforceable
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.sandbox_checkout import with_checkout
from a2a_tui.local.config import AgentConfig
from a2a_tui.sandbox.choose import CHOICE_VARIABLE, MECHANISMS

ROOT = Path(__file__).resolve().parents[1]
TARGET_MS = 50
CASES = {
    "no hosts": {},
    "a host": {"allow_host": ["example.invalid"]},
    "a memory cap": {"memory": "1G"},
}


def clocks():
    """Return the time, and the processor time of this process, its keepers and all they ran."""
    own = psutil.Process()
    used = sum(sum(each.cpu_times()[:4]) for each in (own, *own.children()))
    return time.perf_counter(), used


def milliseconds(bus, agent, tree):
    scratch = Path(tempfile.mkdtemp(dir=bus.clone.state))
    (work := scratch / "work").mkdir()
    began = clocks()
    for _ in ("the look at the inbox", "the check before the claim"):
        assert why_unenforceable(bus, agent) is None
    environment = {"PATH": os.environ["PATH"]}
    command = Command(["echo", "done"], work, environment, Path(os.devnull), 60, scratch.name)
    command = sandboxed(command, bus, agent, scratch)
    command = with_checkout(command, tree) if tree else command
    assert command.run(io.BytesIO(), threading.Event(), lambda _: None) == {"text": "done"}
    return [(after - before) * 1000 for after, before in zip(clocks(), began, strict=True)]


def report(bus, label, settings, tree, rounds):
    plain = AgentConfig.of(command="echo done")
    confined = AgentConfig.of(command="echo done", sandbox=True, **settings)
    if problem := why_unenforceable(bus, confined):
        print(f"{label:40} not measured: {problem}")
        return
    pairs = [[milliseconds(bus, a, tree) for a in (plain, confined)] for _ in range(rounds + 1)][1:]
    added = median(inside[0] - outside[0] for outside, inside in pairs)
    used = mean(inside[1] - outside[1] for outside, inside in pairs)  # It is counted in ticks.
    verdict = "meets" if added <= TARGET_MS else "MISSES"
    print(f"{label:40} adds {added:3.0f} ms ({used:3.0f} of CPU): {verdict} {TARGET_MS} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory(prefix="a2a-sandbox-") as directory:
        scratch = Path(directory)
        os.environ["A2A_TUI_HOME"] = str(scratch / "home")
        bus = init_bus(scratch / "bus", name="dev")
        subprocess.run(["git", "clone", "--quiet", ROOT, "code"], cwd=scratch, check=True)
        tree = GitCheckout(scratch / "worktree")
        GitCheckout(scratch / "code").git("worktree", "add", "--detach", str(tree.root))
        print(f"{rounds} rounds, load {os.getloadavg()[0]:.1f}")
        for mechanism in MECHANISMS:
            os.environ[CHOICE_VARIABLE] = mechanism.name
            for case, settings in CASES.items():
                report(bus, f"{mechanism.name}, {case}", settings, None, rounds)
            report(bus, f"{mechanism.name}, a worktree and a host", CASES["a host"], tree, rounds)


if __name__ == "__main__":
    main()
