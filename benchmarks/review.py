"""Measure the review of a large diff in a real pty. Run `python -m benchmarks.review`.

The diff has 20,000 changed lines in 300 files, and the pty is 120 by 40. Figures are medians of
the rounds. Opening should take 3x `git diff` plus a frame, which is counted both as one repaint
and as the opening of another screen. A line down and the next file should each be within 1.5x of a
move on the board.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from a2a_tui.admin.init_and_join import init_bus
from a2a_tui.tasks.submit import send
from benchmarks.coding import git
from benchmarks.console import console, report

AGENT = "sh -c 'sed -i s/price/cents/ shop/*.py'"
_KEYS = 10


def build(scratch, files, lines):
    """Return a bus whose newest task changes so many lines, half removed and half added."""
    code = scratch / "code"
    (code / "shop").mkdir(parents=True)
    for number in range(files):
        steps = range(-(-lines // files // 2))
        body = (f"def step_{n}(item):\n    return item.price * {number}\n\n" for n in steps)
        (code / f"shop/part_{number:04}.py").write_text("".join(body))
    git(code, "init", "--initial-branch=main")
    git(code, "add", "--all")
    git(
        code, "-c", "user.name=dev", "-c", "user.email=dev@example.invalid", "commit", "-m", "Begin"
    )
    bus = init_bus(scratch / "bus", name="dev")
    tool = [sys.executable, "-m", "a2a_tui", "--bus", str(bus.root)]
    for agent in (["coder", "--command", AGENT, "--repo", code], ["other", "--command", "true"]):
        subprocess.run([*tool, "agent", "add", *agent], check=True, capture_output=True)
    send(bus, "Be a second row", to="other")
    subprocess.run([*tool, "work", "--drain"], check=True, capture_output=True)
    send(bus, "Count in cents", to="coder", task_id="large")
    subprocess.run([*tool, "work", "--drain"], check=True, capture_output=True)
    return bus, code


def one_round(app, code, times):
    began = time.perf_counter()
    git(code, "diff", "main", "a2a/large")
    times["git"].append(time.perf_counter() - began)
    times["screen"].append(app.press("a", until="Remove"))
    app.drain(0.5)
    app.press("q", until="Outbox")
    app.drain(0.5)
    times["open"].append(app.press("d", until="step_1"))
    app.drain(1)
    times["move"] += [app.press("j", until="›") for _ in range(_KEYS)]
    times["file"] += [app.press("]", until="›") for _ in range(_KEYS)]
    times["frame"] += [app.press(" ", until=r"(?s)(step_.*?){5}") for _ in range(3)]
    app.press("q", until="Outbox")
    app.drain(0.5)
    times["board"] += [app.press(key, until="›") for key in "jk" * (_KEYS // 2)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=300)
    parser.add_argument("--lines", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=10)
    arguments, times = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="a2a-review-") as directory:
        os.environ["A2A_TUI_HOME"] = str(Path(directory, "home"))
        bus, code = build(Path(directory), arguments.files, arguments.lines)
        with console(bus) as app:
            app.wait_for("Count in cents")
            app.drain(1)
            for _ in range(arguments.rounds):
                one_round(app, code, times)
    ms = {name: median(seconds) * 1000 for name, seconds in times.items()}
    for less in ("frame", "screen"):
        detail = f"open {ms['open']:.0f}, {less} {ms[less]:.0f}, git diff {ms['git']:.0f} ms"
        report(f"(open - {less}) / git diff", (ms["open"] - ms[less]) / ms["git"], 3, detail)
    report("seconds to open it the first time", times["open"][0])
    for name, what in (("move", "a line down"), ("file", "the next file")):
        detail = f"{ms[name]:.1f} ms against {ms['board']:.1f} ms"
        report(f"{what} / a key on the board", ms[name] / ms["board"], 1.5, detail)


if __name__ == "__main__":
    main()
