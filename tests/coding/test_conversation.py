"""An agent that asks in the middle of its work leaves a branch for each step."""

import pytest

from a2a_tui.admin import code_review

ASK = """echo '{"status": "input-required", "question": "More?"}'"""


@pytest.fixture
def answered(project):
    project.add_agent()
    project.run(f"echo half > x; echo first > y; {ASK}")
    for reply in (ASK, "echo rest >> x"):
        project.dev.cli("answer", "t", reply)
        assert project.dev.drain()
    return project


def test_the_first_id_shows_and_merges_the_work_of_every_step(answered):
    patch = answered.dev.cli("code", "diff", "t").stdout
    assert "+half\n+rest\n" in patch and "+first\n" in patch
    answered.dev.cli("code", "merge", "t")
    assert (answered.root / "x").read_text() == "half\nrest\n"


def test_the_first_id_discards_every_step(answered):
    assert len(code_review.branches(answered.dev.bus)) == 3
    answered.dev.cli("code", "discard", "t")
    assert code_review.branches(answered.dev.bus) == []
