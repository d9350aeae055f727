import pytest

from a2a_tui.admin.agents import agent_from, complete
from a2a_tui.errors import InputError

URL = "http://127.0.0.1:8080/v1"


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ({"model": "ollama/org/qwen3:8b"}, ("org/qwen3:8b", "http://localhost:11434/v1", [])),
        ({"model": "OpenAI/gpt"}, ("gpt", "https://api.openai.com/v1", ["OPENAI_API_KEY"])),
        (
            {"model": "anthropic/claude", "key_env": "MINE"},
            ("claude", "https://api.anthropic.com/v1", ["MINE"]),
        ),
        ({"model": "openai/gpt", "base_url": URL}, ("openai/gpt", URL, [])),
    ],
)
def test_a_prefix_fills_in_the_provider(given, stored):
    agent = complete("bot", agent_from(given))
    assert (agent.kind.model, agent.kind.base_url, agent.env) == stored
    assert ("context_characters" in agent.kind.options) == given["model"].startswith("ollama/")
    assert complete("bot", agent) == agent


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"base_url": None}, "ollama/NAME.*--base-url"),
        ({"base_url": "localhost:8080"}, "must be a URL"),
        ({"base_url": "http://localhost:port"}, "must be a URL"),
        ({"base_url": "http://me:secret@localhost/v1"}, "--key-env"),
        ({"base_url": f"{URL}/chat/completions"}, "without /chat"),
        ({"key_env": "sk-secret"}, "not the key"),
        ({"options": {"stream": "false"}}, "stream cannot be set"),
        ({"options": {"context_characters": "8k"}}, "whole number"),
        ({"role": "data_analyst"}, "--builtin data_analyst"),
    ],
)
def test_unusable_settings_say_what_to_give(given, advice):
    with pytest.raises(InputError, match=advice) as refusal:
        complete("bot", agent_from({"model": "m", "base_url": URL} | given))
    assert "secret" not in str(refusal.value)
