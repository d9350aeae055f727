"""The report, on a real bus."""

import csv
import io
import json
import time
from datetime import datetime

import pytest

from a2a_tui.admin.compaction import compact
from a2a_tui.bus.indexes import task_rows
from a2a_tui.errors import InputError
from a2a_tui.queries.report import read_report, read_since
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.submit import retry
from tests.support.clock import DAY, HOUR, clock
from tests.support.world import response, shell
from tests.tui.driving import console

__all__ = ["clock"]
PRICED = """echo '{"text": "done", "usage": {"cost_usd": 0.25}}'"""
ASKS = """echo '{"status": "input-required", "question": "Year?", "usage": {"cost_usd": 0.5}}'"""


def figures(participant, by, since=None):
    rows = (row.as_json() for row in read_report(participant.bus, since).rows(by))
    keys = ("sent", "completed", "failed", "open", "cost_usd")
    return {row["name"]: tuple(row[key] for key in keys) for row in rows}


def test_a_task_counts_once_with_its_steps_and_retries_even_if_compacted(ann, bob):
    ann.add_agent("picky", shell("grep -q good"))
    ann.add_agent("asks", shell(f"""if grep -q '"reply"'; then {PRICED}; else {ASKS}; fi"""))
    mended = ann.send("bad", to="picky", batch="week")
    ann.send("bad", to="picky", batch="week")
    asked = ann.send(to="asks")
    ann.drain()
    retry(ann.bus, mended, text="good")
    ann.cli("answer", asked, "2026")
    ann.drain()
    cancel(ann.bus, ann.send(to="picky"))
    bob.sync()
    bob.send(to="picky")
    ann.sync()
    assert compact(ann.bus, 0)

    assert figures(ann, "agent") == {"picky": (4, 1, 2, 1, None), "asks": (1, 1, 0, 0, 0.75)}
    assert figures(ann, "sender") == {"ann": (4, 2, 2, 0, 0.75), "bob": (1, 0, 0, 1, None)}
    assert figures(ann, "batch") == {"week": (2, 1, 1, 0, None), "(no batch)": (3, 1, 1, 1, 0.75)}
    assert read_report(ann.bus).total().cells()[-1] == "≥$0.75"


def test_a_sealed_task_counts_for_all_and_its_cost_for_its_readers(ann, bob):
    ann.add_agent("priced", shell(PRICED))
    ann.send("the merger", to="priced", seal=True)
    ann.drain()
    bob.sync()
    assert figures(ann, "agent") == {"priced": (1, 1, 0, 0, 0.25)}
    assert figures(bob, "agent") == {"priced": (1, 1, 0, 0, None)}


def test_time_to_answer_leaves_out_a_wrong_clock(ann, bob, clock):
    bob.add_agent()
    for waited, wrong_by in ((HOUR, 0), (3 * HOUR, 0), (HOUR, 90 * DAY), (HOUR, -90 * DAY)):
        ann.sync()
        clock.ahead += wrong_by
        ann.send()
        clock.ahead += waited - wrong_by
        bob.drain()
    (row,) = clock.json(bob, "report")
    assert row["completed"] == 4
    assert row["median_seconds"] == pytest.approx(2 * HOUR, abs=600)


def test_a_period_reads_only_its_own_tasks_and_their_families(world, ann, monkeypatch):
    plain = world.plain_clone()
    for number in range(30):
        plain.drop(f"old{number}", timestamp="2020-01-01T00:00:00Z")
        plain.write(f"outbox/res_old{number}.json", response(f"old{number}"))
    today = datetime.now().astimezone().isoformat()
    plain.drop("revision", timestamp=today, parent_id="old0")
    plain.drop("new", timestamp=today, sender_id="=cmd()", recipient_id="echo")
    plain.push()
    ann.sync()
    assert len(read_report(ann.bus).tasks) == 31
    read, unpack = [], task_rows.unpack
    monkeypatch.setattr(task_rows, "unpack", lambda line: read.append(line) or unpack(line))
    report = read_report(ann.bus, time.time() - 7 * DAY)
    assert (len(report.tasks), len(read)) == (1, 3)

    chart = report.volume(report.total(), 8, datetime.now())
    assert (chart.title, len(chart.categories)) == ("Tasks sent per day", 8)
    assert [(p.x, p.series, p.y) for p in chart.points if p.y] == [(7, "open", 1)]
    printed = ann.cli("report", "--since", "Last week", "--by", "Sender", "--csv").stdout
    (row,) = csv.DictReader(io.StringIO(printed.removeprefix("\ufeff")))
    assert (row["name"], row["open"], row["failed"], row["cost_usd"]) == ("'=cmd()", "1", "0", "")
    assert "Tasks sent per" in ann.cli("report").stdout
    assert json.loads(ann.cli("report", "--since", "0s", "--json").stdout) == []


def test_a_period_is_read_as_people_type_it():
    now = datetime(2026, 5, 20, 15)
    for typed, start in {
        "7d": datetime(2026, 5, 13, 15),
        "past 2 weeks": datetime(2026, 5, 6, 15),
        "Yesterday": datetime(2026, 5, 19),
        "today": datetime(2026, 5, 20),
        "2026/5/1": datetime(2026, 5, 1),
    }.items():
        assert read_since(typed, now) == start.timestamp()
    assert read_since("99999 years", now) > 0
    for typed, cause in {"7": "try 7d", "": "try 7d", "2027-01-01": "future"}.items():
        with pytest.raises(InputError, match=cause):
            read_since(typed, now)


async def test_the_screen_groups_plots_and_saves(ann, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ann.add_agent("priced", shell(PRICED))
    ann.send(to="priced", batch="week")
    ann.drain()
    async with console(ann.bus, (80, 24), read_only=True) as me:
        await me.press("M")
        await me.sees("Report by agent · last 7 days", "Tasks sent per day")
        await me.sees_on_one_line("priced", "$0.25")
        await me.press("b", "b", "p", "p")
        await me.sees("Report by batch · all time", "week")
        await me.press("s", "enter")
        await me.sees("Saved")
    assert '"week","1","1","0","0"' in (tmp_path / "report-by-batch.csv").read_text()
