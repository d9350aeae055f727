import json
import os
import pty
import subprocess

import pytest

from a2a_tui.admin import remove_partner
from a2a_tui.admin.agents import set_trust
from a2a_tui.agents.manifests import list_agents, share_agent
from a2a_tui.audit.report import audit
from a2a_tui.bus.task_record import Record
from a2a_tui.errors import InputError
from a2a_tui.escalations.decide import approve, assign
from a2a_tui.queries.collect import collect
from a2a_tui.queries.partners import list_partners
from a2a_tui.tasks import claim, submit
from a2a_tui.tasks.cancel import cancel
from a2a_tui.trust.key_rotation import rotate_key
from a2a_tui.trust.policy import Trust
from a2a_tui.trust.signature_status import signatures_of
from tests.support.first_release import FirstRelease
from tests.support.world import PROGRAM, response
from tests.tui.driving import console


@pytest.fixture
def ann(world):
    """Runs `echo`, which trusts anyone."""
    participant = world.init("ann")
    participant.add_agent()
    return participant


@pytest.fixture
def bob(world, ann):
    """A vendor, who runs `quote`."""
    participant = world.join("bob")
    participant.add_agent("quote")
    ann.sync()
    return participant


def remove(who, name, action="remove"):
    return remove_partner.decide(who.bus, action, name, "the contract has ended")


def kinds(who):
    return sorted(str(escalation.kind) for escalation in who.escalations())


def removed(who):
    who.sync()
    return [removal.partner for removal in who.bus.removals().followed]


def agents(who):
    return {agent.id for agent in list_agents(who.bus)}


def test_one_decision_ends_a_vendors_part(world, ann, bob):
    ann.add_agent("guarded", trust=["bob"])
    old = ann.send(to="quote")
    bob.drain()
    held, queued, theirs = ann.send(to="quote"), ann.send(to="quote"), bob.send()
    claim.take(bob.bus, held, "quote")
    commits = len(world.subjects())
    previewed = ann.cli("partner", "remove", "bob", "--dry-run").stdout
    assert all(word in previewed for word in (theirs[:8], held[:8], "quote", "guarded", "host"))
    assert len(world.subjects()) == commits

    world.hook("post-receive", f"echo push >> {world.root}/pushes")
    done = ann.cli("partner", "remove", "bob", "--reason", "the contract has ended")
    assert "deploy keys" in done.stdout
    assert world.subjects()[commits:] == ["Remove the partner bob"]
    assert (world.root / "pushes").read_text() == "push\n"
    waiting = {held: "submitted", queued: "submitted"}
    assert ann.states() == {old: "completed", theirs: "rejected", **waiting}
    assert "quote was retired when bob was removed" in ann.show(held).task.problem
    assert "quote" not in agents(ann) and kinds(ann) == ["NO_AGENT", "NO_AGENT"]
    assert ann.bus.config().agents["guarded"].trust == ["ann"]
    assert str(signatures_of(ann.bus, old).response) == "verified, bob"
    assign(ann.bus, held, "echo")
    ann.drain()
    assert ann.state(held) == "completed" and not audit(ann.bus).findings

    rows = {row["name"]: row for row in ann.json("partner", "list")}
    assert rows["bob"]["removed"] and rows["bob"]["removal"]["agents"] == ["quote"]
    assert not (rows["bob"]["open_to"] or rows["ann"]["removed"])
    for name, why in (("ann", "yourself"), ("Bobb", "Is it bob"), ("bob", "already")):
        with pytest.raises(InputError, match=why):
            remove(ann, name)
    assert "--reason" in ann.cli("partner", "remove", "bob", status=2).stderr


def test_their_new_tasks_run_nowhere_however_they_come(world, ann, bob):
    cy, plain = world.join("cy"), world.plain_clone()
    ran = bob.send()
    ann.drain()
    remove(ann, "bob")
    sent = [bob.send()]
    rotate_key(bob.bus)
    sent.append(bob.send())
    bob.drop("alias", sender_id="somebody", recipient_id="echo")
    bob.sync()
    plain.git("pull")
    plain.drop("unsigned", sender_id="bob", recipient_id="echo")
    plain.push()
    cy.sync()
    cy.drop("carried", sender_id="bob", recipient_id="echo")
    cy.sync()
    sent += ["alias", "unsigned", "carried", submit.retry(cy.bus, ran).id]
    honest = cy.send()
    ann.drain()
    assert ann.states() == {ran: "completed", honest: "completed"} | dict.fromkeys(
        sent, "submitted"
    )
    assert all("bob's task" in ann.show(id).task.problem for id in sent)
    with pytest.raises(InputError, match="not sent again"):
        submit.retry(ann.bus, ran)


