"""The settings of an agent whose handler another package provides, and how that is found."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import Field

from a2a_tui.errors import InputError
from a2a_tui.local.agent_kinds import (
    BaseUrl,
    ModelName,
    Options,
    PromptedKind,
)
from a2a_tui.local.config import AgentConfig

if TYPE_CHECKING:
    from a2a_tui.agents.handler import Job

GROUP = "a2a_tui.kinds"
Handler = Callable[["Job", dict[str, str]], object]


class PluginKind(PromptedKind):
    name = "plugin"
    about = "A kind from another package"
    takes_role_from_name = False

    plugin: str = Field(
        title="Plugin", description="The kind's name in the package that provides it"
    )
    model: ModelName = ""
    base_url: BaseUrl = ""
    options: Options = Field(default_factory=dict)

    def prepare(self, agent: AgentConfig) -> AgentConfig:
        load(self.plugin)
        return agent


def load(name: str) -> Handler:
    """Return the handler that an installed package provides under this name."""
    from importlib.metadata import entry_points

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
