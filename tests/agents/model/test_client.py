import time

import pytest

from a2a_tui.agents.handler import RetryLater, TaskFailed
from a2a_tui.agents.model.client import CUT_OFF, complete
from a2a_tui.local.config import AgentConfig
from tests.support.model_server import Refusal, Reply

KEY = "sk-test-0123456789abcdef"
AT_ONCE = {"retry-after-ms": "1"}


@pytest.fixture
def completed(server, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", f"{KEY}\r\n")

    def completed(*script, key_env="MODEL_KEY"):
        server.script = list(script)
        agent = AgentConfig(model="m", base_url=server.url, key_env=key_env)
        return complete(agent, [{"role": "user", "content": "hello"}], print)

    return completed


def test_a_rate_limit_is_waited_out(completed):
    times = []

    def at(step):
        return lambda _: times.append(time.monotonic()) or step

    assert completed(at(Refusal(429, headers={"Retry-After": "1"})), at("fine")) == "fine"
    assert times[1] - times[0] > 0.9


def test_a_rate_limit_that_lasts_gives_the_task_back(completed):
    with pytest.raises(RetryLater) as later:
        completed(Refusal(429, f"slow down, {KEY}", headers={"Retry-After": "900"}))
    assert later.value.seconds == 900 and KEY not in str(later.value)


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (Refusal(429, "Request too large for m on tokens per min", headers=AT_ONCE), "too long"),
        (Refusal(429, "pay first", "insufficient_quota", headers=AT_ONCE), "no credit"),
    ],
)
def test_a_429_that_waiting_cannot_mend_is_not_resent(completed, refusal, cause):
    with pytest.raises(TaskFailed, match=cause):
        completed(refusal, "it was sent again")


def test_other_servers_spellings_and_lists_of_parts_are_understood(completed):
    for finish in ("eos", "eos_token", "end_turn", "STOP", "stop_sequence", "COMPLETE"):
        assert completed(Reply("whole", finish=finish)) == "whole"
    for finish in ("model_length", "MAX_TOKENS"):
        assert completed(Reply("half", finish=finish)) == f"half\n\n{CUT_OFF}"
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    contents = [[thought], [thought, {"type": "text", "text": "one "}], [], None, "two"]
    assert completed(Reply(contents=contents)) == "one two"


def test_thoughts_are_dropped_and_a_cut_is_reported(completed):
    assert completed(Reply("<think>hm\nhm</think>half", finish="length")) == f"half\n\n{CUT_OFF}"


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Refusal(503, "loading", headers=AT_ONCE), "loading"),
        (Refusal(401, f"wrong key {KEY[:10]}***"), "check MODEL_KEY$"),
        (Refusal(404, f"no such model for {KEY}"), r"no such model for \[key\]"),
        (Refusal(404), "the base URL, which often ends in /v1"),
        (Refusal(400, "prompt is too long: 9 tokens > 8 maximum"), "too long for the model"),
        (Reply("half", finish=None), "stopped before"),
        (Reply("half", finish="content_filter"), "content filter"),
        (Reply("<think>hm", finish="length"), "length limit"),
        (Reply("half", finish="abort"), "unfinished: .* 'abort'. It last said:\nhalf"),
        (Reply("half", finish="insufficient_system_resource"), "unfinished"),
        (Reply("I will look", tools=[("search", {})]), "unfinished: .* 'tool_calls'"),
        (Reply("half", finish="null"), "stopped before"),
        (Reply("half", finish="SAFETY"), "content filter"),
        (Reply(" "), "wrote no text"),
    ],
)
def test_a_failure_names_its_cause(completed, step, cause):
    with pytest.raises(TaskFailed, match=cause):
        completed(step)


def test_only_the_named_variable_is_a_key(completed, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(TaskFailed, match="set ABSENT_KEY"):
        completed("fine", key_env="ABSENT_KEY")
    assert not server.requests
    assert completed("fine", key_env=None) == "fine"
    assert KEY not in str(server.headers[0])
