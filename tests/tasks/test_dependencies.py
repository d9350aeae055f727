"""X11: a task waits outside the inbox until those that it comes after have completed."""

import json

from a2a_tui.admin.compaction import compact
from a2a_tui.bus.new_request import compose
from a2a_tui.tasks import outcome_cache
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.plan import send_plan
from a2a_tui.tasks.post import post
from a2a_tui.tasks.submit import reply, retry
from a2a_tui.worker.worker import Until, Worker
from tests.support.first_release import FirstRelease
from tests.support.world import git, request, shell

ASK = """echo '{"status": "input-required", "question": "Which?"}'"""


def send(sender, task_id, *after, to="echo", **more):
    fields = {"method": "m", "params": {"raw_prompt": task_id}, "recipient_id": to, **more}
    post(sender.bus, [compose(sender.bus.me, fields | {"after": list(after) or None}, {}, task_id)])


def flaky(world):
    return shell(f"test -e {world.root}/mended")


def test_it_waits_outside_the_inbox_and_moves_in_the_push_of_the_last_answer(world, ann):
    ann.add_agent()
    send(ann, "a"), send(ann, "b"), send(ann, "c", "a", "b")
    assert ".a2a/waiting/c.json" in world.paths()
    assert not [path for path in world.paths() if path.startswith("inbox/c")]
    row = ann.json("show", "c")
    assert (row["state"], row["after"]) == ("submitted", ["a", "b"])
    assert row["problem"] == "It waits for a, b to complete." and ann.escalations() == []
    sent = world.read(".a2a/waiting/c.json")
    world.hook("post-receive", f"git log -1 --format=%s >> {world.root}/pushes")
    assert ann.drain()
    assert world.read("archive/c.json") == sent
    pushes = (world.root / "pushes").read_text().splitlines()
    assert pushes == ["Claim a", "Claim b", "Claim c", "Processed c"]
    assert ann.json("audit")["findings"] == []


def test_it_follows_a_question_to_its_final_answer(ann):
    ann.add_agent()
    ann.add_agent("asker", shell(f'test -n "$A2A_CONTEXT_DIR" || {ASK}'))
    send(ann, "a", to="asker"), send(ann, "b", "a")
    assert ann.drain() and ann.state("b") == "submitted"
    reply(ann.bus, "a", "That one")
    assert ann.drain() and ann.state("b") == "completed"


def test_a_failure_is_one_escalation_and_a_retry_lets_the_rest_go_on(world, ann):
    ann.add_agent(), ann.add_agent("flaky", flaky(world))
    send(ann, "a", to="flaky"), send(ann, "b", "a"), send(ann, "c", "a"), send(ann, "d", "b")
    assert ann.drain()
    (case,) = ann.escalations()
    assert (case.kind, case.task_id) == ("DEPENDENCY_FAILED", "a")
    assert case.detail.startswith("“a” failed, so 3 waiting tasks cannot start.\nThe cause: ")
    assert case.sides[0].text == "b  “b”\nc  “c”\nd  “d”"
    listing = " ".join(ann.cli("escalations").stdout.split())
    assert "the tasks that wait: b “b”, c “c”, d “d”" in listing
    ann.resolve("DEPENDENCY_FAILED", "retry")
    assert ann.escalations() == []
    assert ann.drain() and ann.state("b") == "submitted" and len(ann.escalations()) == 1
    assert compact(ann.bus, 0) == 0
    (world.root / "mended").touch()
    retry(ann.bus, "a")
    assert ann.drain()
    assert [ann.state(task_id) for task_id in "abcd"] == ["failed", *["completed"] * 3]
    assert ann.escalations() == [] and ann.json("audit")["findings"] == []


def test_a_person_may_let_them_run_or_cancel_them_all(ann):
    ann.add_agent(), ann.add_agent("broken", "false")
    send(ann, "a", to="broken"), send(ann, "b", "a"), send(ann, "c", "b")
    assert ann.drain()
    ann.resolve("DEPENDENCY_FAILED", "run-anyway")
    assert ann.drain() and ann.state("c") == "completed"
    send(ann, "d", "a"), send(ann, "e", "d")
    ann.resolve("DEPENDENCY_FAILED", "cancel")
    assert (ann.state("d"), ann.state("e"), ann.escalations()) == ("canceled", "canceled", [])