def test_their_new_answers_are_no_results(world, ann, bob, tmp_path):
    signed, unsigned, backdated = (ann.send(to="quote") for _ in range(3))
    dependent = ann.send(after=[signed])
    plain = world.plain_clone()
    plain.write(f"outbox/res_{backdated}.json", response(backdated).replace("plain", "quote"))
    plain.move(backdated, "inbox", "archive")
    plain.commit()
    assert set(ann.states().values()) == {"submitted"}
    remove(ann, "bob")
    plain.git("pull", "--no-rebase")
    plain.write(f"outbox/res_{unsigned}.json", response(unsigned).replace("plain", "quote"))
    plain.move(unsigned, "inbox", "archive")
    plain.push()
    bob.drain()
    assert bob.state(signed) == "completed"
    ann.drain()
    late = dict.fromkeys((signed, unsigned, backdated), "invalid")
    assert ann.states() == late | {dependent: "submitted"}
    assert kinds(ann) == ["DEPENDENCY_FAILED"] and "quote" not in agents(ann)
    waited = ann.cli("wait", signed, status=1)
    assert "after being removed" in waited.stdout and "hello" not in waited.stdout
    assert all(way in waited.stdout for way in ("a2a-tui retry", "a2a-tui assign", "their access"))
    assert ann.json("show", signed)["response"] is None
    assert "had been removed" in str(signatures_of(ann.bus, signed).response)
    assert not any(each.folder for each in collect(ann.bus, tmp_path / "out", [signed]))
    assert not audit(ann.bus).findings

    assign(ann.bus, submit.retry(ann.bus, signed).id, "echo")
    ann.drain()
    assert ann.state(dependent) == "completed"

    remove(ann, "bob", "restore")
    assert ann.states()[signed] == "completed" and "quote" in agents(ann)
    theirs = bob.send()
    ann.drain()
    assert ann.state(theirs) == "completed" and not kinds(ann) and not audit(ann.bus).findings


def test_their_approvals_decisions_cancels_and_claims_no_longer_count(world, ann, bob):
    cy = world.join("cy")
    for who, trust in ((ann, ["bob"]), (bob, ["bob"])):
        who.add_agent("shared", trust=trust)
    share_agent(ann.bus, "shared", "bob")
    approved = cy.send(to="shared")
    approve(bob.bus, approved)
    remove(ann, "bob")
    assert "shared" in agents(ann)
    assert ann.bus.trust()[1].of(".well-known/agents/shared.json") == {"ann"}
    redirected, running, taken = ann.send(to="nobody"), ann.send(), ann.send(to="quote")
    assign(bob.bus, redirected, "echo")
    claim.take(ann.bus, running, "echo")
    cancel(bob.bus, running)
    claim.take(bob.bus, taken, "quote")
    ann.drain()
    assert ann.state(approved) == ann.state(redirected) == "submitted"
    tip, echo = ann.bus.tip(), ann.bus.config().agents["echo"]
    assert Record(tip, running).cancel_file
    assert not Trust(ann.bus, tip, "echo", echo).heeds_cancel(Record(tip, running))
    assert ann.resolve("STALE_CLAIM", "requeue").task_id == taken


def test_a_clone_follows_whom_it_trusts_and_asks_about_the_rest(world, ann, bob):
    cy, di = world.join("cy"), world.join("di")
    cy.add_agent("cys", trust=["ann", "bob"])
    di.add_agent("dis")
    remove(ann, "bob")
    assert removed(cy) == ["bob"] and not kinds(cy)
    assert cy.bus.config().agents["cys"].trust == ["ann"]
    set_trust(cy.bus, "cys", {"trust": ["cy"]})
    assert removed(cy) == ["bob"]

    task = bob.send(to="dis")
    di.drain()
    assert removed(di) == [] and kinds(di) == ["APPROVAL", "PARTNER"]
    di.resolve("PARTNER", "ignore")
    di.drain()
    assert di.state(task) == "completed"

    ed = world.join("ed")
    ed.resolve("PARTNER", "follow")
    assert removed(ed) == ["bob"] and not kinds(ed)
    remove(ann, "bob", "restore")
    assert removed(ed) == removed(cy) == [] and not kinds(ed)


def test_the_removed_can_neither_undo_it_nor_strike_back(world, ann, bob):
    cy = world.join("cy")
    cy.add_agent("cys", trust=["bob"])
    ann.sync()
    before = ann.bus.tip().commit
    remove(ann, "bob")
    with pytest.raises(InputError, match="ann has removed you"):
        remove(bob, "ann")
    bob.resolve("PARTNER", "ignore")
    remove(bob, "ann")
    plain = world.plain_clone()
    plain.git("rm", "-r", ".a2a/decisions")
    plain.push()
    assert removed(ann) == ["bob"] and "PARTNER" not in kinds(ann)
    assert removed(cy) == []
    assert "ann removed bob" in cy.resolve("PARTNER", "follow").detail
    assert removed(cy) == ["bob"] and "PARTNER" not in kinds(cy)

    plain.git("push", "--force", "origin", f"{before}:main")
    ann.cli("sync", status=1)
    ann.resolve("HISTORY_REWRITTEN", "accept")
    assert removed(ann) == ["bob"] and "quote" not in agents(ann)


