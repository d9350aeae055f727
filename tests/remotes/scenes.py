"""Steps that tests of several remotes share."""

import random

from a2a_tui.admin import init_and_join
from a2a_tui.tasks.submit import send_files
from tests.support.world import Participant, git, request, shell


def configure(world, *setting):
    git(world.root, "config", "--global", *setting)


def store_password(world, url):
    (world.root / "credentials").write_text(f"{url}\n")
    configure(world, "credential.helper", f"store --file={world.root}/credentials")


def found(world, url):
    git(world.remote, "symbolic-ref", "HEAD", "refs/heads/main")
    return Participant(world, init_and_join.init_bus(world.root / "ann", url, "ann"))


def join(world, url, name):
    return Participant(world, init_and_join.join_bus(url, world.root / name, name))


def noise(world, size):
    """A file that does not compress."""
    (path := world.root / "noise.bin").write_bytes(random.Random(size).randbytes(size))
    return path


def counting_agent(world):
    return shell(f'echo "$A2A_TASK_ID" >> {world.root}/runs')


def runs(world):
    return sorted((world.root / "runs").read_text().split())


def race(world, sender, url, clones, tasks):
    """Workers in several clones go for the same tasks; each runs once, and none is refused."""
    ids = sorted(f"task-{number}" for number in range(tasks))
    for task_id in ids:
        (world.root / f"{task_id}.json").write_text(request(task_id, recipient_id="echo"))
    racers = [join(world, url, f"worker{number}") for number in range(clones)]
    for racer in racers:
        racer.add_agent(command=counting_agent(world))
    send_files(sender.bus, [world.root / f"{task_id}.json" for task_id in ids])

    workers = [racer.start("work", "--drain") for racer in racers]

    statuses = [worker.wait() for worker in workers]
    said = "".join(log.read_text() for log in world.root.glob("process-*.log"))
    assert statuses == [0] * clones, said
    assert "refused" not in said
    assert runs(world) == ids
    sender.sync()
    subjects = sender.git("log", "--format=%s").splitlines()
    assert sorted(s for s in subjects if s.startswith("Processed")) == [
        f"Processed {task_id}" for task_id in ids
    ]
    assert all(racer.is_clean and not racer.escalations() for racer in racers)
