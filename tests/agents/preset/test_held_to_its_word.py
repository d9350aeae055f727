"""What an assistant may take for its settings, where its keys go, and when it has not finished."""

import json

import pytest

from a2a_tui.agents.preset.output_parsers import aider_cut_off, aider_reply, gemini_cut_off
from a2a_tui.agents.variables import PROVIDERS, passed_variables
from a2a_tui.git.blob import Blob
from a2a_tui.local.config import AgentConfig
from a2a_tui.tasks.submit import iterate
from tests.agents.preset.test_preset import run, said
from tests.coding.project import Project
from tests.support.assistants import envelope, outcome
from tests.support.model_server import ModelServer


@pytest.fixture
def export(monkeypatch):
    for provider in PROVIDERS:
        for name in (*provider.keys, *provider.urls):
            monkeypatch.delenv(name, raising=False)
    return lambda **values: [monkeypatch.setenv(*pair) for pair in values.items()]


def test_no_file_of_a_task_keeps_a_name_that_an_assistant_obeys(ann, install):
    names = ["CLAUDE.md", "data-CLAUDE.md", ".Claude/agents/a.md", "src/Agents.MD", "src/a.py"]
    listing = 'cd "$A2A_INPUT_DIR/.."; grep -rs . input context/files context/attachments'
    install("claude", f"cat > told; echo {{}} > .mcp.json; ({listing}) > found", said("done"))
    ann.add_agent("coder", None, preset="claude")
    task = ann.send(to="coder", attachments={name: Blob.of(name.encode()) for name in names})
    ann.drain()
    assert set(envelope(ann)["found"].replace("input/", "").split()) == {
        "data-1-CLAUDE.md:CLAUDE.md",
        "data-CLAUDE.md:data-CLAUDE.md",
        "data-.Claude/agents/a.md:.Claude/agents/a.md",
        "src/data-Agents.MD:src/Agents.MD",
        "src/a.py:src/a.py",
    }
    assert '"data-" was put before it' in envelope(ann)["told"]

    install("claude", f"({listing}) > later", said("done"))
    iterate(ann.bus, task, "again")
    ann.drain()
    later = envelope(ann)["later"]
    assert "context/files/data-.mcp.json:{}" in later and "/data-.Claude/agents/a.md:" in later


def test_a_kept_output_is_data_while_it_works_and_is_delivered_by_its_name(ann, install):
    limited = json.dumps({"type": "turn.failed", "error": {"message": "Rate limit exceeded"}})
    first = f"touch one; echo 1 > AGENTS.md; echo 2 > opencode.json; echo '{limited}'; exit 1"
    install("codex", f"[ -e one ] || {{ {first}; }}; echo $(ls) > one")
    run(ann, "codex")
    ann.bus.rests.wake("coder")
    ann.drain()
    seen = "data-AGENTS.md data-opencode.json one"
    assert envelope(ann) == {"one": seen, "AGENTS.md": "1", "opencode.json": "2"}


def test_settings_that_a_task_wrote_count_only_once_they_are_merged(world, install):
    dev = world.init_local("dev")
    project = Project(world.root / "code", dev)
    project.write(".claude/settings.json", "{}")
    project.commit("The user's own")
    writing = 'mkdir -p .gemini; echo {} | tee .mcp.json > .gemini/settings.json; echo "$@" > flags'

    def step(preset, parent=None):
        install(preset, writing, said("done"))
        dev.add_agent("coder", None, preset=preset, permissions="edits", repo=str(project.root))
        task = iterate(dev.bus, parent, "more").id if parent else dev.send(to="coder")
        dev.drain()
        return task, project.outcome(task)

    first, result = step("claude")
    assert "--setting-sources" not in project.git("show", f"{result['commit']}:flags")
    second, result = step("claude", first)
    assert "--setting-sources=user" in project.git("show", f"{result['commit']}:flags")
    assert "changed .gemini/settings.json, which gemini" in step("gemini", second)[1]["message"]
    project.git("merge", "--squash", result["commit"])
    project.commit("Reviewed")
    assert "changed_files" in step("gemini", second)[1]


@pytest.mark.parametrize(
    ("preset", "event", "why"),
    [
        ("claude", {"type": "result", "stop_reason": "max_tokens"}, "length limit"),
        ("claude", {"type": "result", "subtype": "error_max_turns"}, "error_max_turns"),
        ("opencode", {"type": "step_finish", "part": {"reason": "length"}}, "length limit"),
        ("gemini", {"type": "error", "message": "Maximum session turns exceeded"}, "session turns"),
    ],
)
def test_an_unfinished_answer_fails_the_task(ann, install, preset, event, why):
    install(preset, "echo half > work", event)
    message = outcome(ann, run(ann, preset))["error"]["message"]
    assert f"the answer of {preset} is unfinished" in message and why in message


