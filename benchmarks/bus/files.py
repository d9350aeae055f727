"""What files cost: the time of many small ones, and the memory of a large one.

Memory is a command's peak with the large file, less its peak with a tiny one. Git's own is left
out.
"""

import os
from statistics import median

from benchmarks.bus.batches import first_send
from benchmarks.bus.sealing import COPIER, Pair, peaks
from benchmarks.bus.stage import Stage


def small_files(options):
    many, few = options.scaled(1000), options.scaled(100)
    with Stage() as stage:
        flags = []
        for number in range(many):
            (file := stage.root / f"{number}.csv").write_text(f"id,total\n{number},{number * 7}\n")
            flags += ["--attach", file]
        rounds = [
            [
                first_send(stage, f"bus{at}-{n}", ["Count", "--to", "counter", *flags[: 2 * n]])
                for n in (many, few)
            ]
            for at in range(options.rounds)
        ]
    about = f"a send with {many:,} small files"
    yield f"a send with {few:,} small files, ms", 1000 * median(b[0] for _, b in rounds)
    yield f"{about}: x one with {few:,}", median(a[0] / b[0] for a, b in rounds)
    yield f"{about}: the same in CPU", median(a[1] / b[1] for a, b in rounds)


def large_file(options):
    found = []
    for size in (100, options.scaled(90 * 2**20)):
        with Stage() as stage:
            (file := stage.root / "large.bin").write_bytes(os.urandom(size))
            found.append(peaks(Pair(stage, False, COPIER), file))
    small, large = found
    for step in small:
        yield f"a small file, {step}: MB", small[step]
        yield f"a file of {size / 2**20:.0f} MiB, {step}: MB more", large[step] - small[step]
