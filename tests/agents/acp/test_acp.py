import json
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from a2a_tui.errors import InputError, StateChanged
from a2a_tui.escalations.decide import resolve
from a2a_tui.queries.live_logs import log_path
from a2a_tui.tasks.submit import iterate
from tests.support.assistants import envelope, outcome
from tests.support.gates import no_detached_left
from tests.support.world import eventually
from tests.tui.driving import console

pytest.importorskip("acp")
AGENT = shlex.join([sys.executable, str(Path(__file__).with_name("scripted_agent.py"))])


def give(ann, *steps, flag="", **settings):
    ann.add_agent("coder", None, acp=f"{AGENT} {flag}", **settings)
    return ann.send(json.dumps(steps), to="coder")


def next_request(ann, title):
    return eventually(lambda: [e for e in ann.escalations() if title in e.detail])[0]


def test_the_operator_answers_a_worker_in_another_process(ann):
    steps = [("edit", name) for name in ("no.txt", "once.txt", "rest.txt", "unasked.txt")]
    task = give(ann, *steps, ("execute", "make all"))
    worker = ann.start("work", "--once")

    first = next_request(ann, "no.txt")
    assert (first.kind, first.task_id) == ("PERMISSION", task)
    assert [action.name for action in first.actions] == ["deny", "allow-once", "allow-for-task"]
    assert "+new" in ann.cli("escalations", first.id).stdout
    assert f"processing/{task}.json" in ann.world.paths()
    log = log_path(ann.bus, task).read_text()
    assert "[thinking] let me see\n[plan, pending] do the steps\nstarting\n" in log
    ann.cli("resolve", first.id, "--action", "deny")
    with pytest.raises(StateChanged):
        resolve(ann.bus, first.id, "allow-once", "too late")
    resolve(ann.bus, next_request(ann, "once.txt").id, "allow-once", "")
    resolve(ann.bus, next_request(ann, "rest.txt").id, "allow-for-task", "")
    command = next_request(ann, "make all")
    assert command.sides[0].text == "command: make all"
    resolve(ann.bus, command.id, "deny", "")

    assert worker.wait(60) == 0
    result = outcome(ann, task)["result"]
    assert result["text"] == "all done"
    assert result["refused_permissions"] == [
        "edit: no.txt (the operator refused)",
        "execute: make all (the operator refused)",
    ]
    assert set(envelope(ann)) == {"once.txt", "rest.txt", "unasked.txt"}
    assert not any(path.startswith("decisions/") for path in ann.world.paths())


@pytest.mark.parametrize(
    ("settings", "written", "refusals"),
    [
        ({"permissions": "deny"}, set(), 4),
        ({"permissions": "edits"}, {"in.txt"}, 3),
        ({"permissions": "allow"}, {"in.txt", "out.txt"}, 0),
        ({"options": {"permission_wait": "0.05"}}, set(), 4),
    ],
)
def test_with_nobody_there(ann, tmp_path, settings, written, refusals):
    outside = tmp_path / "out.txt"
    edits = [("edit", path) for path in ("in.txt", str(outside), ".qwen/settings.json")]
    task = give(ann, ("unasked", ".qwen/history"), *edits, ("execute", "ls"), **settings)
    ann.drain()
    assert set(envelope(ann)) | ({outside.name} if outside.exists() else set()) == written
    assert len(outcome(ann, task)["result"].get("refused_permissions", [])) == refusals


def test_a_cancel_reaches_the_agent_and_withdraws_its_request(ann, tmp_path):
    told = tmp_path / "told"
    task = give(ann, ("edit", "a.txt"), flag=str(told))
    worker = ann.start("work", "--once")
    next_request(ann, "a.txt")
    ann.cli("cancel", task)
    worker.wait(60)
    assert (told.read_text(), ann.state(task), ann.escalations()) == ("s", "canceled", [])


def test_the_request_of_a_killed_run_vanishes(ann):
    give(ann, ("edit", "a.txt"))
    ann.start("work", "--once")
    next_request(ann, "a.txt")
    (run,) = ann.bus.runs.all()
    os.killpg(run.pid, signal.SIGKILL)
    eventually(lambda: not ann.escalations())


@pytest.mark.parametrize(
    ("flag", "expected"),
    [("--signed-out", ["is not signed in"]), ("", ["out of memory", "answered (status 3)"])],
)
def test_a_failure_names_its_cause(ann, flag, expected):
    task = give(ann, ("crash", "out of memory"), flag=flag)
    ann.drain()
    message = outcome(ann, task)["error"]["message"]
    assert all(words in message for words in expected) and "Traceback" not in message, message


@pytest.mark.parametrize("options", [{"permission_wait": "nan"}, {"wait": "5"}])
def test_bad_options_are_refused(ann, options):
    with pytest.raises(InputError, match="permission_wait"):
        give(ann, options=options)


async def test_the_console_shows_and_answers_a_detached_workers_request(ann):
    task = give(ann, ("edit", "a.txt"))
    with no_detached_left(ann):
        ann.cli("work", "--detach")
        async with console(ann.bus) as me:
            await me.sees("1 needs you (c)")
            await me.press("c")
            await me.sees("Asks for permission", "new file a.txt", "+new")
            await me.press("2", "enter")
            await me.sees("Decide?", "Allow it this once")
            await me.press("enter")
            await me.until(lambda: f"outbox/res_{task}.json" in ann.world.paths())
    assert envelope(ann) == {"a.txt": "new"}


def test_a_usage_limit_gives_the_task_back(ann):
    task = give(ann, ("error", "Internal error: You've hit your limit · resets in 3 hours"))
    assert ann.drain()
    assert "coder is resting until" in ann.show(task).task.problem


def test_the_result_has_the_agents_last_cost_and_its_tokens(ann):
    task = give(ann, ("cost", 0.1), ("cost", 0.25))
    ann.drain()
    usage = {"input_tokens": 10, "output_tokens": 5, "cost_usd": 0.25}
    assert outcome(ann, task)["result"]["usage"] == usage


@pytest.mark.parametrize(
    ("flag", "why_anew"),
    [
        ("--load", None),
        ("--load-fails", "session/load failed: no such session"),
        ("--load-forgets", "it no longer has that session"),
        ("", "it does not offer session/load"),
    ],
)
def test_an_iteration_resumes_the_session_or_is_told_the_history(
    ann, tmp_path, monkeypatch, flag, why_anew
):
    monkeypatch.setenv("KEEP_PROMPT_IN", str(prompt := tmp_path / "prompt"))
    first = give(ann, ("unasked", "first-wish"), flag=flag, env=["KEEP_PROMPT_IN"])
    ann.drain()
    second = iterate(ann.bus, first, "[]").id
    ann.drain()
    assert outcome(ann, second)["result"]["text"].endswith("all done")
    log, is_told = log_path(ann.bus, second).read_text(), '"first-wish"]' in prompt.read_text()
    assert (why_anew or "resumes the conversation") in log
    assert is_told == bool(why_anew)
    assert "an old reply" not in log
