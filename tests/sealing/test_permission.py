"""Sealed content reaches someone new only with a person's permission, and then it does."""

import json

import pytest

from a2a_tui.admin import code_review
from a2a_tui.admin.compaction import compact
from a2a_tui.admin.pull_requests import propose
from a2a_tui.errors import InputError
from a2a_tui.escalations.decide import assign, resolve
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.sealed import WouldDisclose
from a2a_tui.queries.task_timeline import timeline
from a2a_tui.queries.wait import follow
from a2a_tui.tasks import submit
from tests.coding.project import Project, warnings_of
from tests.support.first_release import FirstRelease
from tests.support.sealing import leaked, objects_of, push_signed
from tests.support.world import git, request, response, shell
from tests.tui.driving import console

ZEBRA = {"zebra.csv": Blob.of(b"quince")}
WORDS = "tangerine", "marzipan", "zebra", "quince", "walrus", "okapi"
READS_ALL = shell('find "$A2A_INPUT_DIR" $A2A_AFTER_DIR -type f -exec cat {} + 2>/dev/null; :')


@pytest.fixture
def agents(ann, bob, carol):
    bob.add_agent("vendor", shell('echo walrus > "$A2A_OUTPUT_DIR/quote"; echo marzipan'))
    carol.add_agent("reader", READS_ALL)
    ann.sync()


def test_a_dependent_gets_its_inputs_once_its_reader_is_named(world, ann, bob, carol, agents):
    first, other = (ann.send("tangerine", to="vendor", seal=True) for _ in range(2))
    sending = "send", "okapi", "--to", "reader", "--after", first
    assert "with --reader carol" in ann.cli(*sending, status=2).stderr
    for via in ("mcp", "gateway"):
        caller = submit.Caller("editor", via)
        with pytest.raises(WouldDisclose):
            ann.send("okapi", to="reader", after=[first], readers=["carol"], caller=caller)
    early = ann.cli(*sending, "--reader", "carol").stdout.strip()
    bob.drain()
    carol.drain()
    ann.sync()
    assert ann.show(early).readers == ("ann", "bob", "carol")
    assert leaked(json.dumps(ann.show(early).response).encode(), "marzipan", "walrus") == [
        "marzipan",
        "walrus",
    ]
    assert carol.show(other).task.locked
    assert "decided: shared with more readers" in [step.what for step in timeline(carol.bus, first)]
    with pytest.raises(InputError, match="only ann, bob can pass it further"):
        world.join("dave").add_agent("fourth")
        carol.sync()
        carol.send("Go on", to="fourth", after=[first], readers=["dave"])

    compact(carol.bus, 0)
    ann.sync()
    late = ann.send("okapi", to="reader", after=[other], readers=["carol"])
    carol.drain()
    assert "walrus" in json.dumps(carol.show(late).response)
    carol.cli("audit")
    FirstRelease(world, "old").cli("audit")
    assert leaked(objects_of(world.remote), *WORDS) == []


@pytest.mark.parametrize("verb", ["iterate", "retry"])
def test_a_follow_up_reaches_one_more_reader_when_that_is_asked(world, ann, bob, carol, verb):
    bob.add_agent("vendor", "false" if verb == "retry" else "cat")
    ann.sync()
    first = ann.send("tangerine", to="vendor", seal=True)
    bob.drain()
    ann.sync()
    again = [verb, first, *(["okapi"] if verb == "iterate" else ["--text", "okapi"])]
    kept, shared = (ann.cli(*again, *more).stdout.strip() for more in ([], ["--reader", "carol"]))
    carol.sync()
    assert carol.show(kept).task.locked
    assert carol.show(shared).readers == ("ann", "bob", "carol")
    assert carol.show(shared).request["params"]["raw_prompt"] == "okapi"
    assert leaked(objects_of(world.remote), *WORDS) == []


def test_assigning_sends_it_anew_with_its_parent(world, ann, bob, carol, agents):
    first = ann.send("tangerine", to="vendor", seal=True)
    bob.drain()
    ann.sync()
    revision = submit.iterate(ann.bus, first, "okapi", ZEBRA).id
    with pytest.raises(WouldDisclose, match="--reader carol"):
        assign(ann.bus, revision, "reader")
    with pytest.raises(InputError, match="only a reader can send it"):
        assign(carol.bus, revision, "reader", readers=["carol"])
    anew = assign(ann.bus, revision, "reader", "walrus", readers=["carol"])
    carol.drain()
    assert carol.show(anew).response["result"] == {"text": "quince"}
    assert carol.show(first).response["result"] == {"text": "marzipan"}
    assert carol.state(revision) == "canceled"
    reasons = [timeline(each.bus, revision)[-1].reason for each in (ann, carol)]
    assert reasons == ["walrus", "(sealed)"]
    assert leaked(objects_of(world.remote), *WORDS) == []


