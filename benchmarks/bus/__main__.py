"""python -m benchmarks.bus [PART...]"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from benchmarks.bus import (
    acting,
    batches,
    crowd,
    files,
    footprint,
    history,
    latency,
    notifying,
    sealing,
    throughput,
    waiting,
)

PARTS = {
    "drain": throughput.drain,
    "answer": latency.answer,
    "crowd": crowd.crowd,
    "budget": crowd.budget,
    "compacted": throughput.compacted,
    "flat": throughput.flat,
    "commands": latency.commands,
    "idle": footprint.idle,
    "waiting": waiting.waiting,
    "idle-beside": waiting.idle_beside,
    "acting": acting.acting,
    "send-many": batches.send_many,
    "chain": batches.chain,
    "blocked": batches.blocked,
    "small-files": files.small_files,
    "large-file": files.large_file,
    "history": history.history,
    "long-history": history.long_history,
    "long-run": footprint.long_run,
    "notifying": notifying.notifying,
    "sealed": sealing.sealed,
    "sealed-file": sealing.sealed_file,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bus")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--swarmly", metavar="PYTHON", help="one that has swarmly 0.12.1")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clones", type=int, nargs="+", default=[1, 3, 10])
    parser.add_argument("--kinds", nargs="+", choices=list(waiting.KINDS), help="of waiting task")
    parser.add_argument("--scale", type=float, default=1, help="of sizes and spans, for a trial")
    parser.add_argument("--buses", metavar="DIR", type=Path, help="keep built histories here")
    parser.add_argument("--json", metavar="FILE", type=Path, help="add the figures to this file")
    options = parser.parse_args()
    options.scaled = lambda size: max(2, round(size * options.scale))
    figures = json.loads(options.json.read_text()) if options.json and options.json.exists() else {}
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"A2A_TUI_HOME": home, "GIT_CONFIG_GLOBAL": os.devnull}
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed product has bytecode.
        for part in options.parts or PARTS:
            print(f"{part} (load {os.getloadavg()[0]:.1f})", flush=True)
            for name, value in PARTS[part](options):
                print(f"  {value:8.2f}  {name}", flush=True)
                figures[name] = value
            if options.json:
                options.json.write_text(json.dumps(figures, indent=2))


main()
