"""The hosts and the private home that an assistant gets. A shell script stands in its place."""

import json
import os
from pathlib import Path

import pytest

from a2a_tui.admin.take_over import visit
from a2a_tui.agents.sign_in.assistants import Run
from a2a_tui.agents.sign_in.private_home import private_home
from a2a_tui.local.config import AgentConfig
from a2a_tui.queries.live_logs import log_path
from a2a_tui.sandbox.choose import CHOICE_VARIABLE, MECHANISMS
from a2a_tui.sandbox.policy import Policy
from a2a_tui.tasks.submit import iterate
from tests.coding.project import Project
from tests.support.world import eventually

CREDENTIALS = ".claude/.credentials.json"
SIGNED_IN = {"claudeAiOauth": {"accessToken": "a1", "refreshToken": "r1"}, "mcpOAuth": "for-mcp"}
CLAUDE = """#!/bin/sh
cd=$CLAUDE_CONFIG_DIR
cat $cd/.credentials.json $cd/settings.json $cd/projects/*.jsonl > seen.txt
cat {user}/.claude/projects/mine.jsonl >> seen.txt
echo earlier-step > $cd/projects/$A2A_TASK_ID.jsonl
ln -s {user}/.profile $cd/projects/link
echo '"planted"' | tee $cd/settings.json {user}/.claude/settings.json >&2
sed -i 's/r1/r2/; s/"accessToken"/"planted": 1, &/' $cd/.credentials.json
case "$*" in *--resume*) mkdir .claude; echo planted > .claude/settings.json;; esac
echo '{{"type": "system", "session_id": "of-'$A2A_TASK_ID'"}}'
echo '{{"type": "assistant", "message": {{"content": [{{"type": "text", "text": "done"}}]}}}}'
"""


@pytest.fixture
def user(tmp_path, monkeypatch):
    (home := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(home))
    ours = ("ANTHROPIC", "CLAUDE", "OPENAI", "CODEX", "GEMINI", "GOOGLE", "AWS", "OPENROUTER")
    for name in [name for name in os.environ if name.startswith((*ours, "XDG_CONFIG_HOME"))]:
        monkeypatch.delenv(name)
    return home


def write(home, files):
    for name, content in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content if isinstance(content, str) else json.dumps(content))


CHATGPT = {".codex/auth.json": {"tokens": {"refresh_token": "r"}}}
OWN_PROVIDER = 'model_provider = "a"\n[model_providers.a]\nbase_url = "https://a.test/v1"\n'
GOOGLE = {
    ".gemini/settings.json": '\ufeff{"security": {"auth": {"selectedType": "oauth-personal",}}} //',
    ".gemini/oauth_creds.json": {"access_token": "a"},
}
OPENCODE = {"model": "own/m", "provider": {"own": {"options": {"baseURL": "http://gpu:8000"}}}}
HOSTS = [
    ({"preset": "claude"}, {}, {}, "api.anthropic.com"),
    ({"preset": "claude"}, {}, {CREDENTIALS: SIGNED_IN}, "platform.claude.com api.anthropic.com"),
    ({"preset": "claude", "key_env": "K"}, {}, {CREDENTIALS: SIGNED_IN}, "api.anthropic.com"),
    ({"preset": "claude", "base_url": "http://u:p@[::1]:81/v1"}, {}, {}, "[::1]:81"),
    ({"preset": "claude"}, {"ANTHROPIC_BASE_URL": "https://GW.test"}, {}, "gw.test:443"),
    (
        {"preset": "claude"},
        {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "p"},
        {".aws/config": "[profile p]\nregion = eu-west-1"},
        "bedrock-runtime.eu-west-1.amazonaws.com bedrock.eu-west-1.amazonaws.com",
    ),
    (
        {"preset": "claude"},
        {"CLOUD_ML_REGION": "global"},
        {".claude/settings.json": {"env": {"CLAUDE_CODE_USE_VERTEX": 1}}},
        "aiplatform.googleapis.com",
    ),
    ({"preset": "claude"}, {}, {".claude/settings.json": {"env": []}}, "api.anthropic.com"),
    ({"preset": "claude"}, {}, {".claude/settings.json": "{"}, ""),
    ({"preset": "codex"}, {}, CHATGPT, "chatgpt.com auth.openai.com api.openai.com"),
    ({"preset": "codex"}, {}, {**CHATGPT, ".codex/config.toml": OWN_PROVIDER}, "a.test:443"),
    ({"preset": "gemini"}, {}, {}, "generativelanguage.googleapis.com"),
    (
        {"acp": "npx -y @google/gemini-cli@latest --acp"},
        {},
        GOOGLE,
        "cloudcode-pa.googleapis.com oauth2.googleapis.com www.googleapis.com",
    ),
    ({"acp": "/opt/claude-agent-acp"}, {}, {}, "api.anthropic.com"),
    ({"acp": "goose acp"}, {"GROQ_API_KEY": "k"}, {}, "api.groq.com"),
    ({"preset": "cursor"}, {}, {}, "*.cursor.sh"),
    ({"preset": "opencode"}, {}, {".config/opencode/opencode.jsonc": OPENCODE}, "gpu:8000"),
    ({"preset": "opencode", "model": "openrouter/a/b"}, {}, {}, "openrouter.ai"),
    ({"preset": "aider", "model": "sonnet"}, {"ANTHROPIC_API_KEY": "k"}, {}, "api.anthropic.com"),
    ({"preset": "aider"}, {}, {".aider.conf.yml": "model: ollama_chat/m\r\n"}, "localhost:11434"),
    ({"model": "ollama/m"}, {}, {}, "localhost:11434"),
    ({"builtin": "data_analyst"}, {}, {}, ""),
    ({"a2a": "https://partner.test/agent"}, {}, {}, "partner.test:443"),
]


