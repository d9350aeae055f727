"""Where a model is served, and with which settings."""

import json
from typing import Any

from a2a_tui import extras
from a2a_tui.agents.endpoint import check_endpoint
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig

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


def prepare(agent: AgentConfig) -> AgentConfig:
    extras.require("model", "openai")
    if agent.kind == "model" and agent.role == "data_analyst":
        raise InputError("a model alone cannot query tables: add --builtin data_analyst")
    agent = _with_provider(agent)
    url = agent.base_url or ""
    check_endpoint("--base-url", url, agent.key_env, "http://localhost:8080/v1")
    if url.rstrip("/").endswith("/chat/completions"):
        raise InputError("give --base-url without /chat/completions")
    if taken := _OUR_FIELDS & agent.options.keys():
        raise InputError(f"{min(taken)} cannot be set with --option")
    context_characters(agent)
    return agent


def context_characters(agent: AgentConfig) -> int:
    """The most that the model is shown at once."""
    given = agent.options.get(_CONTEXT_OPTION, str(_CONTEXT_CHARACTERS))
    if not given.isdecimal() or int(given) < 1000:
        raise InputError(f"{_CONTEXT_OPTION} must be a whole number, at least 1000")
    return int(given)


def request_fields(agent: AgentConfig) -> dict[str, Any]:
    """The other options, such as temperature, go to the server."""
    return {key: _typed(text) for key, text in agent.options.items() if key != _CONTEXT_OPTION}


def _with_provider(agent: AgentConfig) -> AgentConfig:
    # Routers have names such as openai/gpt-4o too, and must not be sent that provider's key.
    if agent.base_url:
        return agent
    prefix, _, name = (agent.model or "").partition("/")
    if prefix.lower() not in _PROVIDERS or not name:
        prefixes = ", ".join(f"{provider}/NAME" for provider in _PROVIDERS)
        raise InputError(
            f"say where the model '{agent.model}' is served: give --model as one of {prefixes},"
            " or add --base-url, such as http://localhost:8080/v1 for llama.cpp"
        )
    base_url, key_env = _PROVIDERS[prefix.lower()]
    options = (_OLLAMA_OPTIONS if prefix.lower() == "ollama" else {}) | agent.options
    filled = {"model": name, "base_url": base_url, "key_env": agent.key_env or key_env}
    return agent.model_copy(update={**filled, "options": options})


def _typed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
