"""A remote that says no: its words are shown, and a person decides."""

import itertools
import json
import time
import zipfile
from types import SimpleNamespace

import pytest

from a2a_tui.bus.transaction import carry_only, transact
from a2a_tui.errors import RemoteRefused
from a2a_tui.local import failures
from a2a_tui.tasks.submit import send
from tests.remotes.scenes import found, noise
from tests.support.world import git, shell

PROTECTED = "echo >> tries; printf 'main is protected\\033[2J\\n'; exit 1"


@pytest.fixture(autouse=True)
def no_retry_falls_due(monkeypatch):
    monkeypatch.setattr(failures, "time", SimpleNamespace(time=lambda: 0.0))


def set_aside(clone):
    (kept,) = (clone.bus.clone.state / "set-aside").glob("*/*")
    with zipfile.ZipFile(kept) as archive:
        return [archive.read(name) for name in archive.namelist()]


def test_a_hooks_words_are_shown_and_retry_works_once_it_relents(world, far):
    hook = world.hook("pre-receive", PROTECTED)
    sent = send(far.bus, "hello", to="data_analyst", task_id="t")
    (case,) = far.escalations()
    assert sent.refused
    for words in (sent.notice, case.detail):
        assert "main is protected" in words
        assert "\x1b" not in words
    with pytest.raises(RemoteRefused, match="main is protected"):
        far.resolve("IO_FAILURE", "retry")
    hook.unlink()
    far.resolve("IO_FAILURE", "retry")
    assert "inbox/t.json" in world.paths()
    assert far.escalations() == []


def test_a_refusal_is_not_retried_for_ever(world, ann, monkeypatch):
    hours = itertools.count(time.time(), 3600)
    monkeypatch.setattr(failures, "time", SimpleNamespace(time=hours.__next__))
    world.hook("update", PROTECTED)
    ann.send()
    tries = []
    for _ in range(6):
        transact(ann.bus, carry_only)
        tries.append((world.remote / "tries").stat().st_size)
    assert tries[0] < tries[2] == tries[5]


def test_nothing_runs_when_the_claim_is_refused(world, ann):
    ann.add_agent(command=shell(f"touch {world.root}/ran"))
    task = ann.send()
    hook = world.hook("pre-receive", PROTECTED)
    assert "main is protected" in ann.cli("work", "--drain", status=1).stderr
    assert not (world.root / "ran").exists()
    assert ann.is_clean
    hook.unlink()
    ann.resolve("IO_FAILURE", "retry")
    assert ann.drain()
    assert ann.state(task) == "completed"


def test_an_oversized_request_holds_up_no_other_and_can_be_discarded(world, server, far):
    git(world.remote, "config", "receive.maxInputSize", "100000")
    big = noise(world, 3_000_000)
    server.stop()
    far.send(task_id="big", to="data_analyst", attachments=[big])
    far.send(task_id="small", to="data_analyst")
    server.start()
    (words,) = far.sync().refused
    assert "exceeds maximum allowed size" in words
    assert [path for path in world.paths() if path.endswith(("big.json", "small.json"))] == [
        "inbox/small.json"
    ]
    assert far.resolve("IO_FAILURE", "discard").task_id == "big"
    assert big.read_bytes() in set_aside(far)
    assert (far.sync().refused, list(far.states())) == ([], ["small"])


def test_an_oversized_result_holds_up_no_other_and_can_be_failed(world, far):
    git(world.remote, "config", "receive.maxInputSize", "100000")
    big = noise(world, 300_000)
    far.add_agent(command=shell(f'[ $A2A_TASK_ID = small ] || cp {big} "$A2A_OUTPUT_DIR"'))
    far.send(task_id="big")
    far.send(task_id="small")
    assert not far.drain()
    assert "outbox/res_small.json" in world.paths()
    far.resolve("IO_FAILURE", "fail")
    error = json.loads(world.read("outbox/res_big.json"))["error"]
    assert "exceeds maximum allowed size" in error["message"]
    assert big.read_bytes() in set_aside(far)
    assert far.escalations() == []


@pytest.mark.parametrize("status", [403, 413])
def test_a_proxy_that_turns_a_push_away_is_a_refusal(world, https, status):
    ann = found(world, https.url(world.remote))
    https.push_status = lambda size: size > 100_000 and status
    sent = send(ann.bus, "hello", attachments=[noise(world, 200_000)])
    assert sent.refused
    assert f"HTTP {status}" in sent.notice
    assert send(ann.bus, "hello").delivered


def test_an_init_that_was_refused_can_be_run_again(world):
    hook = world.hook("pre-receive", PROTECTED)
    with pytest.raises(RemoteRefused, match="main is protected"):
        world.init("ann")
    hook.unlink()
    assert list(world.init("ann").bus.config().agents) == ["data_analyst", "product_manager"]
    assert world.subjects() == ["Set up the task bus"]
