"""Every kind of agent that edits files gives a branch, as a command does."""

import shlex
import sys
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer

SCRIPTED = Path(__file__).parents[1] / "agents" / "acp" / "scripted_agent.py"


def changes_on_a_branch(project, text, **kind):
    before = project.state()
    project.dev.add_agent("coder", None, repo=str(project.root), check="cat {files}", **kind)
    result = project.run(text)
    assert project.state() == before
    assert result["changed_files"] == project.changes("a2a/t")
    return result["changed_files"], result["check"]["output"]


def test_a_model(project):
    pytest.importorskip("openai")
    with ModelServer("````file:a.txt\nnew\n````\n") as server:
        made = changes_on_a_branch(project, "Shorten a.txt", model="m", base_url=server.url)
    assert made == (["a.txt"], "new\n") and "line 20" in server.prompt()


def test_an_acp_agent(project):
    pytest.importorskip("acp")
    agent = shlex.join([sys.executable, str(SCRIPTED)])
    made = changes_on_a_branch(project, '[["edit", "src/c.txt"]]', acp=agent, permissions="edits")
    assert made == (["src/c.txt"], "new\n")


def test_a_plugin(project, tmp_path, monkeypatch):
    (info := tmp_path / "site" / "pen-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: pen\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[a2a_tui.kinds]\npen = pen:write\n")
    source = "def write(job, options):\n    return {'size': open('x', 'w').write(job.text)}\n"
    (info.parent / "pen.py").write_text(source)
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    assert changes_on_a_branch(project, "new", plugin="pen", env=["PYTHONPATH"]) == (["x"], "new")
