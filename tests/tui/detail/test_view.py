import json

from a2a_tui.escalations.decide import resolve
from a2a_tui.queries.live_logs import log_path
from a2a_tui.queries.task_detail import task_detail
from a2a_tui.queries.task_list import all_tasks
from a2a_tui.tasks.submit import iterate, send
from a2a_tui.tasks.sync import sync
from a2a_tui.tui.detail import pages, view
from a2a_tui.tui.documents.render import to_lines
from a2a_tui.worker.worker import Until, Worker
from tests.tui.driving import console, push_files, request_file


def answered(task_id, result, minute, **extra):
    response = {"jsonrpc": "2.0", "id": task_id, "result": result, "processed_by": "editor"}
    when = f"2026-01-05T10:0{minute}:00Z"
    return {
        f"archive/{task_id}.json": request_file(task_id, task_id, timestamp=when, **extra),
        f"outbox/res_{task_id}.json": json.dumps(response),
    }


def text_of(document):
    return " ".join(" ".join(line.text for line in to_lines(document, 2000)).split())


async def test_d_compares_with_the_parent_and_then_each_sibling(team, plain_clone):
    files = answered("root", {"text": "Київ"}, 1)
    files |= answered("older", {"text": "東京"}, 2, parent_id="root")
    files |= answered("newer", {"text": "Oslo", "n": 2}, 3, parent_id="root")
    push_files(plain_clone, files)
    async with console(team, (80, 24)) as me:
        await me.sees("newer", "Result", "Request", "Files", "Diff", "Log", "Timeline")
        await me.press("3", "g", "d")
        await me.sees("parent root (1 of 2)", "- Київ", "+ Oslo", '"n": 2')
        await me.press("d")
        await me.sees("sibling older (2 of 2)", "- 東京")
        await me.press("d")
        await me.sees("parent root")
        await me.press("G")
        await me.sees("Nothing to compare with")


def test_a_revision_says_its_summary_once_and_differs_by_file(personal, orders):
    first = send(personal, "Profile", to="data_analyst", attachments=[orders])
    Worker(personal, until=Until.DRAINED).run()
    second = iterate(personal, first.id, "only amount")
    Worker(personal, until=Until.DRAINED).run()
    detail = task_detail(personal, second.id)
    summary = detail.response["result"]["summary"]
    assert text_of(pages.result_page(personal, detail.task)).count(summary[:40]) == 1
    assert f"{detail.artifacts[0].name} ─" in text_of(view.diff_page(personal, detail.task))


def test_the_timeline_gives_the_reason_for_a_decision(ann):
    ann.send()
    resolve(ann.bus, ann.escalations()[0].id, "reject", "Нет [b]бюджета")
    shown = text_of(pages.timeline_page(ann.bus, all_tasks(ann.bus)[0]))
    assert "ann decided" in shown and "Нет [b]бюджета" in shown


async def test_a_live_log_is_read_only_when_it_has_grown(team, plain_clone, monkeypatch):
    push_files(plain_clone, {"processing/b.json": request_file("b", "Running")})
    (log := log_path(team, "b")).parent.mkdir(exist_ok=True)
    log.write_text("first line\n")
    reads, looks, stamp = [], [], view._log_stamp
    monkeypatch.setitem(view.PAGES, "Log", lambda *a: reads.append(1) or pages.log_page(*a))
    monkeypatch.setattr(view, "_log_stamp", lambda *a: looks.append(1) or stamp(*a))
    async with console(team) as me:
        await me.sees("● working")
        await me.press("left", "left")
        await me.sees("first line")
        read, looked = len(reads), len(looks)
        await me.until(lambda: len(looks) > looked + 3)
        assert len(reads) == read
        log.write_text("first line\nsecond line\n")
        await me.sees("second line")


def test_a_long_response_shows_its_start_and_says_so(team, plain_clone):
    files = answered("rows", {"columns": ["n"], "rows": [[n] for n in range(100_000)]}, 1)
    push_files(plain_clone, files | answered("words", {"text": "Київ " * 60_000}, 2))
    sync(team)
    rows, words = (text_of(pages.result_page(team, task)) for task in all_tasks(team))
    assert "only its start" in rows and "198 199 Only the first 200 rows" in rows
    assert "only its start" in words and "Київ Київ" in words


async def test_an_invalid_request_says_how_to_mend_it(team):
    (team.root / "inbox/hand.json").write_text('{"id": "hand",}')
    async with console(team) as me:
        await me.sees("a trailing comma", "Press m to mend it")
        assert "until the remote has it" not in me.screen()


def test_a_blocked_task_names_the_key_and_not_the_command(ann):
    ann.add_agent(command="false")
    ann.send(task_id="a")
    ann.cli("send", "later", "--to", "echo", "--after", "a", "--id", "b")
    ann.drain()
    page = text_of(pages.result_page(ann.bus, ann.show("b").task))
    assert "decide it by pressing c." in page and "a2a-tui escalations" not in page
