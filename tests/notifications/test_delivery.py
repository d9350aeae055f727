"""Workers tell real commands, and a web server through Apprise."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from a2a_tui import extras
from a2a_tui.admin.doctor import examine
from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.errors import InputError
from a2a_tui.notifications import targets
from a2a_tui.notifications.deliver import NotDelivered, deliver
from a2a_tui.notifications.event import DEFAULT_EVENTS
from a2a_tui.notifications.find_events import EventFinder
from a2a_tui.notifications.manage import add_target, list_targets, targets_of, try_target
from a2a_tui.worker import notifier
from a2a_tui.worker.events import Notice
from a2a_tui.worker.worker import Worker
from tests.support.world import eventually, shell


@pytest.fixture
def log(world):
    return world.root / "told.jsonl"


def told(log):
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def failing_checks(who):
    return {check.name: check.detail for check in examine(who.bus) if not check.ok}


def test_a_burst_is_one_message_and_neither_the_past_nor_it_is_told_again(world, ann, log):
    ann.add_agent(command="false")
    ann.send("long ago")
    ann.send("waits already", to="nobody")
    ann.drain()
    ann.cli("notify", "add", "log", "--command", f"tee -a {log}")
    hostile = f"$(touch {world.root}/x)"
    ann.send(hostile, task_id="one")
    ann.cli("work", "--once")
    (message,) = told(log)
    keys = {"event": "failed", "task_id": "one", "kind": "failed", "title": hostile, "batch": None}
    more = {"bus": "ann", "text": f"failed: {hostile} (one)", "count": 1, "events": [keys]}
    assert message == keys | more and not (world.root / "x").exists()
    ids = [ann.send(), ann.send(), ann.send(to="nobody")]
    ann.drain()
    ann.drain()
    _, burst = told(log)
    assert (burst["event"], burst["task_id"], burst["kind"]) == ("needs-you", ids[2], "NO_AGENT")
    assert burst["title"] == "1 needs you · 2 failed"
    assert sorted(event["task_id"] for event in burst["events"]) == sorted(ids)
    (row,) = ann.json("notify", "list")
    assert row.pop("last_sent") and row == {
        "name": "log",
        "command": f"tee -a {log}",
        "url": None,
        "on": ["needs-you", "failed"],
        "waiting": 0,
        "problem": None,
    }


def test_two_workers_of_a_clone_tell_once_and_then_idle(ann, bob, log, monkeypatch):
    monkeypatch.setattr(notifier, "QUIET_SECONDS", 0.1)
    looks, since = [], EventFinder.since
    monkeypatch.setattr(EventFinder, "since", lambda *given: looks.append(1) or since(*given))
    workers = [Worker(open_bus(ann.root)) for _ in range(2)]
    threads = [threading.Thread(target=worker.run) for worker in workers]
    for thread in threads:
        thread.start()
    try:
        add_target(ann.bus, "log", command=f"tee -a {log}")
        bob.send(to="nobody", task_id="lost")
        eventually(lambda: list_targets(ann.bus)[0].backlog.sent_at)
    finally:
        for worker, thread in zip(workers, threads, strict=True):
            worker.stop()
            thread.join()
    assert [(each["task_id"], each["count"]) for each in told(log)] == [("lost", 1)]
    idle = notifier.Notifier(ann.bus, print, is_pass=False)
    eventually(lambda: idle._step(is_last=False))
    looks.clear()
    assert idle._step(is_last=False) == 60 and not looks


def test_a_failing_target_shows_backs_off_loses_nothing_and_spares_the_others(world, ann, log):
    ann.add_agent(command="false")
    mended, tries, other = (world.root / name for name in ("mended", "tries", "other"))
    script = f"echo >> {tries}; echo http://h/token is down >&2; test -e {mended} && cat >> {log}"
    add_target(ann.bus, "flaky", command=shell(script))
    add_target(ann.bus, "other", command=f"tee -a {other}")
    ann.send(task_id="one")
    heard = []
    assert ann.drain(on_event=heard.append)
    problem = "the command exited with status 1: http://… is down; 1 event kept for it"
    assert Notice(f"flaky was not notified: {problem}") in heard
    assert failing_checks(ann) == {"notify flaky": f"failing: {problem}"}
    assert problem in ann.cli("notify", "list").stdout
    for _ in range(4):
        assert ann.drain()
    assert tries.read_text() == "\n" * 3
    assert "did not get the test" in ann.cli("notify", "test", "flaky", status=1).stderr
    mended.touch()
    try_target(ann.bus, "flaky")
    ann.drain()
    assert [each["task_id"] for each in told(log)] == [None, "one"]
    assert len(told(other)) == 1 and not failing_checks(ann)


def test_a_pass_leaves_a_slow_target_behind_and_does_not_tell_it_twice(
    world, ann, log, monkeypatch
):
    for module in notifier, targets:
        monkeypatch.setattr(module, "SLOW_SECONDS", 0.2)
    ann.add_agent(command="false")
    go = world.root / "go"
    script = f"until test -e {go}; do sleep 0.1; done; cat >> {log}"
    add_target(ann.bus, "slow", command=shell(script))
    try:
        for task_id in "one", "two":
            ann.send(task_id=task_id)
            assert ann.drain() and ann.state(task_id) == "failed"
        assert "has not answered" in failing_checks(ann)["notify slow"]
    finally:
        go.touch()
    eventually(lambda: ann.drain() and len(told(log)) == 2)
    assert [(each["task_id"], each["count"]) for each in told(log)] == [("one", 1), ("two", 1)]


def test_a_command_that_hangs_is_ended():
    with pytest.raises(NotDelivered, match=r"did not answer within 0\.1 s"):
        deliver(targets.Target("t", DEFAULT_EVENTS, "sleep 1000"), {}, timeout=0.1)


def test_a_url_is_told_through_apprise_and_never_shown(ann):
    posts = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(
                (self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            self.send_response(200 if len(posts) == 1 else 403)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        add_target(ann.bus, "web", url=f"json://127.0.0.1:{server.server_port}/hunter2")
        ann.send("@everyone <b>look</b>", to="nobody", task_id="lost")
        ann.drain()
        eventually(lambda: list_targets(ann.bus)[0].backlog.sent_at)
        refused = ann.cli("notify", "test", "web", status=1).stderr
        server.shutdown()
    path, posted = posts[0]
    text = "Needs you: no agent takes a task: ＠everyone ‹b›look‹/b› (lost)"
    assert (path, posted["title"], posted["message"]) == ("/hunter2", "a2a-tui: ann", text)
    assert not posted.get("attachments") and "403" in refused
    shown = ann.cli("notify", "list").stdout
    assert "json://…" in shown and "hunter2" not in f"{shown}{refused}{examine(ann.bus)}"
    (file,) = ann.bus.clone.config_file.with_suffix(".notify").iterdir()
    assert file.stat().st_mode & 0o077 == 0


def test_bad_targets_are_refused_with_the_cause(ann, monkeypatch):
    for name, given, cause in (
        ("../up", {"command": "true"}, "a target's name"),
        ("t", {"command": " "}, "empty"),
        ("t", {"command": "echo 'open"}, "closing quotation"),
        ("t", {"command": "cat | mail"}, "no shell"),
        ("t", {"url": "nothing://hunter2"}, "knows no service"),
    ):
        with pytest.raises(InputError, match=cause):
            add_target(ann.bus, name, **given)
    typo = ann.cli("notify", "add", "t", "--command", "true", "--on", "done", status=2)
    assert "not one of: needs-you" in typo.stderr
    assert "no target is named" in ann.cli("notify", "remove", "t", status=2).stderr
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    with pytest.raises(InputError, match="needs the 'notify' extra"):
        add_target(ann.bus, "t", url="json://127.0.0.1")
    assert list_targets(ann.bus) == []


def test_a_damaged_target_is_named_and_a_damaged_backlog_heals(ann, log):
    for name in "cut", "log":
        add_target(ann.bus, name, command=f"tee -a {log}")
    ann.send(to="nobody", task_id="lost")
    (ann.bus.clone.config_file.with_suffix(".notify") / "cut.json").write_text('{"name": "c')
    (ann.bus.clone.state / "notify/log.json").write_bytes(bytes(9))
    assert ann.drain() and [each["task_id"] for each in told(log)] == ["lost"]
    assert "cut.json: it is damaged" in failing_checks(ann)["local files"]
    targets_of(ann.bus).remove("cut")
    assert not failing_checks(ann)
