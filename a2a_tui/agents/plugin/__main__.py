import sys
from contextlib import redirect_stdout
from typing import Any

from a2a_tui.agents.handler import Job, TaskFailed, run_handler
from a2a_tui.agents.plugin.kind import PluginKind, load
from a2a_tui.errors import InputError
from a2a_tui.local.config import own_settings

_PASSED_ON = ("model", "base_url", "key_env", "instructions")


def answer(job: Job) -> dict[str, Any]:
    agent = own_settings()
    kind = PluginKind.of(agent)
    given = agent.model_dump(exclude_defaults=True)
    options = {name: given[name] for name in _PASSED_ON if name in given} | kind.options
    # Stdout carries the result, so whatever the package prints goes to the log.
    with redirect_stdout(sys.stderr):
        try:
            handler = load(kind.plugin)
        except InputError:
            job.log("If the package is found through PYTHONPATH, give the agent --env PYTHONPATH.")
            raise
        result = handler(job, options)
    if not isinstance(result, dict):
        raise TaskFailed(f"the kind '{kind.plugin}' returned {type(result).__name__}, not a dict")
    return result


run_handler(answer)
