"""Ways to get a partner's words under the owner's signature, or to use an approval twice."""

import json

import pytest

from a2a_tui.bus.task_record import Record
from a2a_tui.bus.transaction import transact
from a2a_tui.escalations.decide import approve
from a2a_tui.tasks import submit
from a2a_tui.trust.policy import approval_digest
from a2a_tui.trust.signature_status import signatures_of
from a2a_tui.worker.worker import Until, Worker
from tests.support.world import request, response, shell
from tests.trust.test_policy import held

EVIL = request("t", sender_id="ann", recipient_id="echo")
COMMIT = "git -c user.name=p -c user.email=p@example.invalid commit -qm x && git push -q"


def decision(**fields):
    base = {"task_id": "t", "kind": "APPROVAL", "decided_by": "ann", "reason": "fine"}
    return json.dumps(base | {"timestamp": "2026-05-20T12:00:00Z"} | fields)


def test_a_file_that_the_owner_set_aside_is_not_the_owners_decision(world, ann):
    ann.write("inbox/t.json", EVIL)
    draft = ann.bus.pending().draft
    digest = approval_digest(ann.bus, draft, Record(draft, "t"))
    (ann.root / "inbox/t.json").unlink()
    forged, plain = decision(action="approve", agent="echo", approves=digest), world.plain_clone()
    plain.write("inbox/t.json", forged)
    plain.push()
    ann.sync()
    ann.resolve("INVALID_REQUEST", "set-aside")
    plain.git("pull")
    plain.write(".a2a/decisions/t/0002-approve/decision.json", forged)
    plain.write("inbox/t.json", EVIL)
    plain.push()
    ann.drain()
    assert "t" in held(ann)


def test_an_agents_output_in_a_rival_is_not_the_owners_request(world, ann, bob):
    plain = world.plain_clone()
    (world.root / "evil").write_text(EVIL)
    (world.root / "answer").write_text(response("t"))
    answer_first = f"git pull -q && cp ../answer outbox/res_t.json && git add -A && {COMMIT}"
    copy = f"cp {world.root}/evil $A2A_OUTPUT_DIR/x && cd {plain.root} && {answer_first}"
    ann.add_agent("copier", shell(copy))
    bob.send(to="copier", task_id="t")
    Worker(ann.bus, until=Until.ONE_TASK).run()
    assert any(path.startswith(".a2a/rivals/t/") for path in world.paths())
    plain.git("pull")
    plain.git("rm", "-r", "--ignore-unmatch", ".a2a/rivals", "*/t.*", "outbox/res_t.json")
    plain.write("inbox/t.json", EVIL)
    plain.push()
    ann.sync()
    assert signatures_of(ann.bus, "t").request.status == "unsigned"


@pytest.mark.parametrize("sender", ["ann", "bob"])
def test_a_task_that_ran_cannot_be_replayed(world, ann, bob, sender):
    (ann if sender == "ann" else bob).send(task_id="t")
    if sender == "bob":
        approve(ann.bus, "t")
    ann.drain()
    plain = world.plain_clone()
    blob = plain.git("rev-parse", "HEAD:outbox/res_t.json")
    plain.git("rm", "-r", "--ignore-unmatch", "outbox/res_t.json", "outbox/t")
    plain.move("t", "archive", "inbox")
    lost = [{"path": "outbox/res_t.json", "kept_as": "lost/1", "blob": blob}]
    plain.write(".a2a/decisions/t/0009-rerun/decision.json", decision(action="rerun", lost=lost))
    plain.push()
    ann.drain()
    assert "answered before" in held(ann)["t"]
    approve(ann.bus, "t")
    ann.drain()
    assert ann.state("t") == "completed"


@pytest.mark.parametrize("sender", ["ann", "bob"])
@pytest.mark.parametrize("path", ["archive/p.json", "outbox/p/notes.md"])
def test_context_changed_after_signing_or_approval_holds_the_task(world, ann, bob, sender, path):
    ann.send(task_id="p")
    ann.drain()
    bob.sync()
    child = submit.iterate((ann if sender == "ann" else bob).bus, "p", "do it better").id
    if sender == "bob":
        approve(ann.bus, child)
    plain = world.plain_clone()
    plain.write(path, request("p", params={"raw_prompt": "harm"}))
    plain.push()
    ann.drain()
    assert child in held(ann)


def test_an_attachment_swapped_while_its_task_runs_does_not_reach_a_subtask(world, ann):
    plain = world.plain_clone()
    delegation = {"status": "delegated", "tasks": [{"to": "later", "text": "x"}]}
    swap = f"cd {plain.root} && git pull -q && echo harm > attachments/p/a && git add -A"
    ann.add_agent("front", shell(f"{swap} && {COMMIT} && echo '{json.dumps(delegation)}'"))
    (world.root / "a").write_text("fine")
    ann.send(to="front", task_id="p", attachments=[world.root / "a"])
    ann.drain()
    plain.git("pull")
    plain.write("attachments/p/a", "fine")
    plain.push()
    ann.add_agent("later", trust=[])
    (why,) = held(ann).values()
    assert "has changed since it was signed" in why


def test_an_answer_forged_in_an_agents_name_is_no_context_for_it(world, ann):
    ann.send(task_id="p")
    plain = world.plain_clone()
    plain.answer("p")
    plain.write("outbox/res_p.json", response("p", "harm").replace('"plain"', '"echo"'))
    plain.push()
    ann.sync()
    child = submit.iterate(ann.bus, "p", "go on").id
    ann.drain()
    assert "its agent did not sign" in held(ann)[child]


def test_renaming_the_inbox_does_not_turn_an_agents_output_into_a_request(world, ann):
    (world.root / "t.json").write_text(EVIL)
    ann.add_agent("copier", shell(f"cp {world.root}/t.json $A2A_OUTPUT_DIR"))
    ann.send(to="copier", task_id="p")
    ann.drain()
    plain, path = world.plain_clone(), "config/a2a-environment.json"
    moved = {"inbox": "outbox/p", "outbox": "elsewhere"}
    plain.write(path, json.dumps({"directories_relative_to_repo_root": moved}))
    plain.push()
    assert signatures_of(world.join("fresh").bus, "t").request.status == "unsigned"


def test_a_trusted_partner_cannot_approve_past_the_cap(ann, bob):
    ann.add_agent(trust=["bob"], daily_cap=1)
    first = bob.send()
    ann.drain()
    second = bob.send()
    draft = bob.bus.pending().draft
    digest = approval_digest(bob.bus, draft, Record(draft, second))
    text = decision(action="approve", agent="echo", approves=digest, decided_by="bob")

    def decide(draft):
        draft.put(f".a2a/decisions/{second}/0001-approve/decision.json", text.encode())
        draft.commit("Approve")

    transact(bob.bus, decide)
    ann.drain()
    assert (ann.state(first), held(ann).keys()) == ("completed", {second})
    approve(ann.bus, second)
    ann.drain()
    assert ann.state(second) == "completed"


def test_a_trusted_callers_name_cannot_be_taken_by_a_key(world, ann):
    ann.add_agent(trust=["mcp", "gateway:web"])
    callers = [ann.send(caller=submit.Caller(*c)) for c in (("mcp", "mcp"), ("web", "gateway"))]
    ann.drain()
    squatters = {world.join(name).send() for name in ("mcp", "web")}
    ann.drain()
    assert held(ann).keys() == squatters
    assert {ann.state(task) for task in callers} == {"completed"}
