"""Decisions, compactions and acknowledgements: what they excuse, and what they do not."""

import json

import pytest

from a2a_tui.admin.compaction import compact
from a2a_tui.audit.findings import acknowledge, chosen
from a2a_tui.audit.report import audit
from a2a_tui.errors import InputError
from a2a_tui.git.blob import blob_id
from a2a_tui.protocol.commit_trailers import COMPACTED
from a2a_tui.tasks.submit import iterate
from tests.audit.checking import edit, found, pushed, signed
from tests.support.world import request, response, shell

ANSWER, OUT, FOLDER = "outbox/res_t.json", "outbox/t/out.txt", ".a2a/decisions/t/0001-replace"
WHOLE = ["archive/t.json", "attachments/t/in.txt", ANSWER, "outbox/t/metadata.json", OUT]
COMPACTION = f"Compact\n\n{COMPACTED}"


def replacing(who, copy=None):
    old = (who.root / ANSWER).read_bytes()
    lost = [{"path": ANSWER, "kept_as": "lost/1", "blob": blob_id(old)}]
    record = {"kind": "X", "action": "replace", "decided_by": "ann", "reason": "r", "lost": lost}
    return {
        ANSWER: old.replace(b"done", b"better"),
        f"{FOLDER}/decision.json": json.dumps(record | {"timestamp": "2026-05-20T12:00:00Z"}),
        f"{FOLDER}/lost/1": copy or old,
    }


def test_a_signed_decision_excuses_only_the_files_that_it_keeps(ann, done):
    commit = signed(ann, replacing(ann) | {OUT: "forged"})
    assert found(ann) == {("ENVELOPE_EDITED", commit, OUT)}


def test_a_decision_without_the_true_copy_excuses_nothing(ann, done):
    commit = signed(ann, replacing(ann, copy="something else"))
    assert found(ann) == {("RESPONSE_EDITED", commit, ANSWER)}


def test_an_unsigned_decision_excuses_nothing(ann, plain):
    for path, content in replacing(plain).items():
        plain.write(path, content)
    commit = pushed(plain)
    assert found(ann) == {("RESPONSE_EDITED", commit, ANSWER)}


def test_a_decision_may_not_be_changed_or_undone_by_hand(world, ann, done):
    signed(ann, replacing(ann))
    plain = world.plain_clone()
    plain.git("mv", "-f", f"{FOLDER}/lost/1", ANSWER)
    commit = pushed(plain)
    assert found(ann) == {
        ("RESPONSE_EDITED", commit, ANSWER),
        ("RECORD_DELETED", commit, f"{FOLDER}/lost/1"),
    }


def test_a_compaction_and_the_products_restoration(world, ann, plain, bob):
    signed(ann, replacing(ann))
    assert compact(ann.bus, keep=0) == 1
    plain.drop("meanwhile")
    plain.commit()
    plain.git("pull", "--no-rebase", "--no-edit")
    plain.git("push")
    assert found(bob) == set()
    iterate(bob.bus, "t", "again")
    assert ANSWER in world.paths()
    assert found(ann) == set()


def test_an_unsigned_compaction(ann, plain):
    plain.git("rm", *WHOLE)
    commit = pushed(plain, COMPACTION)
    assert {(at, path) for _, at, path in found(ann)} == {(commit, path) for path in WHOLE}


@pytest.mark.parametrize(
    ("files", "message", "reported"),
    [
        (dict.fromkeys(WHOLE), "No trailer", ANSWER),
        (dict.fromkeys(WHOLE[:-1]), COMPACTION, ANSWER),
        (dict.fromkeys([*WHOLE, "inbox/q.json"]), COMPACTION, "inbox/q.json"),
        (dict.fromkeys(WHOLE) | {"inbox/n.json": request("n")}, COMPACTION, "inbox/n.json"),
    ],
)
def test_a_signed_removal_that_is_no_pure_compaction(ann, done, files, message, reported):
    commit = signed(ann, files, message)
    assert (commit, reported) in {(at, path) for _, at, path in found(ann)}


