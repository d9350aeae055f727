"""The files that `init` writes for editor agents, and the commands in them."""

import json
import os
import re
import shlex
import subprocess

import pytest

from a2a_tui.admin.agents import add_agent
from a2a_tui.admin.init_and_join import TEMPLATES, init_bus
from a2a_tui.local.config import AgentConfig
from tests.support.world import PROGRAM, git

SEND, ANSWER = (f".claude/skills/bus-{name}/SKILL.md" for name in ("send", "answer"))
WAYS = ["With the a2a-tui command", "With git alone"]


def blocks(clone, path, way):
    section = (clone.root / path).read_text().partition(f"## {way}\n")[2].partition("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.S)


def run(clone, script, task="", status=0):
    clone.git("config", "user.name", "editor")
    clone.git("config", "user.email", "editor@example.invalid")
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=clone.root,
        env=os.environ | {"id": task},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(params=WAYS)
def editor(request, world, ann, monkeypatch):
    """A clone, and the way in which its agent works."""
    (program := world.root / "bin" / "a2a-tui").parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join(PROGRAM)} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    if request.param == "With git alone":
        return world.plain_clone(), request.param
    bob = world.join("bob")
    add_agent(bob.bus, "product_manager", AgentConfig(person=True))
    return bob, request.param


def test_the_commands_for_sending_work(ann, editor):
    clone, way = editor
    ann.add_agent("product_manager", "echo Three goals")
    send, fetch, *revise = blocks(clone, SEND, way)
    task = run(clone, send).splitlines()[-1]
    ann.drain()
    assert "spring release" in ann.show(task).task.title
    assert "Three goals" in run(clone, fetch, task)
    for script in revise:
        child = run(clone, script, task).strip()
        ann.sync()
        assert ann.show(child).task.parent_id == task
    assert clone.is_clean


def test_the_commands_for_answering_work(world, ann, editor):
    clone, way = editor
    task = ann.send("Goals, please", to="product_manager")
    look, claim, *finish = blocks(clone, ANSWER, way)
    assert task in run(clone, look)
    assert "Goals, please" in run(clone, claim, task)
    assert json.loads(world.read(f"processing/{task}.claim"))["agent"] == "product_manager"
    clone.write("goals.md", "# Goals")
    for script in finish:
        run(clone, script, task)
    ann.sync()
    detail = ann.show(task)
    assert detail.response["result"] == {"text": "The goals are attached"}
    assert [(file.name, file.read()) for file in detail.artifacts] == [("goals.md", b"# Goals")]
    assert ann.escalations() == [] and f"processing/{task}.claim" not in world.paths()


def test_a_refused_claim_with_git_alone_fails_and_leaves_nothing(world, ann):
    task, clone = ann.send(to="product_manager"), world.plain_clone()
    world.hook("pre-receive", "exit 1")
    run(clone, blocks(clone, ANSWER, "With git alone")[1], task, status=1)
    assert clone.is_clean and clone.git("rev-parse", "HEAD") == clone.git("rev-parse", "@{u}")


def test_a_new_bus_has_them_in_the_documented_formats(world, ann):
    assert set(TEMPLATES) <= set(world.paths()) and ann.is_clean
    for path in (SEND, ANSWER):
        front = rf"---\nname: {path.split('/')[2]}\ndescription: [^:#\n]{{1,1024}}\n---\n"
        assert re.match(front, world.read(path))
    rule = world.read(".cursor/rules/task-bus.mdc")
    assert re.match(r"---\ndescription: [^:#\n]+\nalwaysApply: true\n---\n", rule)
    assert all(
        skill in text for skill in (SEND, ANSWER) for text in (rule, world.read("AGENTS.md"))
    )
    shown = sum(world.read(path).count("```sh") for path in TEMPLATES)
    assert shown == sum(len(blocks(ann, path, way)) for path in (SEND, ANSWER) for way in WAYS)


def test_a_users_files_stay_theirs(world):
    (root := world.root / "mine").mkdir()
    (elsewhere := world.root / "elsewhere").mkdir()
    (root / "AGENTS.md").write_text("mine")
    (root / ".claude").symlink_to(elsewhere)
    bus = init_bus(root)
    assert (root / "AGENTS.md").read_text() == "mine" and not any(elsewhere.iterdir())
    assert [path for path in TEMPLATES if bus.tip().blob(path)] == [".cursor/rules/task-bus.mdc"]
    assert bus.link().checkout_note is None


def test_adopting_a_bus_adds_none(world, ann):
    ann.git("rm", *TEMPLATES)
    ann.push()
    before = git(world.remote, "rev-parse", "HEAD")
    adopted = world.init("bob")
    assert git(world.remote, "rev-parse", "HEAD") == before
    uncommitted = world.root / "copy" / "config" / "a2a-environment.json"
    uncommitted.parent.mkdir(parents=True)
    uncommitted.write_text(world.read("config/a2a-environment.json"))
    for root in (adopted.root, init_bus(world.root / "copy").root):
        assert not any((root / path).exists() for path in TEMPLATES)
