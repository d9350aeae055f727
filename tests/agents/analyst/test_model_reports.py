import json

import pytest

from a2a_tui.admin.agents import complete
from a2a_tui.agents.analyst.kind import WITH_A_MODEL
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig
from tests.support.model_server import ModelServer


def test_without_a_model_nothing_is_promised(ask):
    assert not set(WITH_A_MODEL) & set(
        complete("analyst", AgentConfig(builtin="data_analyst")).capabilities
    )
    assert "--builtin data_analyst --model" in ask(method="report_summarization").error
    with pytest.raises(InputError, match="needs a model"):
        complete("analyst", AgentConfig(builtin="data_analyst", capabilities=["metric_definition"]))


def test_with_a_model_it_no_longer_trusts_anyone():
    pytest.importorskip("openai")
    assert complete("analyst", AgentConfig(builtin="data_analyst")).trusts_anyone
    assert not complete(
        "analyst", AgentConfig(builtin="data_analyst", model="ollama/small")
    ).trusts_anyone


def test_the_model_writes_from_the_real_profile_and_may_ask(world, ann, tmp_path):
    pytest.importorskip("openai")
    (data := tmp_path / "orders.csv").write_text("price\n3\n4\n8\n")
    with ModelServer('```a2a\n{"ask": "Gross?"}\n```', "# Revenue") as server:
        model = ("--model", "scripted", "--base-url", server.url)
        ann.cli("agent", "add", "data_analyst", "--builtin", "data_analyst", *model)
        manifest = json.loads(world.read(".well-known/agents/data_analyst.json"))
        assert {*WITH_A_MODEL, "sql_analysis"} <= set(manifest["capabilities"])
        task = ann.send("revenue", to=None, method="metric_definition", attachments=[data])
        ann.drain()
        assert ann.state(task) == "input-required"
        reply = ann.cli("answer", task, "Net of tax").stdout.strip()
        ann.drain()
    assert all(part in server.prompt() for part in ('"mean": 5.0', "Gross?", "Net of tax"))
    assert [each["name"] for each in ann.json("show", reply)["artifacts"]] == ["metrics.md"]
