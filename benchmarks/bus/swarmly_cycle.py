"""Run by a Python that has swarmly. For each line read, it prints the seconds of a cycle."""

import os
import sys
import time
from pathlib import Path

root, url = Path(sys.argv[1]), sys.argv[2]
os.environ |= {"A2A_DOORBELL": "off", "A2A_LOG_DIR": "off", "HOME": str(root)}

from swarmly.swarm import keys  # noqa: E402
from swarmly.swarm.envelope import parse_evidence  # noqa: E402
from swarmly.swarm.governor import Governor  # noqa: E402
from swarmly.swarm.lanes import store_from_config  # noqa: E402
from swarmly.swarm.protocol import swarm_from_dict  # noqa: E402

agents = {n: {"vendor": n, "key": keys.generate(n)[1]} for n in ("owner", "sender", "worker")}
swarm = swarm_from_dict({"project": "p", "owner": "owner", "planner": "sender", "agents": agents})
sender, worker = (
    Governor(swarm, store_from_config({"url": url, "path": str(root / n)}, "p"), n)
    for n in ("sender", "worker")
)
evidence = [parse_evidence("test:passed", swarm.protocol.evidence_kinds)]
for number, _ in enumerate(sys.stdin):
    task, started = f"task-{number}", time.perf_counter()
    sender.post("PROPOSE", task_id=task, body={"title": "hello"})
    worker.post("CLAIM", task_id=task)
    worker.post(
        "READY", task_id=task, body={"head_sha": "a" * 40, "branch": "b"}, evidence=evidence
    )
    print(time.perf_counter() - started, flush=True)
