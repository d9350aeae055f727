"""Measure the console in a real pty, on a small bus and a large one, in turns.

Run `python -m benchmarks.console` in the checkout.

The buses have 1,000 and 100,000 tasks, a fifth of them with a parent. `--buses DIR` keeps them for
the next run.

The first frame is the first that shows the open tasks, as the median of 5 starts. Its target is
1.5x an empty Textual app that imports the same libraries. Key to paint runs from `j` until the
moved cursor is written, as the median of 40 keys. It should be within 1.5x on the two buses, also
beside a stalled fetch and 20 agents that each log 50 lines a second. Idle figures cover 10 s, with
targets of 1% CPU and 200 bytes/s. Peak memory should stay under 250 MB.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.queries.live_logs import log_path
from benchmarks.buses import WAITING, build_bus
from benchmarks.commotion import NAMES, noisy_agents, stalling_remote
from benchmarks.terminal import Terminal

_STARTS, _KEYS, _IDLE_SECONDS = 5, 40, 10
_WHOLE = r"Outbox \(\d"
_LIBRARIES = """
import sys, a2a_tui.cli.main, a2a_tui.tui.app
print(*(m for m, module in list(sys.modules.items())
        if getattr(module, "__file__", None) and not m.startswith(("a2a_tui", "_"))))
"""
_EMPTY_APP = """
import importlib, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("An empty app")
Empty().run()
"""


def console(bus):
    return Terminal([sys.executable, "-m", "a2a_tui", "--bus", str(bus.root)])


def report(what, value, limit=None, detail=""):
    verdict = f"{'ok' if value <= limit else 'MISSED'}, at most {limit}" if limit else ""
    load = os.getloadavg()[0]
    print(f"{what:<40}{value:>8.2f}  {verdict:<21} {detail} (load {load:.1f})", flush=True)


def first_frames(buses):
    libraries = subprocess.check_output([sys.executable, "-c", _LIBRARIES], text=True).split()
    empty, frames = [], {size: [] for size in buses}
    for _ in range(_STARTS):
        with Terminal([sys.executable, "-c", _EMPTY_APP, *libraries]) as app:
            empty.append(app.wait_for("An empty app") - app.started)
        for size, bus in buses.items():
            with console(bus) as app:
                frames[size].append(app.wait_for(WAITING[:12]) - app.started)
    for size, seconds in frames.items():
        detail = f"{median(seconds):.2f} s against {median(empty):.2f} s"
        report(f"first frame / empty app, {size:,}", median(seconds) / median(empty), 1.5, detail)


def keys_to_paint(apps, label):
    times = {size: [] for size in apps}
    for _ in range(_KEYS):
        for size, app in apps.items():
            times[size].append(app.press("j", until="›"))
    small, large = (median(seconds) * 1000 for seconds in times.values())
    worst = " and ".join(f"{max(seconds) * 1000:.0f}" for seconds in times.values())
    detail = f"{large:.1f} ms against {small:.1f} ms; worst {worst} ms"
    report(f"key to paint, large / small, {label}", large / small, 1.5, detail)


def drain(apps, seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for app in apps.values():
            app.drain(0.05)


def at_rest(buses):
    with ExitStack() as stack:
        apps = {}
        for size, bus in buses.items():
            app = apps[size] = stack.enter_context(console(bus))
            report(f"seconds to the whole history, {size:,}", app.wait_for(_WHOLE) - app.started)
        drain(apps, 3)
        keys_to_paint(apps, "quiet")
        drain(apps, 2)
        before = {size: (app.cpu_seconds, app.bytes_written) for size, app in apps.items()}
        drain(apps, _IDLE_SECONDS)
        for size, app in apps.items():
            cpu, written = before[size]
            report(f"idle CPU %, {size:,}", (app.cpu_seconds - cpu) * 100 / _IDLE_SECONDS, 1)
            report(f"idle bytes/s, {size:,}", (app.bytes_written - written) / _IDLE_SECONDS, 200)
        report(f"peak MB, quiet, {max(apps):,}", apps[max(apps)].peak_megabytes, 250)


def under_commotion(buses):
    with ExitStack() as stack:
        apps, stuck_marks = {}, []
        for size, bus in buses.items():
            stack.enter_context(noisy_agents(bus))
            stall, stuck = stack.enter_context(stalling_remote(bus))
            app = apps[size] = stack.enter_context(console(bus))
            app.wait_for(rf"Processing \({len(NAMES)}\)")
            app.wait_for(_WHOLE)
            stall.touch()
            stack.callback(stall.unlink)
            stuck_marks.append(stuck)
        deadline = time.monotonic() + 60
        while not all(mark.exists() for mark in stuck_marks):
            if time.monotonic() > deadline:
                raise TimeoutError("no fetch was begun")
            drain(apps, 0.2)
        logs = [log_path(bus, name) for bus in buses.values() for name in NAMES]
        written = [log.stat().st_mtime_ns for log in logs]
        keys_to_paint(apps, "busy")
        if any(log.stat().st_mtime_ns == then for log, then in zip(logs, written, strict=True)):
            raise RuntimeError("an agent was silent, so the figure above does not count")
        report(f"peak MB, busy, {max(apps):,}", apps[max(apps)].peak_megabytes, 250)


def main():
    parts = {"start": first_frames, "rest": at_rest, "busy": under_commotion}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--buses", type=Path, help="keep the buses here, and use them again")
    parser.add_argument("--sizes", type=int, nargs=2, default=(1_000, 100_000))
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        directory = (arguments.buses or Path(scratch)).resolve()
        os.environ["A2A_TUI_HOME"] = str(directory / "home")
        # An installed program has its bytecode, as the libraries do.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(directory / "bytecode")
        buses = {n: open_bus(build_bus(directory / str(n), n)) for n in sorted(arguments.sizes)}
        for size, bus in buses.items():
            if not any(bus.clone.state.glob("catalog-*")):
                with console(bus) as app:
                    seconds = app.wait_for(_WHOLE) - app.started
                    memory = f"peak {app.peak_megabytes:.0f} MB"
                report(f"seconds to index a new clone, {size:,}", seconds, detail=memory)
        for name in arguments.only:
            parts[name](buses)


if __name__ == "__main__":
    main()
