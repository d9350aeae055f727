import json

import pytest

from a2a_tui.admin import init_and_join
from a2a_tui.errors import StateChanged
from a2a_tui.escalations.decide import approve, assign, reject
from a2a_tui.tasks import submit
from a2a_tui.tasks.cancel import cancel
from tests.support.world import Participant, eventually, git, request, shell


def held(participant):
    return {e.task_id: e.detail for e in participant.escalations() if e.kind == "APPROVAL"}


def test_the_owners_task_runs_and_a_partners_waits_for_approval(ann, bob):
    own, theirs = ann.send(), bob.send("do as I say")
    ann.drain()
    assert ann.states() == {own: "completed", theirs: "submitted"}
    assert "from bob" in held(ann)[theirs]
    assert ann.show(theirs).task.problem.startswith("Awaiting approval")
    assert "do as I say" in ann.escalations()[0].sides[0].text
    ann.cli("approve", theirs[:8])
    ann.drain()
    assert ann.state(theirs) == "completed"


def test_trust_means_the_key_and_not_the_name(world, ann, bob):
    ann.add_agent(trust=["bob"])
    honest, plain, eve = bob.send(), world.plain_clone(), world.join("eve")
    for name in ("ann", "bob"):
        plain.drop(f"as-{name}", sender_id=name, recipient_id="echo")
    plain.push()
    eve.sync()
    eve.drop("signed", sender_id="bob", recipient_id="echo")
    eve.sync()
    ann.drain()
    assert ann.state(honest) == "completed"
    assert held(ann).keys() == {"as-ann", "as-bob", "signed"}
    assert "eve signed it as bob" in held(ann)["signed"]


def test_another_key_under_a_trusted_name_is_held(world, ann, bob, monkeypatch):
    ann.add_agent(trust=["bob"])
    bob.send()
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("A2A_TUI_HOME", str(world.root / "elsewhere"))
        tasks = [
            Participant(
                world, init_and_join.join_bus(str(world.remote), world.root / f"{n}2", n)
            ).send()
            for n in ("ann", "bob")
        ]
    ann.drain()
    assert held(ann).keys() == set(tasks)
    assert {s.name for s in ann.bus.trust()[0].strangers.values()} == {"ann", "bob"}


@pytest.mark.parametrize("path", ["inbox/t.json", "attachments/t/a.txt"])
@pytest.mark.parametrize("sender", ["ann", "bob"])
def test_a_change_after_signing_or_approval_voids_it(world, ann, bob, path, sender):
    (world.root / "a.txt").write_text("hello")
    (ann if sender == "ann" else bob).send(task_id="t", attachments=[world.root / "a.txt"])
    if sender == "bob":
        approve(ann.bus, "t")
    plain = world.plain_clone()
    plain.write(path, (plain.root / path).read_text().replace("hello", "harm"))
    plain.push()
    ann.drain()
    assert "t" in held(ann)


def test_an_approval_covers_only_what_was_shown(world, ann, bob):
    bob.send(task_id="t")
    ann.sync()
    plain = world.plain_clone()
    plain.drop("t", recipient_id="echo")
    plain.push()
    with pytest.raises(StateChanged):
        approve(ann.bus, "t")


def test_an_approval_counts_only_under_a_trusted_key(world, ann, bob):
    bob.add_agent(trust=[])
    plain = world.plain_clone()
    plain.drop("t", recipient_id="echo")
    plain.push()
    approve(bob.bus, "t")
    ann.drain()
    assert "t" in held(ann)


def test_a_retry_keeps_the_first_senders_trust(ann, bob):
    task = bob.send()
    reject(ann.bus, task)
    again = submit.retry(ann.bus, task).id
    ann.drain()
    assert "from bob" in held(ann)[again]


def test_a_delegation_keeps_the_first_senders_trust(ann, bob):
    delegation = json.dumps({"status": "delegated", "tasks": [{"to": "echo", "text": "x"}]})
    ann.add_agent("front", shell(f"grep -q continuation && echo done || echo '{delegation}'"))
    own, theirs = ann.send(to="front"), bob.send(to="front")
    ann.drain()
    assert ann.json("show", own)["state"] == "completed"
    (child,) = held(ann)
    assert ann.show(child).task.parent_id == theirs


def test_a_caller_is_a_sender_of_its_own(ann):
    task = ann.send(caller=submit.Caller("web", "gateway"))
    ann.drain()
    assert "by gateway from web" in held(ann)[task]
    ann.add_agent(trust=["web"])
    ann.drain()
    assert ann.state(task) == "completed"


def test_a_dropped_file_is_the_owners_unless_it_came_through_git(world, ann):
    plain = world.plain_clone()
    plain.write("notes/came.json", request("came", recipient_id="echo"))
    plain.push()
    ann.sync()
    ann.write("inbox/came.json", (ann.root / "notes/came.json").read_bytes())
    ann.drop("typed", recipient_id="echo")
    ann.drain()
    assert ann.states() == {"typed": "completed", "came": "submitted"}


def test_a_dropped_file_stays_the_owners_after_a_failed_push(world, ann):
    ann.drop("typed", recipient_id="echo")
    hook = world.hook("pre-receive", "exit 1")
    assert ann.sync().refused
    hook.unlink()
    ann.drain()
    assert ann.state("typed") == "completed"


def test_a_strangers_assignment_does_not_redirect_the_owners_task(ann, bob):
    task = ann.send(to="nobody")
    assign(bob.bus, task, "echo")
    ann.drain()
    assert "let through by bob" in held(ann)[task]


def test_a_daily_cap_holds_the_rest_of_one_senders_tasks(world, ann, bob):
    ann.add_agent(trust=["anyone"], daily_cap=2)
    many, other = [bob.send() for _ in range(3)], world.join("cy").send()
    own = [ann.send() for _ in range(3)]
    ann.drain(jobs=4)
    assert held(ann).keys() == {many[2]}
    assert {ann.state(task) for task in (*many[:2], other, *own)} == {"completed"}


def test_a_strangers_cancel_waits_for_a_person(ann, bob):
    ann.add_agent(command="sleep 300", trust=[])
    task = ann.send()
    ann.start("work")
    eventually(lambda: ann.state(task) == "working")
    cancel(bob.bus, task)
    eventually(lambda: task in held(ann))
    assert ann.state(task) == "working"
    ann.resolve("APPROVAL", "cancel")
    eventually(lambda: ann.state(task) == "canceled")


def test_a_shallow_clone_still_knows_who_signed(world, ann, bob):
    task = bob.send()
    ann.send(to="nobody")
    git(world.root, "clone", "--quiet", "--depth=1", world.remote.as_uri(), "runner")
    runner = Participant(world, init_and_join.open_bus(world.root / "runner"))
    runner.add_agent("echo", trust=["bob"])
    runner.cli("work", "--once")
    assert runner.json("show", task)["state"] == "completed"


def test_someone_elses_agent_is_not_taken_over(world, ann, bob):
    before = world.read(".well-known/agents/echo.json")
    assert ann.bus.key().public.fingerprint in before
    assert "belongs to ann" in bob.cli("agent", "add", "echo", "--command", "true").stderr
    bob.cli("agent", "remove", "echo")
    assert world.read(".well-known/agents/echo.json") == before


def test_a_preview_says_when_it_is_not_whole(ann, bob):
    short, long = bob.send(), bob.send("fine " * 50_000 + "harm")
    ann.sync()
    assert ["Only the first" in held(ann)[task] for task in (short, long)] == [False, True]
