"""What each agent does and costs, on the board and the agents screen."""

import os
import time

from a2a_tui.queries.live_logs import log_path
from tests.coding.project import OBEYS
from tests.tui.driving import console
from tests.worker.test_usage import FIGURES, prints, reports


async def test_a_running_task_shows_its_action_silence_files_and_cost(ann):
    gate = ann.world.root / "gate"
    ann.add_agent("coder", OBEYS, daily_budget=5)
    ann.send(prints(usage=FIGURES), "coder", batch="night")
    ann.send("echo unpriced", "coder", batch="night")
    ann.drain()
    busy = reports(action="Edit: [b]app.py\x1b[2J", usage=FIGURES | {"cost_usd": 1.5})
    script = f"touch $A2A_OUTPUT_DIR/a; {busy.replace('echo', 'printf %s')}\n"
    script += f"until [ -e {gate} ]; do sleep 0.1; done"
    ann.send(script, "coder", task_id="t", params={"title": "Mend the login"})
    async with console(ann.bus, (80, 24)) as operator:
        await operator.sees_on_one_line("night", "2/2", "≥$0.25")
        await operator.sees_on_one_line("Mend the login", "Edit: [b]app.py", "1 file · $1.50")
        await operator.sees("so far  $1.50, 1,000 tokens in, 50 out", "changed 1 file: a")
        (run,) = ann.bus.runs.all()
        for path in (*ann.bus.runs.scratch(run.nonce).rglob("*.json"), log_path(ann.bus, "t")):
            os.utime(path, (time.time() - 7300,) * 2)
        await operator.press("a")
        await operator.sees_on_one_line("└ Mend the login", "Edit: ", "silent 2h · 1 file · $1.50")
        gate.touch()
        await operator.sees("Today   $1.75 of $5.00", "Used    at least $1.75, 2,000 tokens in")
        await operator.no_longer_sees("└ Mend")
        await operator.sees_on_one_line("›coder", "≥$1.75")