def test_a_circle_or_an_unknown_task_written_by_hand_is_put_to_a_person(world, ann):
    ann.add_agent()
    plain = world.plain_clone()
    for task_id, after in (("a", "b"), ("b", "a"), ("c", "nothing")):
        plain.write(f".a2a/waiting/{task_id}.json", request(task_id, after=[after]))
    plain.drop("early", after=["a"], recipient_id="echo")
    plain.drop("other", after="lunch", priority=3, batch={}, recipient_id="echo")
    plain.push()
    assert ann.drain()
    assert (ann.state("early"), ann.state("other")) == ("submitted", "completed")
    assert sorted(case.task_id for case in ann.escalations()) == ["a", "nothing"]


def test_a_retry_that_waits_for_its_own_followers_is_put_to_a_person(ann):
    ann.add_agent(), ann.add_agent("broken", "false")
    send(ann, "a", to="broken"), send(ann, "b", "a")
    assert ann.drain()
    send(ann, "again", "b", retry_of="a")
    assert "waits for itself" in ann.resolve("DEPENDENCY_FAILED", "run-anyway").detail
    assert ann.drain() and ann.state("again") == "completed"


def test_an_id_that_someone_takes_meanwhile_loses_neither_request(world, ann):
    ann.add_agent()
    send(ann, "a", to="nobody"), send(ann, "b", "a")
    plain = world.plain_clone()
    plain.drop("b", recipient_id="echo")
    plain.push()
    assert ann.drain()
    assert {(case.kind, case.task_id) for case in ann.escalations()} == {
        ("NO_AGENT", "a"),
        ("CONFLICT_EXISTS", "b"),
    }


def test_a_strangers_retry_does_not_feed_a_guarded_agent_unasked(world, ann, bob):
    ann.add_agent("flaky", flaky(world)), ann.add_agent(trust=[])
    send(ann, "a", to="flaky"), send(ann, "b", "a")
    assert ann.drain()
    (world.root / "mended").touch()
    bob.sync()
    retry(bob.bus, "a")
    assert ann.drain()
    assert "a retry by someone who is not trusted" in ann.show("b").task.problem


def test_release_0_1_0_starts_none_early_and_credits_each_to_its_sender(world, ann, bob):
    cy = FirstRelease(world, "cy")
    cy.cli("agent", "add", "old", "--command", "cat", "--trust", "bob")
    cy.cli("agent", "add", "anns", "--command", "cat", "--trust", "ann")
    ann.add_agent(), bob.sync()
    send(bob, "a"), send(bob, "b", "a", to="old"), send(bob, "c", "a", to="anns")
    send(bob, "d", "b"), send(bob, "gone", "b")
    cy.cli("work", "--drain")
    assert [row["id"] for row in cy.json("list")] == ["a"] and cy.json("escalations") == []
    assert ann.drain()  # She moves b and c into the inbox.
    cancel(ann.bus, "gone")
    cy.cli("work", "--drain")
    assert cy.json("show", "b")["signatures"]["request"]["name"] == "bob"
    assert [(found["kind"], found["task_id"]) for found in cy.json("escalations")] == [
        ("APPROVAL", "c")
    ]
    assert ann.drain() and ann.state("d") == "completed"
    cy.cli("sync")
    assert cy.json("audit")["findings"] == ann.json("audit")["findings"] == []
    assert json.loads(git(world.remote, "show", "HEAD:outbox/res_b.json"))["processed_by"] == "old"


