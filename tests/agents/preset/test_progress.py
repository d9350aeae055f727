"""Actions and usage from events in each assistant's form. test_real.py runs the real programs."""

import json

import pytest

from a2a_tui.agents.preset import output_parsers
from a2a_tui.local.progress_file import Report, SessionUsage
from a2a_tui.local.spending import Spending
from a2a_tui.protocol.usage import Usage

TOKENS = {"input_tokens": 3, "cache_read_input_tokens": 6, "cache_creation_input_tokens": 1}
MODEL = {"inputTokens": 3, "cacheReadInputTokens": 6, "cacheCreationInputTokens": 1}
MODEL |= {"outputTokens": 5, "costUSD": 0.25}
CALL = {"type": "tool_use", "name": "Bash", "input": {"command": "make"}}
CLAUDE = [
    *[{"type": "assistant", "message": {"id": "m", "content": [CALL], "usage": TOKENS}}] * 2,
    {"type": "user", "message": {"content": [{"type": "tool_result"}]}},
]
RESULT = {"type": "result", "total_cost_usd": 9, "usage": TOKENS | {"output_tokens": 5}}
COMMAND = {"type": "command_execution", "command": "/bin/bash -lc 'make all'"}
STEP = {"input": 4, "output": 3, "reasoning": 2, "cache": {"read": 6, "write": 0}}
CURSOR = {"inputTokens": 3, "outputTokens": 5, "cacheReadTokens": 6, "cacheWriteTokens": 1}
SAMPLES = {
    "claude, cut short": (CLAUDE, "after Bash: make", Usage(10, partial=True)),
    "claude, older": ([*CLAUDE, RESULT], "after Bash: make", Usage(10, 5, 9)),
    "claude, resumed": (
        [*CLAUDE[:1], RESULT | {"model_usage_since_last_result": {"a": MODEL, "b": MODEL}}],
        "Bash: make",
        Usage(20, 10, 0.5),
    ),
    "codex": (
        [
            {"type": "item.started", "item": COMMAND},
            {"type": "turn.completed", "usage": {"input_tokens": 10, "cached_input_tokens": 6}},
        ],
        "run: make all",
        Usage(10),
    ),
    "gemini": (
        [
            {"type": "tool_use", "tool_name": "glob", "parameters": {"pattern": "*.py"}},
            {
                "type": "result",
                "stats": {"total_tokens": 15, "input_tokens": 10, "output_tokens": 3},
            },
        ],
        "glob: *.py",
        Usage(10, 5),
    ),
    "opencode": (
        [
            {"type": "tool_use", "part": {"tool": "read", "state": {"input": {"filePath": "a"}}}},
            *[{"type": "step_finish", "part": {"tokens": STEP, "cost": 0.25}}] * 2,
        ],
        "after read: a",
        Usage(20, 10, 0.5),
    ),
    "opencode, no price": (
        [{"type": "step_finish", "part": {"tokens": STEP, "cost": 0}}],
        "",
        Usage(10, 5),
    ),
    "cursor": (
        [
            {"type": "tool_call", "subtype": "started"}
            | {"tool_call": {"readToolCall": {"args": {"path": "a"}}}},
            {"type": "result", "usage": CURSOR},
        ],
        "read: a",
        Usage(10, 5),
    ),
    "claude, nonsense": (
        [{"type": "result", "total_cost_usd": "x", "usage": [], "modelUsage": {"m": 3}}],
        "",
        None,
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_action_and_the_usage(name):
    events, action, usage = SAMPLES[name]
    seen = output_parsers.Transcript()
    for event in events:
        getattr(output_parsers, name.partition(",")[0])(seen, event)
    assert (seen.action, seen.usage or seen.session_usage) == (action, usage)


def test_aiders_replies_add_up():
    sent = {"prompt_tokens": 10, "completion_tokens": 5, "cost": 0.25, "total_cost": 9}
    line = json.dumps({"event": "message_send", "properties": sent})
    assert output_parsers.aider_usage(f"{line}\n{line}\n{line[:20]}") == Usage(20, 10, 0.5)


def test_a_resumed_conversation_counts_only_what_is_new(tmp_path):
    spending = Spending(tmp_path / "spending")

    def run(whole, *, is_resumed, session="s"):
        report = Report(session=SessionUsage(session, whole, is_resumed))
        spending.add("coder", "t", usage := spending.of_run(report), report)
        return usage

    assert run(Usage(20, 10, 0.1), is_resumed=False) == Usage(20, 10, 0.1)
    assert run(Usage(50, 15, 0.3), is_resumed=True) == Usage(30, 5, 0.2)
    assert run(Usage(60, 20, 0.4), is_resumed=False) == Usage(60, 20, 0.4)
    assert not run(Usage(900, 90), is_resumed=True, session="forgotten")
    assert spending.on_task("t") == Usage(110, 35, 0.7, partial=True)

    stopped = Report(session=SessionUsage("fork", Usage(), True, "s"))
    spending.add("coder", "t", Usage(partial=True), stopped)
    assert run(Usage(70, 25, 0.5), is_resumed=True, session="fork") == Usage(10, 5, 0.1)