@pytest.mark.parametrize("changed", [None, *WHOLE, "outbox/t/new", "attachments/t/new"])
def test_a_compacted_task_may_come_back_only_as_it_was(world, ann, done, changed):
    signed(ann, dict.fromkeys(WHOLE), COMPACTION)
    plain = world.plain_clone()
    plain.git("revert", "--no-commit", "HEAD")
    if changed:
        with (plain.root / changed).open("a") as file:
            file.write(" ")
    commit = pushed(plain)
    findings = {finding for finding in found(ann) if finding[0] != "ENVELOPE_MISMATCH"}
    assert findings == ({("ID_REUSED", commit, changed)} if changed else set())


def test_a_compacted_id_that_is_sent_and_answered_anew(world, ann, done):
    # An earlier decision that set a copy of the request aside is no excuse.
    signed(ann, {"inbox/t.json": (ann.root / "archive/t.json").read_bytes()})
    ann.resolve("CONFLICT_EXISTS", "keep")
    assert compact(ann.bus, keep=0) == 1
    plain = world.plain_clone()
    plain.drop("t")
    sent = pushed(plain)
    plain.answer("t")
    assert {("ID_REUSED", sent, "inbox/t.json"), ("ID_REUSED", pushed(plain), ANSWER)} <= found(ann)


def test_an_acknowledgement_counts_only_where_its_signer_is_trusted(world, ann, plain, bob):
    edit(plain, ANSWER, "done", "forged")
    commit = pushed(plain)
    (failing,) = found(bob)
    acknowledge(bob.bus, chosen(audit(bob.bus), [commit[:8]]), "a typo")
    assert found(bob) == set()

    # Bob has only joined, and Ann's `--trust anyone` is about running tasks.
    assert found(ann) == {failing}
    (finding,) = audit(ann.bus).findings
    assert (finding.acknowledgement.by, finding.acknowledgement.reason) == ("bob", "a typo")
    assert found(ann, trust=["bob"]) == set()
    ann.add_agent("careful", trust=["bob"])
    assert found(ann) == set()
    assert [finding.commit for finding in audit(ann.bus).findings] == [commit]

    plain.git("pull")
    plain.write(ANSWER, response("t").replace("plain", "echo"))
    assert {pushed(plain)} == {at for _, at, _ in found(ann)}


def test_an_acknowledgement_written_by_hand_in_the_owners_name(ann, plain):
    edit(plain, ANSWER, "done", "forged")
    plain.commit()
    plain.git("push")
    (failing,) = found(ann)
    (finding,) = audit(ann.bus).findings
    record = {"kind": "AUDIT", "action": "acknowledge", "decided_by": "ann", "reason": "fine"}
    record |= {"timestamp": "2026-05-20T12:00:00Z", "acknowledges": [finding.id]}
    plain.write(".a2a/decisions/_bus/0001-acknowledge/decision.json", json.dumps(record))
    plain.push()
    assert found(ann) == {failing}
    assert audit(ann.bus).findings[0].acknowledgement.by == "ann (unsigned)"
    with pytest.raises(InputError, match="reason"):
        acknowledge(ann.bus, [finding], " ")


@pytest.mark.parametrize("action", ["keep", "keep-both", "rerun"])
def test_deciding_on_a_revert_acknowledges_it(world, ann, action):
    ann.add_agent(command=shell('echo $$ | tee "$A2A_OUTPUT_DIR/out.txt"'))
    ann.send(task_id="t")
    ann.drain()
    plain = world.plain_clone()
    plain.git("revert", "--no-commit", "HEAD")
    commit = pushed(plain)
    assert ("RESPONSE_DELETED", commit, ANSWER) in found(ann)
    ann.resolve("CONFLICT_EXISTS", action)
    ann.drain()
    assert found(ann) == set()
    assert {finding.commit for finding in audit(ann.bus).findings} == {commit}


def test_a_decision_on_a_resent_original_does_not_acknowledge_its_edit(ann, plain):
    plain.write("inbox/t.json", (plain.root / "archive/t.json").read_bytes())
    edit(plain, "archive/t.json", "hello", "forged")
    commit = pushed(plain)
    ann.sync()
    ann.resolve("CONFLICT_EXISTS", "keep")
    assert found(ann) == {("REQUEST_EDITED", commit, "archive/t.json")}


@pytest.mark.parametrize("action", ["keep", "replace"])
def test_choosing_between_two_answers_acknowledges_the_second(ann, plain, action):
    plain.write("outbox/res_t.md", "another")
    plain.push()
    assert found(ann)
    ann.resolve("DUPLICATE_RESPONSE", action)
    assert found(ann) == set()
