"""What the command line says after a wait, a reply, a long silence or a removal."""

import json
import sys
import time

import pytest

from a2a_tui.admin import remove_partner
from a2a_tui.cli.commands.send import await_outcomes
from a2a_tui.protocol.message_text import option_title
from a2a_tui.tasks.submit import reply, retry
from tests.support.world import shell

ASKED = {
    "status": "input-required",
    "question": "Which?\n\n1. By month:  \n   SELECT 1\n2. By year:  \n   SELECT 2",
    "options": ["SELECT 1", "SELECT 2"],
}


def answering(ann, tmp_path, result):
    (path := tmp_path / "result.json").write_text(json.dumps(result))
    ann.add_agent(command=shell(f"cat '{path}'"))
    task = ann.send()
    ann.drain()
    return task


def test_a_reply_by_number_is_titled_by_its_option(ann, tmp_path):
    step = reply(ann.bus, answering(ann, tmp_path, ASKED), "option 2").id
    shown = ann.json("show", step, "--step")
    assert (shown["title"], shown["request"]["params"]["raw_prompt"]) == ("2. By year", "option 2")
    ann.drain()
    assert ann.json("show", retry(ann.bus, step, text="weekly").id)["title"] == "weekly"


@pytest.mark.parametrize(
    ("asked", "text"),
    [(ASKED, "3"), (ASKED, "2 a week"), ({**ASKED, "options": None}, "2")],
)
def test_a_number_that_picks_no_option_is_its_own_title(asked, text):
    assert option_title(asked, text) is None


def test_waiting_after_a_send_draws_the_chart_on_a_terminal(ann, tmp_path, capsys, monkeypatch):
    spec = {
        "mark": "bar",
        "data": {"values": [{"city": "Oslo", "n": 3}]},
        "encoding": {
            "x": {"field": "city", "type": "nominal"},
            "y": {"field": "n", "type": "quantitative"},
        },
    }
    task = answering(ann, tmp_path, {"summary": "A chart", "spec": spec})
    await_outcomes(ann.bus, [task])
    assert capsys.readouterr().out == ""
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    await_outcomes(ann.bus, [task])
    drawn, said = capsys.readouterr()
    assert "Oslo" in drawn and "█" in drawn and "--save-chart" in said


def test_a_timeout_says_what_to_do_next(ann):
    task = ann.send(batch="week")
    for named in [task], ["--batch", "week"]:
        said = ann.cli("wait", *named, "--timeout", "0.1", status=1).stderr
        assert "Nothing was canceled" in said and "agent list" in said


def test_a_listing_says_when_it_is_old(ann):
    ann.sync()
    assert "last synced" not in ann.cli("agent", "list").stderr
    link = ann.bus.clone.state / "link.json"
    link.write_text(json.dumps({"state": "synced", "synced_at": time.time() - 3.5 * 3600}))
    for verb in "agent list", "partner list", "policy", "report", "list":
        assert "last synced 3h ago" in ann.cli(*verb.split()).stderr, verb


def test_sync_tells_a_partner_of_their_removal(ann, bob):
    bob.send()
    ann.sync()
    assert "removed you" not in bob.cli("sync").stderr
    remove_partner.decide(ann.bus, "remove", "bob", "The contract has ended")
    assert "ann removed you: “The contract has ended”" in bob.cli("sync").stderr
    assert "removed you" not in ann.cli("sync").stderr
