"""What must hold of every decision, whatever its kind."""

import json
import re

import pytest

from a2a_tui.errors import StateChanged
from a2a_tui.escalations.decide import preview, resolve
from tests.support.world import git


def tip(world):
    return git(world.remote, "rev-parse", "HEAD")


def answerer(world, task):
    return json.loads(world.read(f"outbox/res_{task}.json"))["processed_by"]


def kept(world):
    """The text of every file that lost."""
    return [world.read(path) for path in world.paths() if "/lost/" in path]


def only(participant, kind):
    (found,) = [item for item in participant.escalations() if item.kind == kind]
    return found


def hold(plain, task, **claim):
    """Claim a task by the documented recipe, with git alone."""
    plain.git("pull")
    plain.move(task, "inbox", "processing")
    if claim:
        fields = {"agent": "far", "machine": "away", "nonce": plain.git("rev-parse", "HEAD")}
        plain.write(f"processing/{task}.claim", json.dumps(fields | claim))
    plain.push("Claim")


def decide(world, first, second, kind, action, offered):
    """Both clones see one case; `first` decides as previewed; `second` comes too late."""
    first.sync()
    second.sync()
    case = only(first, kind)
    assert case == only(second, kind)
    assert [item.name for item in case.actions] == offered
    assert case.sides and all(side.text for side in case.sides)
    before = tip(world)
    previewed = preview(first.bus, case.id, action)
    lines, words = previewed.moves, " ".join([*previewed.effects, case.detail])
    assert previewed.effects and not re.search(r"\.a2a/|[A-Z]+_[A-Z]+|[0-9a-f]{40}", words)
    assert tip(world) == before

    resolve(first.bus, case.id, action, "my reason")

    after = tip(world)
    assert git(world.remote, "rev-parse", "HEAD^") == before
    changed = git(world.remote, "diff", "--name-only", "--no-renames", before, after).splitlines()
    assert {path for line in lines for path in re.findall(r"\S+/\S+", line)} == set(changed)
    (path,) = [p for p in changed if p.endswith("/decision.json") and case.id in world.read(p)]
    record = json.loads(world.read(path))
    assert (record["decided_by"], record["reason"]) == (first.bus.me, "my reason")
    for lost in record["lost"]:
        copy = path.replace("decision.json", lost["kept_as"])
        assert git(world.remote, "rev-parse", f"HEAD:{copy}") == lost["blob"]

    with pytest.raises(StateChanged, match=f"{first.bus.me} already decided.*my reason"):
        resolve(second.bus, case.id, offered[-1], "too late")
    assert tip(world) == after
    assert case.id not in [item.id for one in (first, second) for item in one.escalations()]
    assert first.is_clean and second.is_clean
    return case
