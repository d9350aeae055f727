import json

import pytest

from a2a_tui.admin.init_and_join import init_bus
from a2a_tui.queries.task_list import search
from tests.support.world import git
from tests.tui.driving import request_file


@pytest.fixture
def bus(tmp_path, monkeypatch):
    monkeypatch.setenv("A2A_TUI_HOME", str(tmp_path / "home"))
    return init_bus(tmp_path / "bus", name="me")


def commit(bus, files):
    for name, text in files.items():
        (bus.root / name).parent.mkdir(parents=True, exist_ok=True)
        (bus.root / name).write_text(text)
    git(bus.root, "add", ".")
    git(bus.root, "commit", "-m", "Edit")
    return bus.clone.snapshot(git(bus.root, "rev-parse", "HEAD").strip())


def answer(text):
    return json.dumps({"jsonrpc": "2.0", "id": "a", "result": {"summary": text}})


def test_requests_answers_and_text_files_are_searched_as_text(bus):
    files = {
        "archive/a.json": request_file("a", "Проверить ДОГОВОР"),
        "outbox/res_a.json": answer("東京の売上"),
        "outbox/a/notes.md": 'Grew by 50%\n"OR" more',
        "outbox/a/image.png": "\0pixels",
    }
    commit(bus, files)
    (bus.root / "inbox/b.json").write_text(request_file("b", "Новый договор"))
    assert search(bus, "Догов") == {"a", "b"}
    for text in ("売", "京の", '50% "or"'):
        assert search(bus, text) == {"a"}
    for text in ("5_%", "pixels", "jsonrpc", " ", "\ud800"):
        assert search(bus, text) == set()


def test_caches_are_right_for_a_commit_older_than_they_are(bus):
    asked = commit(bus, {"inbox/a.json": request_file("a", "Ask")})
    first = commit(bus, {"outbox/res_a.json": answer("One")})
    last = commit(bus, {"outbox/res_a.json": answer("Two"), "inbox/b.json": request_file("b", "B")})
    history = bus.history
    assert history.answered_twice(last) == ["a"]
    assert history.answered_twice(first) == history.ids_starting(first, "b") == []
    assert [len(history.answers(tip, "a")) for tip in (asked, first, last)] == [0, 1, 2]
    for tip, states in (last, ["completed", "submitted"]), (asked, ["submitted"]):
        for catalog in bus.catalog, type(bus.catalog)(bus.clone):
            assert [task.state for task in catalog.tasks(tip).values()] == states
