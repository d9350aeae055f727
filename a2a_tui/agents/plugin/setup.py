"""Find a kind among the installed packages."""

from collections.abc import Callable
from importlib.metadata import entry_points

from a2a_tui.agents.handler import Job
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig

GROUP = "a2a_tui.kinds"
Handler = Callable[[Job, dict[str, str]], object]


def prepare(agent: AgentConfig) -> AgentConfig:
    load(agent.plugin or "")
    return agent


def load(name: str) -> Handler:
    installed = entry_points(group=GROUP)
    named = list(installed.select(name=name))
    if not named:
        known = ", ".join(sorted(installed.names)) or "none"
        raise InputError(
            f"no package beside a2a-tui provides the kind '{name}'. Installed: {known}"
        )
    if len(named) > 1:
        rivals = " and ".join(sorted(point.value for point in named))
        raise InputError(f"the kind '{name}' could be {rivals}; uninstall one")
    try:
        handler: Handler = named[0].load()
    except Exception as error:
        raise InputError(f"the kind '{name}' ({named[0].value}) does not load: {error!r}") from None
    if not callable(handler):
        raise InputError(f"the kind '{name}' names {named[0].value}, which is no function")
    return handler
