import pytest

from tests.support.world import shell


@pytest.fixture
def done(world, ann, tmp_path):
    """Ann's task `t`, finished with an attachment and an envelope, and her queued task `q`."""
    ann.add_agent(command=shell('echo report > "$A2A_OUTPUT_DIR/out.txt"; echo done'))
    (data := tmp_path / "in.txt").write_text("data")
    ann.send(task_id="t", attachments=[data])
    assert ann.drain()
    ann.add_agent("idle", paused=True)
    ann.send(task_id="q", to="idle", attachments=[data])


@pytest.fixture
def plain(world, done):
    return world.plain_clone()
