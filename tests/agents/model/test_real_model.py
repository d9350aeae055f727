"""Opt-in: A2A_TUI_TEST_MODEL_URL names a llama.cpp server with a context of 2048 tokens."""

import os

import pytest

URL = os.environ.get("A2A_TUI_TEST_MODEL_URL")
pytestmark = pytest.mark.skipif(not URL, reason="A2A_TUI_TEST_MODEL_URL is not set")


@pytest.fixture
def answer_to(ann):
    options = ("--option", "temperature=0", "--option", "max_tokens=60")
    ann.cli("agent", "add", "bot", "--model", "small", "--base-url", URL, *options)

    def answer_to(*command):
        task_id = ann.cli(*command).stdout.strip()
        ann.cli("work", "--once")
        response = ann.show(task_id).response
        print(response)
        return task_id, response["result"]["text"]

    return answer_to


def test_a_task_and_an_iteration(answer_to):
    task_id, text = answer_to("send", "What is the capital of France?", "--to", "bot")
    assert "Paris" in text
    assert "Rome" in answer_to("iterate", task_id, "And of Italy?")[1]


def test_an_attachment_past_the_context_is_shortened(answer_to, tmp_path):
    (diary := tmp_path / "diary.txt").write_text("It rained all day in the town.\n" * 1000)
    _, text = answer_to("send", "How was the weather?", "--to", "bot", "--attach", diary)
    assert text.endswith("Shortened to fit the model's context: attachment diary.txt.")
