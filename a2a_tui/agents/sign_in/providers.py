"""The hosts of the model providers, and the credentials of the clouds among them."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from a2a_tui.agents.sign_in.settings_files import SettingsFile, value_at
from a2a_tui.sandbox.hosts import hosts_of_urls

Variables = Mapping[str, str]
GOOGLE_SIGN_IN = "oauth2.googleapis.com"

_PROVIDERS = {
    "openai": ("api.openai.com", "OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "anthropic": ("api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
    "gemini": ("generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
    "openrouter": ("openrouter.ai", "OPENROUTER_API_BASE"),
    "deepseek": ("api.deepseek.com", "DEEPSEEK_API_BASE"),
    "groq": ("api.groq.com",),
    "mistral": ("api.mistral.ai",),
    "xai": ("api.x.ai",),
    "azure": ("", "AZURE_API_BASE", "AZURE_OPENAI_ENDPOINT"),
    "ollama": ("localhost:11434", "OLLAMA_API_BASE"),
    "lmstudio": ("localhost:1234", "LM_STUDIO_API_BASE"),
    "opencode": ("opencode.ai",),
}
"""Each one's host, and the variables that name another."""
_OTHER_NAMES = {
    "google": "gemini",
    "ollama_chat": "ollama",
    "lm_studio": "lmstudio",
    "amazon-bedrock": "bedrock",
    "vertex_ai": "vertex",
    "google-vertex": "vertex",
    "google-vertex-anthropic": "vertex",
}


@dataclass(frozen=True)
class Access:
    """What it takes to reach a model."""

    hosts: tuple[str, ...] = ()
    files: tuple[SettingsFile, ...] = ()

    def __add__(self, other: "Access") -> "Access":
        return Access(self.hosts + other.hosts, self.files + other.files)


def at(urls: Iterable[str], *usual: str) -> Access:
    """Return the first of these addresses that is set, or else the usual hosts."""
    return Access(hosts_of_urls(urls)[:1] or tuple(filter(None, usual)))


def provider_access(name: str, env: Variables) -> Access:
    """Return what a provider needs, by the name that starts its models' names."""
    name = _OTHER_NAMES.get(name, name)
    if name in ("bedrock", "vertex"):
        return _bedrock(env) if name == "bedrock" else _vertex(env)
    usual, *variables = _PROVIDERS.get(name, ("",))
    return at((env.get(variable, "") for variable in variables), usual)


def access_by_variables(env: Variables) -> Access:
    """Return what is needed for each provider that has a key or an address among these."""
    named = [
        name
        for name, (_, *variables) in _PROVIDERS.items()
        if any(map(env.get, (f"{name.upper()}_API_KEY", *variables)))
    ]
    return sum((provider_access(name, env) for name in named), Access())


def _first(env: Variables, *names: str) -> str:
    return next(filter(None, map(env.get, names)), "")


def _bedrock(env: Variables) -> Access:
    """Only the chosen profile is copied, and none if the variables hold a key."""
    profile, aws = env.get("AWS_PROFILE") or "default", Path.home() / ".aws"
    section = profile if profile == "default" else f"profile {profile}"
    config = SettingsFile(
        Path(env.get("AWS_CONFIG_FILE") or aws / "config"), ".aws/config", [section]
    )
    keys = Path(env.get("AWS_SHARED_CREDENTIALS_FILE") or aws / "credentials")
    files = [config]
    if not _first(env, "AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID"):
        files.append(SettingsFile(keys, ".aws/credentials", [profile]))
    region = _first(env, "AWS_REGION", "AWS_REGION_NAME", "AWS_DEFAULT_REGION")
    region = region or value_at(config.part(), section, "region") or "us-east-1"
    urls = [_first(env, "ANTHROPIC_BEDROCK_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME")]
    usual = (f"{service}.{region}.amazonaws.com" for service in ("bedrock-runtime", "bedrock"))
    return at(urls, *usual) + Access(files=tuple(files))


def _vertex(env: Variables) -> Access:
    place = ".config/gcloud/application_default_credentials.json"
    source = Path(env.get("GOOGLE_APPLICATION_CREDENTIALS") or Path.home() / place)
    names = ["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION", "VERTEXAI_LOCATION", "VERTEX_LOCATION"]
    names += [name for name in env if name.startswith("VERTEX_REGION_")]
    regions = [env[name] for name in names if env.get(name)] or ["global", "us-east5"]
    urls = [_first(env, "ANTHROPIC_VERTEX_BASE_URL", "GOOGLE_VERTEX_BASE_URL")]
    access = at(urls, *map(_vertex_host, regions))
    if not os.path.exists(source):
        return access
    # A service account signs in at the second.
    return access + Access((GOOGLE_SIGN_IN, "www.googleapis.com"), (SettingsFile(source, place),))


def _vertex_host(region: str) -> str:
    if region in ("us", "eu"):
        return f"aiplatform.{region}.rep.googleapis.com"
    return f"{region}-aiplatform.googleapis.com".removeprefix("global-")
