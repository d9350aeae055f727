import pytest

from tests.support.model_server import ModelServer


@pytest.fixture
def server():
    with ModelServer("done") as server:
        yield server


@pytest.fixture
def answered(ann, server):
    """Sends a task to a model agent, and returns the response."""

    def answered(text="hello", attachments=(), **settings):
        ann.add_agent("bot", None, model="scripted", base_url=server.url, **settings)
        task_id = ann.send(text, to="bot", attachments=attachments)
        ann.drain()
        return ann.show(task_id).response

    return answered
