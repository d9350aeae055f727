"""How each real assistant is pointed at a scripted model, and told by it to write a file."""

import json

WRITING = {
    "claude": lambda path: ("Write", {"file_path": path, "content": "hello bus"}),
    "codex": lambda path: ("exec_command", {"cmd": f"echo hello bus > {path}"}),
    "gemini": lambda path: ("write_file", {"file_path": path, "content": "hello bus"}),
    "opencode": lambda path: ("write", {"filePath": path, "content": "hello bus"}),
}
PRICES = {"input": 10, "output": 100, "cache_read": 1}
AIDER_EDIT = "That is all.\n\nhello.txt\n```\nhello bus\n```\n"


def pointed_at(url, preset, home):
    """The agent's settings, once the assistant's own are written."""

    def write(path, text):
        (home / path).parent.mkdir(parents=True)
        (home / path).write_text(text)

    if preset == "codex":
        provider = f'[model_providers.own]\nname = "own"\nbase_url = "{url}"'
        write(".codex/config.toml", f'model_provider = "own"\n{provider}')
        return {"model": "m"}
    if preset == "opencode":
        own = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url},
            "models": {"m": {"cost": PRICES}},
        }
        write(".config/opencode/opencode.json", json.dumps({"provider": {"own": own}}))
        return {"model": "own/m"}
    if preset == "aider":
        return {"model": "openai/m", "base_url": url}
    return {"model": "m", "base_url": url.removesuffix("/v1")}


def qwen_pointed_at(url, monkeypatch):
    given = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none", "OPENAI_MODEL": "m"}
    for variable, value in given.items():
        monkeypatch.setenv(variable, value)
    return {"acp": "qwen --acp --auth-type openai", "env": list(given)}


def coder_settings(url, name, home, monkeypatch):
    """The settings of an agent that may edit files, for a preset or for qwen."""
    settings = {"permissions": "allow" if name == "aider" else "edits", "timeout": 120}
    if name == "qwen":
        return settings | qwen_pointed_at(url, monkeypatch)
    return settings | pointed_at(url, name, home) | {"preset": name, "key_env": "SCRIPTED_KEY"}
