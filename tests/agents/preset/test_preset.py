"""What is ours in a preset. A shell script stands where the assistant's program would."""

import json

import pytest

from a2a_tui.agents.handler import Job, RetryLater
from a2a_tui.agents.preset.__main__ import answer
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig
from a2a_tui.queries.live_logs import log_path
from tests.support.assistants import envelope, outcome


def run(ann, preset, text="hello", **settings):
    ann.add_agent("coder", None, preset=preset, **settings)
    task = ann.send(text, to="coder")
    ann.drain()
    return task


def said(text):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}


def test_the_task_is_no_argument_and_ask_grants_nothing(ann, install, monkeypatch):
    monkeypatch.setenv("MY_KEY", "mine")
    monkeypatch.setenv("UNRELATED", "secret")
    denial = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    install(
        "claude",
        'cat > stdin; echo "$@" > arguments; echo "$ANTHROPIC_API_KEY$UNRELATED" > env\n'
        "mkdir .claude; touch .claude/history .gitignore; echo a warning",
        said("looking"),
        said("done"),
        {"type": "result", "is_error": False, "permission_denials": [denial]},
    )
    task = run(ann, "claude", "--dangerously @notes a@b.c", model="opus", key_env="MY_KEY")
    files, result = envelope(ann), outcome(ann, task)["result"]
    assert set(files) == {"stdin", "arguments", "env", ".gitignore"}
    assert files["stdin"].endswith("\n--dangerously \\@notes a@b.c")
    assert "dangerously" not in files["arguments"]
    assert "--permission-mode=dontAsk --model=opus" in files["arguments"]
    assert files["env"] == "mine"
    assert (result["text"], result["refused_permissions"]) == ("done", ["Bash: make"])
    assert "a warning\nlooking\ndone\n" in log_path(ann.bus, task).read_text()


@pytest.mark.parametrize(
    ("script", "event", "expected"),
    [
        ("", {"type": "turn.failed", "error": {"message": "no quota"}}, "codex failed: no quota"),
        ("echo please sign in >&2; exit 1", {}, "please sign in"),
        ("", {"type": "turn.completed"}, "codex ended without an answer"),
    ],
)
def test_a_failure_names_its_cause(ann, install, script, event, expected):
    install("codex", script, event)
    assert expected in outcome(ann, run(ann, "codex"))["error"]["message"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"preset": "gemini"}, "npm install -g @google/gemini-cli"),
        ({"preset": "aider", "permissions": "edits"}, "choose deny or allow"),
        ({"preset": "cursor", "base_url": "http://127.0.0.1:1"}, "leave out --base-url"),
        ({"preset": "emacs"}, "choose from claude"),
    ],
)
def test_what_cannot_work_is_refused_at_once(ann, tmp_path, monkeypatch, settings, expected):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=expected):
        ann.add_agent("coder", None, **settings)


LIMITED = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 2**33}}
AIDER = """for word; do case $word in --chat-history-file=*) chat=${word#*=};; esac; done
printf '#### hi\\n> litellm.RateLimitError: Try again in 2m.  \\n> Check your quotas.\\n' > $chat"""
OPENCODE = {"message": "no", "statusCode": 429, "responseHeaders": {"retry-after": "500"}}


@pytest.mark.parametrize(
    ("preset", "script", "events", "seconds"),
    [
        (
            "claude",
            "",
            [LIMITED, {"type": "result", "is_error": True, "api_error_status": 429}],
            7 * 86400,
        ),
        ("opencode", "", [{"type": "error", "error": {"name": "APIError", "data": OPENCODE}}], 500),
        ("cursor", """echo "Error: You've hit your usage limit" >&2; exit 1""", [], 60),
        ("aider", AIDER, [], 120),
    ],
)
def test_a_usage_limit_rests_the_agent(ann, install, preset, script, events, seconds):
    install("cursor-agent" if preset == "cursor" else preset, script, *events)
    assert ann.state(run(ann, preset)) == "submitted"
    rest = ann.bus.rests.of("coder")
    assert rest.until - rest.since == pytest.approx(seconds)


def test_an_answer_about_limits_is_an_answer(ann, install):
    words = "You've hit your limit · resets 3pm"
    install("claude", "", LIMITED, said(words), {"type": "result", "is_error": False})
    assert outcome(ann, run(ann, "claude"))["result"]["text"] == words


def test_an_assistants_files_outlast_a_rest_and_its_settings_do_not(ann, install):
    limited = json.dumps({"type": "turn.failed", "error": {"message": "Rate limit exceeded"}})
    first = f"echo 1 > one; mkdir .codex; echo '{limited}'; exit 1"
    install("codex", f"[ -e one ] || {{ {first}; }}; ls -A > found; grep -c 'earlier run' > told")
    run(ann, "codex")
    ann.bus.rests.wake("coder")
    ann.drain()
    assert envelope(ann) == {"one": "1", "found": "found\none", "told": "1"}
    assert not any(ann.bus.rests.directory.iterdir())


def test_opencode_is_not_left_to_sleep_through_a_limit(tmp_path, install):
    line = (
        'message="stream error" modelID=m small=false error.error="AI_APICallError: Rate limited"'
    )
    install("opencode", f"echo '{line}' >&2; sleep 600")
    (folder := tmp_path / "files").mkdir()
    job = Job({"id": "t", "method": "m", "params": {"raw_prompt": "hi"}}, folder, folder, None)
    with pytest.raises(RetryLater, match=r"^AI_APICallError: Rate limited$"):
        answer(AgentConfig(preset="opencode", timeout=1), job)
