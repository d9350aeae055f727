"""What a newcomer pays for a bus's past, in CPU time, start-up and git included.

Each task has three signed commits, and the remote is a path. `history` compares uncompacted buses,
as medians of the rounds. `long-history` runs once, on buses that were compacted to 200 tasks
whenever they reached 2,000. `join`, `list` and `send` open no earlier version of a queue's
directory unless a task is open, so that case is timed apart.
"""

import os
from statistics import median

from benchmarks.bus.stage import PROGRAM, Stage, run
from benchmarks.long_history import build_history


def history(options):
    yield from _compare(options, 300, 3000, options.rounds, is_compacted=False)


def long_history(options):
    yield from _compare(options, 5000, 50_000, 1, is_compacted=True)


def _compare(options, few, many, rounds, *, is_compacted):
    few, many = options.scaled(few), options.scaled(many)
    with Stage() as stage:
        folder = options.buses or stage.root
        origins = {size: _origin(folder, size, is_compacted) for size in (few, many)}
        runs = [{size: _newcomer(origins[size], size) for size in origins} for _ in range(rounds)]
    for step in runs[0][few]:
        small, large = (median(each[size][step] for each in runs) for size in (few, many))
        yield f"history of {few:,}: {step}, s", small
        yield f"history of {many:,}: {step}, s", large
        yield f"history of {many:,}: {step}, x that of {few:,}", large / small


def _origin(folder, tasks, is_compacted):
    origin = folder.resolve() / f"{tasks}{'-compacted' if is_compacted else ''}.git"
    if not origin.exists():
        build_history(origin, tasks, is_compacted=is_compacted)
    return origin


def _newcomer(origin, tasks):
    with Stage() as stage:
        remote, clone = stage.root / "remote.git", stage.root / "clone"
        run("git", "clone", "--bare", origin, remote)  # The send must not change the original.
        verb = PROGRAM, "--bus", clone
        joining, _ = _cpu(PROGRAM, "join", remote, clone)
        listing, table = _cpu(*verb, "list")
        assert table.count(b" completed ") == tasks
        sending, _ = _cpu(*verb, "send", "One more", "--to", "echo")
        judging, table = _cpu(*verb, "list")
        assert b"One more" in table
        auditing, report = _cpu(*verb, "audit")
        assert b"no open findings" in report
    return {
        "join and list": joining + listing,
        "send": sending,
        "the first list with an open task": judging,
        "audit": auditing,
    }


def _cpu(*command):
    before, output, after = os.times(), run(*command), os.times()
    return sum(after[2:4]) - sum(before[2:4]), output