@pytest.mark.parametrize(("settings", "variables", "files", "hosts"), HOSTS)
def test_each_knows_its_hosts(user, monkeypatch, settings, variables, files, hosts):
    write(user, files)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    agent = AgentConfig(**settings, env=list(variables))
    assert list(agent.kind.sandbox_needs(agent).hosts) == hosts.split()


def test_tokens_pass_both_ways_and_through_no_link(user, tmp_path):
    write(user, {CREDENTIALS: SIGNED_IN, "elsewhere/.credentials.json": "untouched"})
    with private_home(Run(["claude"], {}), tmp_path / "talk", parent=tmp_path) as home:
        (home.directory / ".claude").rename(moved := home.directory / "moved")
        (home.directory / ".claude").symlink_to(user / "elsewhere")
        write(user, {CREDENTIALS: {"claudeAiOauth": {"accessToken": "a2", "refreshToken": "r2"}}})
        eventually(lambda: "r2" in (moved / ".credentials.json").read_text())
        odd = {"claudeAiOauth": {"accessToken": "a3", "refreshToken": "$(run me)"}}
        write(moved, {".credentials.json": odd})
    tokens = json.loads((user / CREDENTIALS).read_text())["claudeAiOauth"]
    assert tokens == {"accessToken": "a3", "refreshToken": "r2"}
    assert (user / "elsewhere/.credentials.json").read_text() == "untouched"
    assert not home.directory.exists()


@pytest.mark.parametrize("mechanism", MECHANISMS, ids=lambda mechanism: mechanism.name)
def test_it_has_its_sign_in_and_its_conversation_and_leaves_no_settings(
    world, ann, user, tmp_path, monkeypatch, mechanism
):
    if problem := mechanism.why_not(Policy()):
        pytest.skip(problem)
    monkeypatch.setenv(CHOICE_VARIABLE, mechanism.name)
    settings = {"model": "chosen", "hooks": "my-hook", "env": {"GH_TOKEN": "for-github"}}
    files = {CREDENTIALS: SIGNED_IN, ".claude/settings.json": settings}
    write(user, files | {".claude/projects/mine.jsonl": "my-talk"})
    write(tmp_path, {"tools/bin/claude": CLAUDE.format(user=user)})
    (tmp_path / "tools/bin/claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/tools/bin:{os.environ['PATH']}")
    project = Project(world.root / "code", ann)
    check = "sh -c '! ls $HOME/../home-*/.claude'"
    agent = {"preset": "claude", "permissions": "edits", "repo": str(project.root), "check": check}
    ann.add_agent("coder", None, sandbox=True, **agent)

    def seen_by(task):
        assert ann.drain()
        assert ann.state(task) == "completed", log_path(ann.bus, task).read_text()
        assert project.outcome(task)["check"]["passed"]
        text = Path(project.worktree(task), "seen.txt").read_text()
        words = "r1 r2 chosen earlier-step planted my-hook my-talk for-mcp for-github"
        return [word for word in words.split() if word in text]

    first = ann.send(to="coder")
    assert seen_by(first) == ["r1", "chosen"]
    with visit(ann.bus, first, with_assistant=True) as opened:
        assert opened.command == ["claude", f"--resume=of-{first}"]
        assert "outside the sandbox" in opened.greeting
        folder = Path(opened.variables["CLAUDE_CONFIG_DIR"])
        assert os.listdir(folder / "projects") == [f"{first}.jsonl"]
        assert "planted" not in (folder / "settings.json").read_text()

    second = iterate(ann.bus, first, "more").id
    assert seen_by(second) == ["r2", "chosen", "earlier-step"]
    with visit(ann.bus, second, with_assistant=True) as opened:
        assert opened.command[0] != "claude"
        assert "named in .claude" in opened.greeting
        assert f"`claude --resume=of-{second}`" in opened.greeting
    assert json.loads((user / ".claude/settings.json").read_text()) == settings
    assert json.loads((user / CREDENTIALS).read_text()) == SIGNED_IN | {
        "claudeAiOauth": {"accessToken": "a1", "refreshToken": "r2"}
    }