def test_one_approval_covers_every_stage_and_release_0_1_0_ignores_it(world, ann, bob):
    cy = FirstRelease(world, "cy")
    cy.cli("agent", "add", "old", "--command", "cat", "--trust", "ann")
    ann.add_agent(trust=[]), ann.add_agent("flaky", flaky(world), trust=[]), bob.sync()
    send(bob, "a", to="flaky", batch="plan"), send(bob, "b", "a", batch="plan")
    send(bob, "c", "b", batch="plan"), send(bob, "d", "c", to="old", batch="plan"), ann.sync()
    waiting = {case.task_id: case.detail for case in ann.escalations()}
    assert sorted(waiting) == ["a", "b", "c"] and "not the results that it still" in waiting["c"]
    assert ann.json("show", "b")["problem"].startswith("It waits for a to complete. It also awaits")
    assert "3 of 4 tasks" in ann.cli("approve", "--batch", "plan").stderr
    assert ann.escalations() == [] and ann.drain() and ann.state("b") == "submitted"
    blocked = ann.cli("wait", "c", status=1).stdout
    assert blocked.startswith("submitted: It waits for a (failed)")
    (world.root / "mended").touch()
    bob.sync(), ann.cli("approve", retry(bob.bus, "a").id)
    assert ann.drain() and ann.state("c") == "completed"
    assert "approves" not in json.loads(world.read(".a2a/decisions/c/0001-approve/decision.json"))
    cy.cli("work", "--drain")
    assert [found["task_id"] for found in cy.json("escalations")] == ["d"]
    assert cy.json("audit")["findings"] == ann.json("audit")["findings"] == []


def test_an_approval_in_advance_covers_no_other_request_and_no_way_around_a_failure(
    world, ann, bob
):
    ann.add_agent(trust=[]), ann.add_agent("flaky", flaky(world), trust=["anyone"]), bob.sync()
    send(bob, "a", to="flaky"), send(bob, "waived", "a")
    send(bob, "b", to="flaky"), send(bob, "mended", "b")
    send(bob, "c", to="flaky"), send(bob, "edited", "c"), ann.sync()
    ann.cli("approve", "waived", "mended", "edited")
    assert ann.drain()
    (world.root / "mended").touch()
    plain, path = world.plain_clone(), ".a2a/waiting/edited.json"
    plain.write(path, world.read(path).replace('"m"', '"other"')), plain.push()
    eve = world.join("eve")
    (case,) = (case for case in eve.escalations() if case.task_id == "a")
    eve.cli("resolve", case.id, "--action", "run-anyway", "--reason", "hurry")
    retry(eve.bus, "b"), bob.sync(), retry(bob.bus, "c")
    assert ann.drain()
    asked = {case.task_id: case.detail for case in ann.escalations() if case.kind == "APPROVAL"}
    assert "let through by eve" in asked["waived"] and "a retry by someone" in asked["mended"]
    assert "it is not signed" in asked["edited"]


def test_a_second_request_for_a_waiting_id_lets_neither_in_early(world, ann, bob):
    ann.add_agent()
    send(ann, "a"), bob.sync()
    send(ann, "b", "a"), send(bob, "b", "a")
    first = world.read(".a2a/waiting/b.json")
    ann.sync()
    assert "inbox/b.json" not in world.paths()
    ann.resolve("CONFLICT_EXISTS", "replace")
    assert "inbox/b.json" not in world.paths() and ann.escalations() == []
    assert json.loads(world.read(".a2a/waiting/b.json"))["sender_id"] == "bob"
    assert first in [world.read(path) for path in world.paths() if "decisions/b/" in path]
    assert ann.drain() and ann.state("b") == "completed"


def test_a_file_saved_into_our_inbox_waits_too_and_is_its_owners(world, ann):
    ann.add_agent(trust=[])
    send(ann, "a")
    ann.drop("b", after=["a"], recipient_id="echo", sender_id="ann")
    ann.sync()
    assert ".a2a/waiting/b.json" in world.paths() and "inbox/b.json" not in world.paths()
    assert ann.is_clean
    assert ann.drain() and ann.state("b") == "completed" and ann.escalations() == []


def test_after_an_answer_by_plain_git_a_person_can_take_it_at_once(world, ann):
    ann.cli("agent", "add", "boss", "--person")
    send(ann, "a", to="plain"), send(ann, "b", "a", to="boss")
    plain = world.plain_clone()
    plain.answer("a"), plain.push()
    ann.cli("answer", "b", "Signed")
    assert ann.state("b") == "completed"


def test_a_compacted_task_comes_back_for_one_that_follows_it(world, ann):
    ann.add_agent()
    send(ann, "a")
    assert ann.drain() and compact(ann.bus, 0) == 1
    send(ann, "b", "a", to="plain")
    assert {"inbox/b.json", "outbox/res_a.json"} <= set(world.paths())
    cy = FirstRelease(world, "cy")
    assert ann.json("audit")["findings"] == cy.json("audit")["findings"] == []


