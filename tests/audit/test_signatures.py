import json
import subprocess

from a2a_tui.agents.manifests import share_agent
from a2a_tui.audit.export import trail
from a2a_tui.bus.trust.keyring import editing_pins
from a2a_tui.trust.key_rotation import rotate_key
from tests.audit.checking import found, signed
from tests.support.world import request, response

MISMATCHED = "MISMATCHED_SIGNATURE"


def commit_signed(plain, name, key):
    plain.git("add", "-A")
    settings = ["gpg.format=ssh", f"user.signingkey={key}", f"user.name={name}"]
    plain.git(*(word for s in settings for word in ("-c", s)), "commit", "-S", "-m", "Signed")
    plain.git("push")
    return plain.git("rev-parse", "HEAD")


def test_a_signature_copied_onto_other_content(world, ann, plain):
    tip, text = plain.git("rev-parse", "HEAD"), plain.git("cat-file", "commit", "HEAD")
    plain.drop("forged", sender_id="ann")
    plain.git("add", "-A")
    rest = text.split("\n", 2)[2]
    plain.write("../commit", f"tree {plain.git('write-tree')}\nparent {tip}\n{rest}\n")
    commit = plain.git("hash-object", "-w", "-t", "commit", "../commit")
    plain.git("push", "origin", f"{commit}:main")
    assert found(ann) == {("BAD_SIGNATURE", commit, "inbox/forged.json")}


def test_an_unknown_key_under_a_pinned_name_but_not_under_its_own(world, ann, plain):
    key = world.root / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    plain.drop("honest")
    commit_signed(plain, "plain", key)
    plain.drop("forged", sender_id="ann")
    commit = commit_signed(plain, "ann", key)
    assert found(ann) == {(MISMATCHED, commit, "inbox/forged.json")}


def test_a_key_counts_up_to_its_end_and_no_further(world, ann, bob):
    old = bob.bus.key().path
    signed(bob, {"inbox/early.json": request("early", sender_id="bob")})
    assert found(ann) == set()
    rotate_key(bob.bus)
    plain = world.plain_clone()
    plain.drop("late", sender_id="bob")
    commit = commit_signed(plain, "bob", old)
    assert found(ann) == {(MISMATCHED, commit, "inbox/late.json")}
    statuses = {row["task_id"]: row["signature"] for row in trail(ann.bus)}
    assert statuses == {"early": "verified", "late": "mismatched"}


def test_signing_as_someone_else_or_as_their_agent(ann, done, bob):
    sent = signed(bob, {"inbox/x.json": request("x", sender_id="ann")})
    claim = json.dumps({"agent": "idle", "nonce": "1"})
    queued = bob.bus.tip().blob("inbox/q.json")
    moved = {"inbox/q.json": None, "processing/q.json": queued}
    claimed = signed(bob, moved | {"processing/q.claim": claim})
    answered = signed(bob, {"outbox/res_q.json": response("q").replace("plain", "idle")})
    assert found(ann) == {
        (MISMATCHED, sent, "inbox/x.json"),
        (MISMATCHED, claimed, "processing/q.claim"),
        (MISMATCHED, answered, "outbox/res_q.json"),
    }


def test_a_change_of_pins_changes_the_verdict_on_commits_already_read(ann, bob):
    bob.send(task_id="t", to="data_analyst")
    assert found(ann) == set()
    for is_distrusted in (True, False):
        with editing_pins(ann.bus.clone) as pins:
            pins.keys[bob.bus.key().public.fingerprint].distrusted = is_distrusted
        assert ((MISMATCHED, bob.bus.tip().commit, "inbox/t.json") in found(ann)) == is_distrusted


def test_an_agent_that_its_owner_shares(ann, bob):
    for who in (ann, bob):
        who.add_agent()
    share_agent(ann.bus, "echo", "bob")
    task_id = ann.send()
    bob.drain()
    assert found(ann) == set()
    assert ann.state(task_id) == "completed"
