import sys
from contextlib import redirect_stdout
from typing import Any

from a2a_tui.agents.handler import Job, TaskFailed, run_handler
from a2a_tui.agents.kinds import own_settings
from a2a_tui.agents.plugin.setup import load
from a2a_tui.errors import InputError

_PASSED_ON = {"model", "base_url", "key_env", "instructions"}


def answer(job: Job) -> dict[str, Any]:
    agent = own_settings()
    options = agent.model_dump(include=_PASSED_ON, exclude_defaults=True) | agent.options
    # Stdout carries the result, so whatever the package prints goes to the log.
    with redirect_stdout(sys.stderr):
        try:
            handler = load(agent.plugin or "")
        except InputError:
            job.log("If the package is found through PYTHONPATH, give the agent --env PYTHONPATH.")
            raise
        result = handler(job, options)
    if not isinstance(result, dict):
        raise TaskFailed(f"the kind '{agent.plugin}' returned {type(result).__name__}, not a dict")
    return result


run_handler(answer)