def test_a_reply_is_not_fed_a_strangers_retry_unasked(world, ann, bob):
    ann.add_agent("flaky", flaky(world)), ann.add_agent(command=shell(ASK), trust=[])
    send(ann, "a", to="flaky"), send(ann, "b", "a")
    assert ann.drain()
    ann.resolve("DEPENDENCY_FAILED", "run-anyway")
    assert ann.drain() and ann.state("b") == "input-required"
    (world.root / "mended").touch()
    bob.sync(), retry(bob.bus, "a")
    assert ann.drain()
    assert "a retry by someone" in ann.show(reply(ann.bus, "b", "Go on").id).task.problem


def test_a_plan_with_a_sign_off_runs_across_three_clones_and_two_releases(world, ann, bob):
    cy = FirstRelease(world, "cy")
    cy.cli("agent", "add", "writer", "--command", "echo The draft", "--trust", "ann")
    fetch = shell('printf "city,n\\nOslo,1\\nRome,2\\n" > "$A2A_OUTPUT_DIR/rows.csv"')
    bob.add_agent("fetcher", fetch, trust=["ann"])
    bob.cli("agent", "add", "analyst", "--builtin", "data_analyst", "--trust", "ann")
    ann.cli("agent", "add", "boss", "--person"), ann.sync()
    steps = [
        ("fetch", "fetcher", []),
        ("profile", "analyst", ["fetch"]),
        ("draft", "writer", ["profile"]),
        ("sign-off", "boss", ["profile", "draft"]),
    ]
    table = '[[task]]\nname = "{0}"\ntext = "{0}"\nto = "{1}"\nafter = {2}\n'
    (world.root / "plan.toml").write_text("".join(table.format(*step) for step in steps))
    ids = [sent.id for sent in send_plan(ann.bus, world.root / "plan.toml")]
    fetched, _, draft, sign_off = ids

    for _ in range(2):  # Before the fetch, and before the profile.
        cy.cli("work", "--drain")
        assert draft not in [row["id"] for row in cy.json("list")] and cy.json("escalations") == []
        assert Worker(bob.bus, until=Until.ONE_TASK).run()
    ann.sync()
    assert ann.state(fetched) == "completed" and ann.escalations() == []
    cy.cli("work", "--drain")
    assert f"inbox/{sign_off}.json" not in world.paths()  # That release moves nothing.
    ann.sync()
    assert [(case.kind, case.task_id) for case in ann.escalations()] == [("FOR_PERSON", sign_off)]
    shown = ann.cli("show", sign_off).stdout
    assert "The draft" in shown and "2 rows" in shown and "profile.md" in shown
    ann.cli("answer", sign_off, "Approved")
    cy.cli("sync")
    assert {row["id"]: row["state"] for row in cy.json("list")} == dict.fromkeys(ids, "completed")
    assert [s.split()[1] for s in world.subjects() if s.startswith("Claim")] == ids
    assert cy.json("audit")["findings"] == ann.json("audit")["findings"] == []


def test_after_many_tasks_an_answer_rereads_only_its_own(world, ann, monkeypatch):
    ann.add_agent(), ann.add_agent("flaky", flaky(world))
    ann.add_agent("asker", shell(f'test -n "$A2A_CONTEXT_DIR" || {ASK}'))
    plain, done = world.plain_clone(), [f"t{number}" for number in range(30)]
    for task_id in done:
        plain.drop(task_id), plain.answer(task_id)
    plain.push(), ann.sync()
    send(ann, "a", to="flaky"), send(ann, "b", to="asker"), send(ann, "z", *done, "a", "b")
    read, real = [], outcome_cache.outcome_of
    monkeypatch.setattr(outcome_cache, "outcome_of", lambda *a: read.append(a[2]) or real(*a))
    assert ann.drain() and "DEPENDENCY_FAILED" in [case.kind for case in ann.escalations()]
    (world.root / "mended").touch()
    retry(ann.bus, "a")
    assert [case.kind for case in ann.escalations()] == ["QUESTION"]
    assert ann.drain() and ".a2a/waiting/z.json" in world.paths()
    reply(ann.bus, "b", "That one")
    assert ann.drain() and ann.state("z") == "completed" and set(read) == {"a", "b"}
