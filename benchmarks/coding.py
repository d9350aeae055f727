"""What a coding task costs, as a ratio to bare git. Run `python -m benchmarks.coding`.

Both run the same trivial agent in a new worktree of a clone of this project, in turns.

The agent adds a line to one file, with no sandbox. Ours also writes the guard hook and the patch,
verifies the branch, and checks that removal loses nothing. Claiming and answering on the bus, the
overlap check, and any set-up, check or push are left out. A ratio is the median of the rounds'
ratios.
"""

import argparse
import io
import os
import resource
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

from a2a_tui.admin.init_and_join import init_bus
from a2a_tui.agents.handler_process import Command
from a2a_tui.bus.task_record import Record
from a2a_tui.coding.branch_ledger import Ledger
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.merge_and_clean import clear_away
from a2a_tui.coding.run_task import CodingJob
from a2a_tui.local.config import AgentConfig
from a2a_tui.tasks.submit import send

ROOT = Path(__file__).resolve().parents[1]
AGENT = ["sh", "-c", "echo more >> README.md"]


def git(directory, *arguments):
    subprocess.run(["git", *arguments], cwd=directory, check=True, capture_output=True)


def cost(work, *arguments):
    """Seconds by the clock, and of the processor in this process and its children."""

    def now():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic(), time.process_time() + children.ru_utime + children.ru_stime

    before = now()
    work(*arguments)
    return [after - began for after, began in zip(now(), before, strict=True)]


def bare_task(code, name):
    worktree = code.parent / name
    git(code, "worktree", "add", "-b", name, worktree)
    subprocess.run(AGENT, cwd=worktree, check=True)
    git(worktree, "add", "--all")
    git(worktree, "commit", "-m", name)


def bare_removal(code, name):
    git(code, "worktree", "remove", code.parent / name)
    git(code, "branch", "-D", name)


def our_task(code, record, scratch):
    def run(command, _):
        subprocess.run(command.arguments, cwd=command.directory, check=True)
        return {}

    agent = AgentConfig.of(command="true", repo=str(code))
    command = Command(AGENT, code, {}, Path(os.devnull), 60, "")
    job = CodingJob(
        "coder", agent, [record], command, run, io.BytesIO(), threading.Event(), scratch
    )
    result, patches = job.carry_out()
    assert result["changed_files"] == ["README.md"] and patches


def our_removal(code, name):
    repository = GitCheckout(code)
    [entry] = Ledger(repository).of_task(name)
    assert clear_away(repository, entry, dry_run=False).spared is None


def one_round(bus, code, number):
    name = f"task{number}"
    send(bus, "Add a line", task_id=name)
    record = Record(bus.pending().draft, name)

    def bare():
        return cost(bare_task, code, name), cost(bare_removal, code, name)

    def ours():
        task = cost(our_task, code, record, Path(tempfile.mkdtemp(dir=code.parent)))
        git(code, "update-ref", "refs/remotes/origin/pushed", f"a2a/{name}")
        return task, cost(our_removal, code, name)

    return {side.__name__: side() for side in ((bare, ours) if number % 2 else (ours, bare))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    count = parser.parse_args().rounds
    with tempfile.TemporaryDirectory(prefix="a2a-coding-") as directory:
        scratch = Path(directory)
        os.environ["A2A_TUI_HOME"] = str(scratch / "home")
        identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.invalid")
        git(scratch, "clone", *identity, ROOT, "code")
        bus, code = init_bus(scratch / "bus", name="dev"), scratch / "code"
        rounds = [one_round(bus, code, number) for number in range(count + 1)][1:]
        files = len(GitCheckout(code).paths("ls-files", "-z"))
    print(f"{files} files, {count} rounds, load {os.getloadavg()[0]:.1f}")
    for at, clock in enumerate(("clock", "CPU")):
        for what, steps in (("task", [0]), ("removal", [1]), ("both", [0, 1])):
            bare, ours = (
                [sum(found[side][step][at] for step in steps) for found in rounds]
                for side in ("bare", "ours")
            )
            ratio = median(one / other for one, other in zip(ours, bare, strict=True))
            times = f"bare {median(bare) * 1000:4.0f} ms, ours {median(ours) * 1000:4.0f} ms"
            print(f"{clock:5} {what:7} {times}: {ratio:.2f}x")


if __name__ == "__main__":
    main()
