import json
import sys

import pytest

from a2a_tui.cli.main import main
from a2a_tui.tui.detail.pages import result_page
from a2a_tui.tui.documents.render import to_lines
from tests.support.world import response
from tests.tui.driving import console

SPEC = {
    "mark": "bar",
    "encoding": {
        "x": {"field": "x", "type": "nominal"},
        "y": {"field": "y", "type": "quantitative"},
    },
    "data": {"values": [{"x": "Oslo", "y": 3}, {"x": "Rome", "y": 1}]},
}


@pytest.fixture
def answered(world, ann):
    def answer(**result):
        partner = world.plain_clone()
        partner.drop("t")
        partner.answer("t")
        whole = json.loads(response("t")) | {"result": {"summary": "So", **result}}
        partner.write("outbox/res_t.json", json.dumps(whole))
        partner.push()
        ann.sync()

    return answer


def test_wait_draws_only_on_a_terminal(ann, answered, capsys, monkeypatch):
    answered(spec=SPEC)

    def printed(*words):
        assert main(["--bus", str(ann.root), *words]) == 0
        return capsys.readouterr().out

    piped, as_json = printed("wait", "t"), printed("wait", "t", "--json")
    assert piped == "So\nThe whole result: a2a-tui show t\n"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "Oslo 3 " in printed("wait", "t").removeprefix(piped)
    assert "Oslo 3 " in printed("show", "t")
    assert printed("wait", "t", "--json") == as_json


def test_a_query_that_the_sender_did_not_write_stands_beside_its_rows(ann, answered, tmp_path):
    answered(columns=["n"], rows=[[7]], sql="SELECT 7", sql_source="written by the model m")
    waited = ann.cli("wait", "t", "--save-chart", tmp_path / "c.svg", status=1)
    assert "query, written by the model m:\n  SELECT 7\nn\n7" in waited.stdout
    assert "no chart" in waited.stderr and not (tmp_path / "c.svg").exists()
    page = "\n".join(line.text for line in to_lines(result_page(ann.bus, ann.show("t").task), 80))
    assert "written by the model m" in page and "SELECT 7" in page and "sql_source" not in page


async def test_the_console_draws_it_and_both_save_it(ann, answered, tmp_path, monkeypatch):
    pytest.importorskip("vl_convert")
    answered(spec=SPEC)
    ann.cli("wait", "t", "--save-chart", tmp_path / "c.SVG")
    assert ">Oslo<" in (tmp_path / "c.SVG").read_text()
    monkeypatch.chdir(tmp_path)
    async with console(ann.bus) as me:
        await me.sees("Oslo 3 ███", "Press o to save")
        await me.press("o")
        await me.sees("chart.svg")
        await me.press("enter")
        await me.sees("Save chart.png as")
        await me.press("enter")
        await me.sees("Saved")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