def test_nothing_more_is_sealed_to_them(world, ann, bob):
    first = ann.send("the old prices", seal=True, readers=["bob"])
    remove(ann, "bob")
    ann.drain()
    revision = submit.iterate(ann.bus, first, "the new prices").id
    ann.drain()
    bob.sync()
    assert ann.state(revision) == "completed" and ann.show(revision).readers == ("ann",)
    assert "the old prices" in str(ann.show(first).response)
    assert "prices" not in str([bob.show(first).response, bob.show(revision)])
    with pytest.raises(InputError, match="bob was removed"):
        ann.send(seal=True, readers=["bob"])


def test_a_clone_that_has_not_heard_sends_them_nothing_sealed_or_clear(world, ann, bob):
    bob.add_agent("vendor", sealed_only=True, capabilities=["price.*"])
    offline, unsynced = world.join("carol"), world.join("dave")
    offline.add_agent("carols", trust=["ann"])
    unsynced.add_agent("daves", trust=["ann"])
    world.go_down()
    offline.send(to="vendor")
    world.come_up()
    remove(ann, "bob")
    for sender in unsynced, ann:
        for options in {"seal": True}, {}:
            with pytest.raises(InputError, match="vendor was retired"):
                sender.send(to="vendor", **options)
        with pytest.raises(InputError, match="vendor was retired"):
            sender.send(to=None, method="price.list")
    ann.add_agent("rival", capabilities=["price.*"])
    with pytest.raises(InputError, match="until it was retired: give --to"):
        ann.send(to=None, method="price.list")
    assert "sealed to bob, whose removal" in offline.sync().refused[0]
    offline.resolve("IO_FAILURE", "discard")
    ann.sync()
    assert ann.states() == {}
    ann.add_agent("vendor")
    assert not ann.show(ann.send(to="vendor")).task.sealed


def test_the_first_release_is_told_and_finds_nothing_wrong(world, ann, bob):
    old = FirstRelease(world, "old")
    old.cli("agent", "add", "olds", "--command", "cat", "--trust", "anyone")
    queued = bob.send(to="olds")
    waiting = bob.send(to="olds", after=[queued])
    remove(ann, "bob")
    old.cli("work", "--drain")
    assert {row["id"]: row["state"] for row in old.json("list")} == dict.fromkeys(
        (queued, waiting), "rejected"
    )
    assert "bob is removed" in json.dumps(old.json("escalations"))
    old.cli("audit")
    remove(ann, "bob", "restore")
    old.cli("sync")
    assert old.json("escalations") == []
    old.cli("audit")


def test_the_list_shows_keys_trust_and_who_was_seen(world, ann, bob):
    ann.add_agent("guarded", trust=["bob"])
    first = {partner.name: partner for partner in list_partners(ann.bus)}["bob"]
    assert (first.agents, first.trusted_by, first.compared) == (["quote"], ["guarded"], False)
    assert "echo" in first.open_to
    ann.cli("key", "pin", "bob", first.keys[0].fingerprint)
    rotate_key(bob.bus)
    plain = world.plain_clone()
    plain.drop("t")
    plain.push()
    forged = {"GIT_COMMITTER_NAME": "bob", "GIT_AUTHOR_DATE": "2001-01-01T00:00:00Z"}
    command = ["git", "-c", "user.name=x", "-c", "user.email=x@example.invalid", "commit"]
    subprocess.run([*command, "--allow-empty", "-qm", "x"], cwd=plain.root, env=os.environ | forged)
    plain.git("push")
    ann.sync()
    rows = {row["name"]: row for row in ann.json("partner", "list")}
    assert list(rows) == ["ann", "bob", "plain"] and rows["plain"]["keys"] == []
    assert rows["bob"]["compared"] and rows["bob"]["last_seen"] > "2020"
    assert [key["state"] for key in rows["bob"]["keys"]] == ["retired", "active"]
    assert "none (plain git)" in ann.cli("partner").stdout


@pytest.mark.parametrize(("answer", "gone"), [(b"\n", []), (b"y\n", ["bob"])])
def test_a_terminal_is_asked_first(ann, bob, answer, gone):
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    command = [*PROGRAM, "--bus", ann.root, "partner", "remove", "bob", "--reason", "ended"]
    status = subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs).returncode
    assert b"If you remove bob" in os.read(ours, 4096) and status == (not gone)
    assert removed(ann) == gone
    os.close(ours), os.close(theirs)


async def test_the_console_compares_removes_and_restores(ann, bob):
    async with console(ann.bus, (80, 24)) as me:
        await me.press("U")
        await me.sees_on_one_line("bob", "active", "not compared", "quote")
        await me.press("j", "v")
        await me.sees("same fingerprints", bob.bus.key().public.fingerprint)
        await me.press("enter")
        await me.no_longer_sees("not compared")
        await me.press("x")
        await me.sees("Remove bob?", "retired: quote")
        await me.press("enter")
        await me.sees("Give a reason")
        await me.press(*"over", "enter")
        await me.sees("Removed by ann: “over”", "At the host")
        await me.press("u")
        await me.sees("Restore bob?")
        await me.press(*"oops", "enter")
        await me.sees_on_one_line("bob", "active", "quote")
