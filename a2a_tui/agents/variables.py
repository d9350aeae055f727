"""Which of the worker's environment variables an agent gets, besides those that it names.

This is worked out for each run, so it also holds for an agent that an earlier release stored.
"""

import os

from a2a_tui.lazy_dataclasses import dataclass
from a2a_tui.local.config import AgentConfig


@dataclass(frozen=True)
class Provider:
    keys: tuple[str, ...]
    urls: tuple[str, ...]
    """The variables that say where those keys are to go. Programs differ in which they read."""

    def url_variable(self) -> str | None:
        """Return the first of them that is set here."""
        return next((name for name in self.urls if os.environ.get(name, "").strip()), None)


PROVIDERS = (
    Provider(("OPENAI_API_KEY", "CODEX_API_KEY"), ("OPENAI_BASE_URL", "OPENAI_API_BASE")),
    Provider(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
    ),
    Provider(("GEMINI_API_KEY", "GOOGLE_API_KEY"), ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE")),
    Provider(("OPENROUTER_API_KEY",), ("OPENROUTER_API_BASE", "OPENROUTER_BASE_URL")),
    Provider(("CURSOR_API_KEY",), ("CURSOR_API_ENDPOINT",)),
)
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy")
NETWORK = (
    *(*_PROXIES, "NO_PROXY", "no_proxy", "NODE_USE_ENV_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "CODEX_CA_CERTIFICATE"),
)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def provider_of(key: str | None) -> Provider | None:
    return next((provider for provider in PROVIDERS if key in provider.keys), None)


def passed_variables(agent: AgentConfig) -> dict[str, str]:
    """Return the variables that it names, those that its kind needs, and its keys' base URLs."""
    names = {*agent.env, *agent.kind.needed_variables(agent)}
    for provider in filter(None, map(provider_of, sorted(names))):
        names.update(provider.urls)
    found = {name: os.environ[name] for name in names if name in os.environ}
    if any(map(found.get, _PROXIES)) and not set(_PROXIES) & set(agent.env):
        found |= _past_the_proxy(found)
    return found


def _past_the_proxy(found: dict[str, str]) -> dict[str, str]:
    """Return the variables by which a server on this machine is still reached directly."""
    given = (found.get("no_proxy") or found.get("NO_PROXY") or "").strip()
    hosts = given if given == "*" else ",".join(filter(None, (given, *_LOOPBACK)))
    return {"NO_PROXY": hosts, "no_proxy": hosts}
