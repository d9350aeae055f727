"""A kind from another package, installed as a real distribution."""

import pytest

KINDS = """
from a2a_tui.api import TaskFailed

print("noise on import")

def shout(job, options):
    print("noise at work")
    if not job.text.isascii():
        raise TaskFailed("only ASCII", 7)
    return {"text": job.text.upper() + options["end"], "options": options}

def forgetful(job, options):
    pass
"""


@pytest.fixture(autouse=True)
def distribution(tmp_path, monkeypatch):
    info = tmp_path / "site" / "loud-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: loud\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[a2a_tui.kinds]\nshout = loud:shout\nforgetful = loud:forgetful\nbroken = absent:f\n"
    )
    (info.parent / "loud.py").write_text(KINDS)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))


def test_a_kind_answers_with_its_options_and_fails_in_its_own_words(ann):
    add = ("agent", "add", "--env", "PYTHONPATH", "--plugin")
    ann.cli(*add, "shout", "crier", "--option", "end=!", "--model", "m")
    ann.cli(*add, "forgetful", "silent")
    good, bad, empty = ann.send("hi", "crier"), ann.send("é", "crier"), ann.send("hi", "silent")
    ann.drain()
    options = {"end": "!", "model": "m"}
    assert ann.show(good).response["result"] == {"text": "HI!", "options": options}
    error = ann.show(bad).response["error"]
    assert (error["code"], error["message"]) == (7, "only ASCII")
    assert "returned NoneType, not a dict" in ann.show(empty).response["error"]["message"]


def test_an_unusable_kind_is_refused_when_it_is_added(ann):
    assert (
        "broken, forgetful, shout" in ann.cli("agent", "add", "x", "--plugin", "y", status=2).stderr
    )
    assert "does not load" in ann.cli("agent", "add", "x", "--plugin", "broken", status=2).stderr
    assert "x" not in ann.bus.config().agents