def test_a_subtask_waits_for_permission_and_an_agent_cannot_give_it(world, ann, bob, carol, agents):
    def delegating(**more):
        result = {"status": "delegated", "tasks": [{"to": "reader", "text": "okapi", **more}]}
        return shell(f"grep -o '\"text\": \"quince\"' || echo '{json.dumps(result)}'")

    bob.add_agent("lead", delegating())
    bob.add_agent("sly", delegating(new_readers=["carol"]))
    ann.sync()
    task, sly = (ann.send("tangerine", to, attachments=ZEBRA, seal=True) for to in ("lead", "sly"))
    bob.drain()
    assert (bob.state(task), bob.state(sly)) == ("working", "failed")
    held = bob.resolve("SEALED_SUBTASK", "allow")
    assert "would let carol read" in held.detail
    assert "quince" in [side.text for side in held.sides]
    carol.drain()
    bob.drain()
    ann.sync()
    done = follow(ann.bus, task).detail
    assert (done.task.state, ann.show(task).readers) == ("completed", ("ann", "bob"))
    assert carol.show(task).task.locked
    assert leaked(objects_of(world.remote), *WORDS) == []


def test_what_cannot_run_or_count_reaches_a_person(world, ann, bob, carol, agents):
    first = ann.send("tangerine", to="vendor", seal=True)
    bob.drain()
    asked = request("by-hand", recipient_id="reader", after=[first]).encode()
    push_signed(carol, {"inbox/by-hand.json": asked})
    (seen,) = carol.escalations()
    assert [action.name for action in seen.actions] == ["reject"]
    with pytest.raises(InputError, match=r"'allow' cannot be done here.*sealed to ann, bob"):
        resolve(carol.bus, seen.id, "allow", "why not")
    ann.sync()
    ann.resolve("DISCLOSURE", "allow")
    carol.drain()
    (anew,) = (carol.show(id) for id in carol.states() if id not in (first, "by-hand"))
    assert "walrus" in anew.response["result"]["text"]

    # Release 0.1.0 assigns it as it would any other.
    task = ann.send("tangerine", to="vendor", attachments=ZEBRA, seal=True)
    FirstRelease(world, "old").cli("assign", task, "reader")
    for each in (carol, ann):
        each.sync()
        assert [found.kind for found in each.escalations()] == ["CANNOT_OPEN"]
    ann.resolve("CANNOT_OPEN", "assign:vendor")
    bob.drain()
    plain = world.plain_clone()
    plain.write(f"outbox/res_{task}.json", response(task))
    plain.push()
    ann.sync()
    assert ann.show(task).has_clear_answer
    labels = [side.label for side in ann.resolve("DUPLICATE_RESPONSE", "replace").sides]
    assert labels == ["published now, NOT sealed", "the other answer, sealed"]
    assert ann.show(task).response["result"] == {"text": "marzipan"}


def test_sealed_commits_leave_only_with_permission_even_under_a_clear_task(world, ann):
    project = Project(world.root / "code", ann)
    remote = project.add_remote("https://example.invalid/o/r.git")
    project.git("push", "origin", "main")
    project.add_agent(push="origin")
    scope = {"scope": ["zebra"]}
    ann.send("echo quince > zebra # tangerine", "coder", task_id="s", params=scope, seal=True)
    ann.drain()
    assert "code pr s --disclose" in warnings_of(project.outcome("s"))
    assert "tangerine" not in project.git("log", "--all")
    assert "tangerine" in code_review.branch(ann.bus, "s").title
    notice = submit.send(ann.bus, "true", to="coder", task_id="o", params={"scope": ["z*"]}).notice
    assert "the branch a2a/s (sealed)" in notice and not leaked(notice.encode(), *WORDS)
    ann.resolve("OVERLAP", "cancel")

    project.git("merge", "--squash", "a2a/s")
    project.git("commit", "--no-edit", "-m", "Take it in", "-m", "A2A-Task: s")
    assert "sealed work of s" in warnings_of(project.run("echo 1 > x"))
    for task in ("s", "t"):
        with pytest.raises(InputError, match=r"sealed in s\. Nothing was pushed"):
            propose(ann.bus, task).open()
    assert leaked(objects_of(remote), *WORDS) == []
    ann.cli("code", "pr", "s", "--disclose")
    assert git(remote, "show", "a2a/s:zebra") == "quince"


async def test_the_console_asks_before_it_discloses_sealed_commits(world, ann):
    project = Project(world.root / "code", ann)
    remote = project.add_remote("https://example.invalid/o/r.git")
    project.git("push", "origin", "main")
    project.add_agent()
    ann.send("echo quince > zebra", "coder", task_id="s", seal=True)
    ann.drain()
    async with console(ann.bus) as me:
        await me.press("P")
        await me.sees("Disclose sealed work in a pull request?")
        await me.press("n")
        await me.until(lambda: not me.app.main._branches._is_busy)
        assert leaked(objects_of(remote), *WORDS) == []
        await me.press("P")
        await me.sees("Disclose sealed work in a pull request?")
        await me.press("y")
        await me.until(lambda: not me.app.main._branches._is_busy)
    assert git(remote, "show", "a2a/s:zebra") == "quince"
