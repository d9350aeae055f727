"""What a console must stay quick under: noisy agents, and a fetch that never ends."""

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager

from a2a_tui.local.config import AgentConfig

NAMES = [f"noisy-{number}" for number in range(20)]
_NOISE = """
import sys, time
while True:
    print("a line of a busy log " * 4, file=sys.stderr, flush=True)
    time.sleep(0.02)
"""


@contextmanager
def noisy_agents(bus):
    """Each has one endless task, which goes back to the inbox for the next run."""
    before = bus.config()
    command = shlex.join([sys.executable, "-S", "-c", _NOISE])
    agent = AgentConfig.of(command=command, trust=["anyone"], jobs=1)
    for name in NAMES:
        request = {"jsonrpc": "2.0", "id": name, "method": "task.enqueue", "recipient_id": name}
        request |= {"sender_id": "benchmark", "timestamp": "2025-01-01T00:00:00Z"}
        (bus.root / "inbox" / f"{name}.json").write_text(json.dumps(request))
    agents = dict.fromkeys(NAMES, agent)
    bus.clone.config.write(before.model_copy(update={"agents": agents}))
    try:
        yield
    finally:
        bus.clone.config.write(before)


@contextmanager
def stalling_remote(bus):
    """Yields a file that stalls each fetch while it exists, and one that says a fetch is stuck."""
    stall, stuck = bus.root.with_name("stall"), bus.root.with_name("stuck")
    flag, mark = shlex.quote(str(stall)), shlex.quote(str(stuck))
    script = f"while [ -e {flag} ]; do touch {mark}; sleep 1; done; git-upload-pack"
    config = ["git", "-C", bus.root, "config"]
    stuck.unlink(missing_ok=True)
    subprocess.run([*config, "remote.origin.uploadpack", script], check=True)
    try:
        yield stall, stuck
    finally:
        stall.unlink(missing_ok=True)
        subprocess.run([*config, "--unset", "remote.origin.uploadpack"], check=True)
