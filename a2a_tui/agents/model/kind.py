"""The settings and checks of an agent that is a language model."""

import json
import os
from typing import Any

from pydantic import Field

from a2a_tui import extras
from a2a_tui.agents.settings_checks import check_endpoint
from a2a_tui.agents.variables import NETWORK, provider_of
from a2a_tui.errors import InputError
from a2a_tui.local.agent_kinds import (
    BaseUrl,
    ModelName,
    Options,
    PromptedKind,
)
from a2a_tui.local.config import AgentConfig
from a2a_tui.sandbox.hosts import hosts_of_urls
from a2a_tui.sandbox.policy import Needs

_PROVIDERS = {
    "ollama": ("http://localhost:11434/v1", None),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
}
_CONTEXT_OPTION = "context_characters"
_CONTEXT_CHARACTERS = 400_000
# Ollama drops what is past its context, by default as few as 4096 tokens, and refuses nothing.
_OLLAMA_OPTIONS = {_CONTEXT_OPTION: "10000"}
_OUR_FIELDS = {"model", "messages", "stream", "n"}


class ModelKind(PromptedKind):
    name = "model"
    about = "A language model"
    environment_settings = ("key_env",)

    model: ModelName
    base_url: BaseUrl = ""
    options: Options = Field(default_factory=dict)

    @property
    def may_report_cost(self) -> bool:
        """Some routers state a cost. The providers themselves state only tokens."""
        return self.base_url not in (url for url, _ in _PROVIDERS.values())

    def needed_variables(self, agent: AgentConfig) -> tuple[str, ...]:
        return NETWORK if self.model else ()

    def prepare(self, agent: AgentConfig) -> AgentConfig:
        if agent.role == "data_analyst":
            raise InputError("a model alone cannot query tables: add --builtin data_analyst")
        return self.with_endpoint(agent)

    def sandbox_needs(self, agent: AgentConfig) -> Needs:
        usual, _ = _PROVIDERS.get(self.model.partition("/")[0].lower(), ("", None))
        return Needs(hosts=hosts_of_urls([self.endpoint(agent) or usual] if self.model else []))

    def with_endpoint(self, agent: AgentConfig) -> AgentConfig:
        """Return the agent with its provider's address and key. Raise InputError for bad ones."""
        extras.require("model", "openai")
        # Routers have names such as openai/gpt-4o too, and must not be sent that provider's key.
        agent = agent if self.base_url else self._with_provider(agent)
        url = self.of(agent).base_url
        check_endpoint("--base-url", url, agent.key_env, "http://localhost:8080/v1")
        if url.rstrip("/").endswith("/chat/completions"):
            raise InputError("give --base-url without /chat/completions")
        if taken := _OUR_FIELDS & self.options.keys():
            raise InputError(f"{min(taken)} cannot be set with --option")
        self.context_characters()
        return agent

    def endpoint(self, agent: AgentConfig) -> str:
        """Return where its requests go.

        A provider's usual key goes where that provider's own library would send it.
        """
        provider = provider_of(agent.key_env)
        variable = provider and provider.url_variable()
        if not variable or (self.base_url, agent.key_env) not in _PROVIDERS.values():
            return self.base_url
        url = os.environ[variable].strip().rstrip("/")
        # Anthropic's variable is by custom without the version.
        return f"{url.removesuffix('/v1')}/v1" if variable.startswith("ANTHROPIC") else url

    def context_characters(self) -> int:
        """Return the most that the model is shown at once."""
        given = self.options.get(_CONTEXT_OPTION, str(_CONTEXT_CHARACTERS))
        if not given.isdecimal() or int(given) < 1000:
            raise InputError(f"{_CONTEXT_OPTION} must be a whole number, at least 1000")
        return int(given)

    def request_fields(self) -> dict[str, Any]:
        """Return the options that go to the server, such as temperature."""
        return {key: _typed(text) for key, text in self.options.items() if key != _CONTEXT_OPTION}

    def _with_provider(self, agent: AgentConfig) -> AgentConfig:
        prefix, _, name = self.model.partition("/")
        if prefix.lower() not in _PROVIDERS or not name:
            prefixes = ", ".join(f"{provider}/NAME" for provider in _PROVIDERS)
            raise InputError(
                f"say where the model '{self.model}' is served: give --model as one of {prefixes},"
                " or add --base-url, such as http://localhost:8080/v1 for llama.cpp"
            )
        base_url, key_env = _PROVIDERS[prefix.lower()]
        options = (_OLLAMA_OPTIONS if prefix.lower() == "ollama" else {}) | self.options
        agent = agent.with_kind_settings(model=name, base_url=base_url, options=options)
        return agent.model_copy(update={"key_env": agent.key_env or key_env})


def _typed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
