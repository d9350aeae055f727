"""The console shows one thing at a time, in words that a newcomer has."""

import threading
from dataclasses import replace

import pytest

from a2a_tui.bus.task_moves import holder_here
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.escalation_words import heading_of
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.protocol.task_title import method_first, wordless_title
from a2a_tui.queries.live_progress import Progress
from a2a_tui.tui.board.status_line import Status, status_line
from a2a_tui.tui.board.task_row import TaskRow, draw_task
from a2a_tui.tui.escalations import screen
from tests.tui.driving import console, push_files, request_file

RUNNING = Task("t", State.WORKING, Queue.PROCESSING, "Round all prices to whole cents")


def test_every_kind_has_a_heading_of_its_own():
    headings = {heading_of(kind) for kind in Kind}
    assert len(headings) == len(Kind) and not headings & set(Kind)


@pytest.mark.parametrize(
    ("method", "names", "shown", "in_json"),
    [
        ("data_profiling", "a.csv", "a.csv · data profiling", "data_profiling a.csv"),
        ("data_profiling", "", "data profiling", "data_profiling"),
        ("task.enqueue", "a.csv, b.csv", "a.csv, b.csv", "a.csv, b.csv"),
        ("task.enqueue", "", "(no text)", "task.enqueue"),
    ],
)
def test_a_title_leads_with_the_file_and_json_keeps_its_form(method, names, shown, in_json):
    assert wordless_title(method, names) == shown
    assert method_first(shown, method) == in_json


def test_a_long_title_loses_its_method_and_then_its_middle():
    title = wordless_title("data_profiling", "seattle-weather-by-station-2026-11.csv")
    row = TaskRow(Task("t", State.COMPLETED, Queue.OUTBOX, title, "data_profiling"))
    assert title in draw_task(row, 76).plain
    assert "✓ seattle-weather-by-station-2026-11.csv  " in draw_task(row, 52).plain
    narrow = draw_task(row, 34)
    assert narrow.cell_len == 34
    assert narrow.plain.startswith("✓ seattle-") and "2026-11.csv" in narrow.plain


@pytest.mark.parametrize("width", [44, 76])
def test_an_action_takes_only_the_room_that_the_title_leaves(width):
    progress = Progress("t", "Edit: " + "shop/" * 20, 0, None, None)
    drawn = draw_task(TaskRow(RUNNING), width, progress).plain
    assert RUNNING.title in drawn and len(drawn) == width
    assert ("Edit: shop/" in drawn) == (width == 76)


def test_our_own_claim_never_counts_as_running_elsewhere():
    def line(holder):
        tasks = [replace(RUNNING, holder=holder)]
        status = Status("bus", None, ["echo"], 0, 0, tasks, 0, False, 0, False, None, None, 0, "c")
        return status_line(status, 100).plain

    assert "elsewhere" not in line(holder_here("echo"))
    assert "1 running elsewhere" in line("echo@another-machine")


async def test_a_heading_never_stands_over_the_previous_case(team, plain_clone, monkeypatch):
    files = {f"inbox/{id}.json": request_file(id, f"words of {id}") for id in ("one", "two")}
    push_files(plain_clone, files)
    may_read, in_full = threading.Event(), screen.in_full

    def slowly(bus, escalation):
        assert escalation.task_id == "one" or may_read.wait(60)
        return in_full(bus, escalation)

    monkeypatch.setattr(screen, "in_full", slowly)
    async with console(team, (100, 40)) as me:
        try:
            await me.sees("2 need you")
            me.app.main.board.reveal("one")
            await me.press("c")
            await me.sees("task one (1 of 2)", "words of one")
            await me.press("right")
            await me.sees("task two (2 of 2)")
            assert "words of one" not in me.screen()
        finally:
            may_read.set()
        await me.sees("words of two")
        assert "jsonrpc" not in me.screen() and "NO_AGENT" not in me.screen()
        await me.press("1", "x", "enter")
        await me.sees("Decide?", "“words of two” then waits for data_analyst")
        assert "task two" in me.app.screen._lines[0]


async def test_news_of_a_key_steps_aside_for_a_form_and_comes_back(world, ann):
    world.join("bob").add_agent("quote")
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("First sight of bob's key")
        await me.press("s")
        await me.sees("Send a task")
        await me.no_longer_sees("First sight")
        await me.press("escape")
        await me.sees("First sight of bob's key")
