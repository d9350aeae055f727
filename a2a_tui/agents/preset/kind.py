"""The settings and checks of a coding assistant that is run through its own command line.

The switches for Bedrock and Vertex count only where the worker starts. If one is in the assistant's
own settings, the user must name the cloud's variables with --env. No cloud was tried.
"""

import os
import shutil
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from pydantic import Field

from a2a_tui.agents.assistant_kind import AssistantKind
from a2a_tui.agents.preset.catalog import PRESETS, Preset
from a2a_tui.agents.variables import NETWORK, passed_variables, provider_of
from a2a_tui.errors import InputError
from a2a_tui.local.agent_kinds import (
    BaseUrl,
    ModelName,
    Permissions,
)
from a2a_tui.local.config import AgentConfig

if TYPE_CHECKING:
    from a2a_tui.agents.sign_in.assistants import Run
_AWS = ("AWS_*", "ANTHROPIC_BEDROCK_*")
_GOOGLE = (
    *("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GOOGLE_VERTEX_*", "GCLOUD_PROJECT"),
    *("CLOUDSDK_CONFIG", "CLOUD_ML_REGION", "VERTEX*", "ANTHROPIC_VERTEX_*"),
)
_CLOUDS: dict[str, dict[str, tuple[str, ...]]] = {
    "claude": {
        "CLAUDE_CODE_USE_BEDROCK": _AWS,
        "CLAUDE_CODE_USE_VERTEX": _GOOGLE,
        "CLAUDE_CODE_USE_FOUNDRY": ("ANTHROPIC_FOUNDRY_*", "AZURE_*"),
    },
    "gemini": {"GOOGLE_GENAI_USE_VERTEXAI": _GOOGLE},
}
"""For each variable that switches an assistant to a cloud, the variables that it then reads."""
_CLAUDE_IN_A_CLOUD = ("CLAUDE_CODE_SKIP_*_AUTH", "ANTHROPIC_*MODEL", "ANTHROPIC_*MODEL_AWS_REGION")


class PresetKind(AssistantKind):
    name = "preset"
    about = "A coding assistant"

    preset: str = Field(title="Assistant", examples=list(PRESETS))
    model: ModelName = ""
    base_url: BaseUrl = ""
    permissions: Permissions = "ask"

    @property
    def policy(self) -> str:
        """The permissions that it runs with. It cannot relay a request, so "ask" grants nothing."""
        return "deny" if self.permissions == "ask" else self.permissions

    @property
    def may_report_cost(self) -> bool:
        return self.preset in PRESETS and PRESETS[self.preset].reports_cost

    def needed_variables(self, agent: AgentConfig) -> tuple[str, ...]:
        """A cloud's credentials open more than a model, so it gets them only if it uses that."""
        server = self.model.partition("/")[0] if "/" in self.model else ""
        patterns = [*_AWS * ("bedrock" in server), *_GOOGLE * ("vertex" in server)]
        has_own_key = agent.key_env and agent.key_env != "GOOGLE_API_KEY"
        for switch, read in _CLOUDS.get(self.preset, {}).items():
            is_on = os.environ.get(switch, "").strip().lower() in ("1", "true", "yes", "on")
            if is_on and (switch in agent.env or not (has_own_key or self.base_url)):
                patterns += [switch, *read, *_CLAUDE_IN_A_CLOUD * (self.preset == "claude")]
        found = (name for name in os.environ if any(fnmatchcase(name, p) for p in patterns))
        return (*NETWORK, *found)

    def prepare(self, agent: AgentConfig) -> AgentConfig:
        needed = [name for name in self.checked_preset(agent).variables if name not in agent.env]
        agent = agent.with_kind_settings(permissions=self.policy)
        return agent.model_copy(update={"env": [*agent.env, *needed]})

    def assistant_run(self, agent: AgentConfig) -> "Run":
        from a2a_tui.agents.sign_in.assistants import Run

        if (preset := PRESETS.get(self.preset)) is None:
            return Run([], {})
        env = passed_variables(agent)
        provider = provider_of(preset.variables[0])
        if provider and agent.key_env and agent.key_env not in provider.keys:
            env = {n: v for n, v in env.items() if n not in provider.urls or n in agent.env}
        if agent.key_env:
            env[preset.variables[0]] = env.get(agent.key_env, "")
        if self.base_url and preset.url_variable:
            env[preset.url_variable] = self.base_url
        return Run([preset.program], env, self.model, self.base_url, bool(agent.key_env))

    def missing_permissions(self) -> str | None:
        preset = PRESETS.get(self.preset)
        return preset.least_to_edit if preset and self.policy == "deny" else None

    def checked_preset(self, agent: AgentConfig) -> Preset:
        """Return its catalog entry. Raise InputError if it cannot run with these settings."""
        name = self.preset
        if (preset := PRESETS.get(name)) is None:
            raise InputError(f"there is no preset '{name}'; choose from {', '.join(PRESETS)}")
        if self.policy not in preset.permissions:
            offered = " or ".join(preset.permissions)
            raise InputError(f"{name} cannot be held to '{self.permissions}'; choose {offered}")
        if self.base_url and not preset.url_variable:
            raise InputError(f"{name} finds its model by its own settings; leave out --base-url")
        if "options" in agent.of_other_kinds:
            raise InputError("a preset has no options; use the assistant's own settings")
        if shutil.which(preset.program) is None:
            raise InputError(
                f"{preset.program} is not on the PATH. Get it with: {preset.how_to_get}"
            )
        return preset
