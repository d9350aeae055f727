"""Many requests go as one: a task for each file, retries, and the parcel that carries them."""

import pytest

from a2a_tui.errors import InputError
from a2a_tui.tasks import submit
from tests.support.world import shell


def files(world, count, content=b"a,b\n"):
    (folder := world.root / "invoices").mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{number:02}.csv").write_bytes(content + b"%d" % number)
    return sorted(folder.iterdir())


def test_each_file_gets_a_task_and_a_retry_can_change_it(world, ann):
    ann.add_agent("picky", shell("exit 1"))
    (rules := world.root / "rules.md").write_text("Be exact")
    paths = files(world, 3)
    sent = submit.send_each(
        ann.bus, [*paths, paths[0]], None, to="picky", attachments=[rules], priority=" HIGH"
    )
    (batch,) = {item.batch for item in sent}
    tasks = [ann.show(item.id).task for item in sent]
    assert batch.startswith("invoices-") and [t.name for t in tasks] == [p.name for p in paths]
    assert tasks[0].sent_at < tasks[1].sent_at < tasks[2].sent_at
    assert world.read(f"attachments/{sent[2].id}/02.csv") == "a,b\n2"
    assert world.read(f"attachments/{sent[2].id}/rules.md") == "Be exact"
    with pytest.raises(InputError, match="has not finished"):
        submit.retry_many(ann.bus, [sent[0].id])
    ann.drain()
    mended = submit.retry(ann.bus, sent[0].id, text="Once more", attachments=[paths[1]])
    task, request = ann.show(mended.id).task, ann.show(mended.id).request
    assert (task.title, task.batch, task.priority) == ("Once more", batch, "high")
    assert [each["name"] for each in request["params"]["attachments"]] == ["01.csv"]
    again = submit.retry_many(ann.bus, [sent[1].id, sent[2].id, sent[1].id[:8]])
    assert [ann.show(item.id).task.retry_of for item in again] == [sent[1].id, sent[2].id]
