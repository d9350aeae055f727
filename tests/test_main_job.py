"""The main job from end to end, through real processes."""

import csv
import json
import shutil
import statistics
from pathlib import Path

import pytest
from vega_datasets import local_data

from a2a_tui.admin.init_and_join import init_bus
from a2a_tui.tasks.submit import send_files
from tests.support.world import REFERENCE_BUS, Participant, git, needs_reference_bus, request, shell


def test_a_data_set_is_profiled_in_another_clone_and_iterated_on(ann, bob):
    source = Path(local_data.seattle_weather.filepath)
    first = bob.cli("send", "--method", "data_profiling", "--attach", source).stdout.strip()
    ann.cli("work", "--once")
    shown = json.loads(bob.cli("wait", first[:8], "--json").stdout)

    rows = list(csv.DictReader(source.open()))
    result = shown["response"]["result"]
    wind = next(column for column in result["columns"] if column["name"] == "wind")
    assert result["row_count"] == len(rows)
    assert wind["mean"] == pytest.approx(statistics.mean(float(row["wind"]) for row in rows))
    assert "wind" in (bob.root / shown["artifacts"][0]["path"]).read_text()

    second = bob.cli("iterate", first, "look at wind").stdout.strip()
    ann.cli("work", "--drain")
    bob.cli("wait", second)
    assert bob.json("show", second)["response"]["result"]["row_count"] == len(rows)
    for clone in (ann, bob):
        assert [(row["id"], row["depth"]) for row in clone.json("tree")] == [
            (first, 0),
            (second, 1),
        ]
        assert clone.is_clean


@needs_reference_bus
def test_the_reference_bus_opens_and_its_files_never_change(world):
    root = world.root / "reference"
    shutil.copytree(REFERENCE_BUS, root, copy_function=shutil.copyfile)
    for path in (root, *root.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    git(root, "init", "--initial-branch=master")
    git(root, "add", "-A")
    git(root, "commit", "-m", "As found")
    found = git(root, "rev-parse", "HEAD")
    me = Participant(world, init_bus(root))
    assert git(root, "rev-parse", "HEAD") == found

    tasks = me.json("list")
    assert [task["state"] for task in tasks] == ["completed"] * 4
    assert sum(len(me.show(task["id"]).artifacts) for task in tasks) == 5
    (parent,) = [task["parent_id"] for task in tasks if task["parent_id"]]
    assert me.escalations() == []

    me.add_agent("product_manager", shell('cat "$A2A_CONTEXT_DIR/files/social_post.md"'))
    child = me.cli("iterate", parent, "короче").stdout.strip()
    assert me.drain()
    post = (root / "outbox" / parent / "social_post.md").read_text()
    assert me.show(child).response["result"]["text"].strip() == post.strip()
    changed = git(root, "diff", "--name-only", "--diff-filter=MD", found, "HEAD")
    assert changed == ".well-known/agents/product_manager.json"


def test_four_workers_in_four_clones_run_each_of_a_hundred_tasks_once(world, ann):
    ids = [f"task-{number}" for number in range(100)]
    for task_id in ids:
        (world.root / f"{task_id}.json").write_text(request(task_id, recipient_id="echo"))
    send_files(ann.bus, [world.root / f"{task_id}.json" for task_id in ids])
    clones = [world.join(f"worker{number}") for number in range(4)]
    for clone in clones:
        clone.add_agent(command=shell(f'echo "$A2A_TASK_ID" >> {world.root}/runs'))

    workers = [clone.start("work", "--drain") for clone in clones]

    assert [worker.wait() for worker in workers] == [0] * 4
    assert sorted((world.root / "runs").read_text().split()) == sorted(ids)
    processed = [subject for subject in world.subjects() if subject.startswith("Processed")]
    assert sorted(processed) == sorted(f"Processed {task_id}" for task_id in ids)
    assert all(clone.is_clean for clone in clones)
    git(world.remote, "fsck", "--strict")


def test_a_first_command_makes_a_personal_bus_with_the_analyst_ready(world):
    (world.root / "orders.csv").write_text("item,price\ntea,2\njam,4\n")
    sent = world.cli("send", "--to", "data_analyst", "--attach", "orders.csv")
    assert "personal bus" in sent.stderr
    world.cli("work", "--drain")
    shown = json.loads(world.cli("show", sent.stdout.strip(), "--json").stdout)
    assert (shown["response"]["result"]["row_count"], shown["delivered"]) == (2, True)