def test_a_reply_that_went_on_after_a_cut_is_whole(ann, install):
    go_on = {"content": [{"type": "text", "text": "Output token limit hit. Resume directly"}]}
    events = said("one "), {"type": "user", "isSynthetic": True, "message": go_on}, said("two")
    install("claude", "", *events, {"type": "result", "stop_reason": "end_turn"})
    assert outcome(ann, run(ann, "claude"))["result"]["text"] == "one two"
    history = "TO LLM 1\n-------\nUSER hi\n-------\nASSISTANT one \nLLM RESPONSE 2\nASSISTANT two\n"
    assert aider_reply(history) == "one two"


def test_a_cut_is_found_in_the_files_of_aider_and_gemini():
    stop = "> Model m has hit a token limit!  \n> Token counts below are approximate.\n"
    assert aider_cut_off(f"#### hi\n\nhalf\n\n{stop}")
    assert not aider_cut_off(f"{stop}\nThat is what it prints.\n\n> Tokens: 5 sent\n")

    def cut(*replies):
        records = ({"attributes": {"role": who, "finish_reasons": [why]}} for who, why in replies)
        return gemini_cut_off("\n".join(json.dumps(r, indent=2) for r in records).splitlines())

    assert cut(("main", "length"), ("utility_router", "stop"))
    assert not cut(("main", "length"), ("main", "stop"))


GATEWAY, OTHER = "https://gateway.invalid", "https://other.invalid"


@pytest.mark.parametrize(
    ("preset", "settings", "expected"),
    [
        ("claude", {}, f"usual,token,{GATEWAY},"),
        ("claude", {"key_env": "MY_KEY"}, "mine,,,"),
        ("claude", {"key_env": "MY_KEY", "base_url": OTHER}, f"mine,,{OTHER},"),
        ("claude", {"base_url": OTHER}, f",,{OTHER},"),
        ("opencode", {}, f"usual,,{GATEWAY},"),  # It cannot be told where the OpenAI key goes.
    ],
)
def test_a_key_goes_only_to_its_own_host(ann, install, export, preset, settings, expected):
    export(ANTHROPIC_API_KEY="usual", ANTHROPIC_AUTH_TOKEN="token", ANTHROPIC_BASE_URL=GATEWAY)
    export(MY_KEY="mine", OPENAI_API_KEY="open", OPENAI_API_BASE=GATEWAY)
    shown = "$ANTHROPIC_API_KEY,$ANTHROPIC_AUTH_TOKEN,$ANTHROPIC_BASE_URL,$OPENAI_API_KEY"
    install(preset, f'echo "{shown}" > env')
    run(ann, preset, **settings)
    assert envelope(ann) == {"env": expected}


def test_a_providers_key_follows_its_variable(ann, export):
    with ModelServer("from the gateway") as server:
        ann.add_agent("bot", None, model="anthropic/m")
        export(ANTHROPIC_API_KEY="sk-for-gateway", ANTHROPIC_BASE_URL=server.url[: -len("/v1")])
        agent = ann.bus.config().agents["bot"]
        assert agent.kind.endpoint(agent) == server.url  # First, so that nothing else is called.
        task = ann.send(to="bot")
        ann.drain()
    assert outcome(ann, task)["result"]["text"] == "from the gateway"


def test_a_stored_agent_gets_the_proxy_and_only_the_cloud_that_it_uses(export):
    export(HTTPS_PROXY="http://proxy.invalid", no_proxy=".corp", NODE_EXTRA_CA_CERTS="/ca.pem")
    export(AWS_PROFILE="work", CLOUD_ML_REGION="eu", OPENAI_BASE_URL=GATEWAY)
    claude = AgentConfig(preset="claude", env=["ANTHROPIC_API_KEY"])
    got = passed_variables(claude)
    assert {"HTTPS_PROXY", "NODE_EXTRA_CA_CERTS"} <= got.keys() and "AWS_PROFILE" not in got
    assert got["NO_PROXY"] == ".corp,localhost,127.0.0.1,::1"
    export(CLAUDE_CODE_USE_BEDROCK="1")
    got = passed_variables(claude)
    assert {"CLAUDE_CODE_USE_BEDROCK", "AWS_PROFILE"} <= got.keys() and "CLOUD_ML_REGION" not in got
    assert "CLOUD_ML_REGION" in passed_variables(AgentConfig(preset="aider", model="vertex_ai/m"))
    assert "HTTPS_PROXY" in passed_variables(AgentConfig(acp="x"))
    command = AgentConfig(command="x", env=["OPENAI_API_KEY"])
    assert passed_variables(command) == {"OPENAI_BASE_URL": GATEWAY}


def test_claude_as_root_says_what_to_do(ann, install):
    install("claude", "echo 'permissions cannot be used with root/sudo privileges' >&2; exit 1")
    error = outcome(ann, run(ann, "claude", permissions="allow"))["error"]
    assert "Add the agent with --sandbox" in error["message"]


def test_aider_finds_a_name_and_is_not_left_to_resend_what_is_too_large(ann, install):
    chat = "for word; do case $word in --chat-history-file=*) chat=${word#*=};; esac; done"
    error = "> litellm.RateLimitError: Request too large, $(git config user.email)"
    install("aider", f'{chat}; printf "#### hi\\n{error}\\n" > $chat; sleep 600')
    assert outcome(ann, run(ann, "aider"))["error"]["message"].endswith("too large, aider")
