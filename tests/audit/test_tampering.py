"""Each kind of tampering, done with plain git, is reported with its commit and path."""

import json

import pytest

from a2a_tui.audit.report import audit
from tests.audit.checking import edit, found, pushed
from tests.support.world import Plain, request, response

ANSWER, OUT, LISTING = "outbox/res_t.json", "outbox/t/out.txt", "outbox/t/metadata.json"
MISMATCH = "ENVELOPE_MISMATCH"


@pytest.mark.parametrize(
    ("path", "content", "kinds"),
    [
        (ANSWER, response("t", "forged").replace("plain", "echo"), ["RESPONSE_EDITED"]),
        (ANSWER, None, ["RESPONSE_DELETED"]),
        ("outbox/res_t.md", "another", ["TWO_ANSWERS"]),
        (OUT, "forged", ["ENVELOPE_EDITED"]),
        (OUT, None, ["ENVELOPE_DELETED", MISMATCH]),
        ("outbox/t/extra.txt", "more", ["ENVELOPE_EDITED", MISMATCH]),
        (LISTING, None, ["ENVELOPE_DELETED", MISMATCH]),
        ("archive/t.json", request("t"), ["REQUEST_EDITED"]),
        ("archive/t.json", None, ["REQUEST_DELETED"]),
        ("inbox/q.json", request("q"), ["REQUEST_EDITED"]),
        ("inbox/q.json", "not JSON", ["REQUEST_EDITED"]),
        ("inbox/q.json", None, ["REQUEST_DELETED"]),
        ("attachments/q/in.txt", "forged", ["ATTACHMENT_EDITED"]),
        ("attachments/q/extra.txt", "more", ["ATTACHMENT_EDITED"]),
        ("attachments/t/in.txt", None, ["ATTACHMENT_DELETED"]),
    ],
)
def test_one_file(ann, plain, path, content, kinds):
    assert found(ann) == set()
    plain.write(path, content) if content else (plain.root / path).unlink()
    commit = pushed(plain)
    assert found(ann) == {(kind, commit, path) for kind in kinds}


def test_an_edit_that_is_undone_stays_reported(world, ann, plain):
    edit(plain, ANSWER, "done", "forged")
    commit = pushed(plain)
    plain.git("revert", "--no-edit", "HEAD")
    plain.git("push")
    assert ("RESPONSE_EDITED", commit, ANSWER) in found(world.join("newcomer"))


def test_a_request_changed_while_it_is_claimed(ann, plain):
    plain.move("q", "inbox", "processing")
    edit(plain, "processing/q.json", "hello", "rm -rf")
    commit = pushed(plain)
    assert found(ann) == {("REQUEST_EDITED", commit, "processing/q.json")}


def test_deleting_and_adding_anew_is_a_change(ann, plain):
    plain.git("rm", "inbox/q.json", ANSWER)
    removal = pushed(plain)
    plain.drop("q")
    plain.write(ANSWER, response("t").replace("plain", "echo"))
    commit = pushed(plain)
    assert found(ann) == {
        ("RESPONSE_DELETED", removal, ANSWER),
        ("TWO_ANSWERS", commit, ANSWER),
        ("REQUEST_EDITED", commit, "inbox/q.json"),
    }


@pytest.mark.parametrize(
    ("metadata", "name"),
    [
        ({"files": [{"name": "a"}, {"name": "absent"}]}, "absent"),
        ({"files": []}, "a"),
        ({"files": [{"name": "a"}], "id": "other"}, "metadata.json"),
        ({"files": [{"name": "a"}], "processed_by": "other"}, "metadata.json"),
        ({"files": "a"}, "metadata.json"),
    ],
)
def test_an_envelope_that_never_agreed_with_its_metadata(ann, plain, metadata, name):
    plain.write("outbox/q/a", "text")
    plain.write("outbox/q/metadata.json", json.dumps(metadata))
    plain.answer("q")
    commit = pushed(plain)
    assert found(ann) == {(MISMATCH, commit, f"outbox/q/{name}")}


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_a_merge_that_picks_one_answer(world, ann, plain, side):
    other = world.plain_clone("other")
    other.answer("q", "first")
    other.push()
    plain.answer("q", "second")
    plain.commit()
    plain.git("pull", "--no-rebase", "--no-edit", f"-X{side}")
    plain.git("push")
    assert found(ann) == {("TWO_ANSWERS", plain.git("rev-parse", "HEAD"), "outbox/res_q.json")}

    # To settle the conflict is to have seen the finding.
    ann.resolve("DUPLICATE_RESPONSE", "replace")
    assert found(ann) == set()
    assert [f.acknowledgement.reason for f in audit(ann.bus).findings] == ["because"]


def test_a_merge_that_drops_an_answer_and_has_no_change_of_its_own(world, ann, plain):
    other = world.plain_clone("other")
    other.answer("q")
    other.push()
    plain.drop("new")
    plain.commit()
    plain.git("pull", "--no-rebase", "--no-edit", "-s", "ours")
    plain.git("push")
    merge = plain.git("rev-parse", "HEAD")
    assert found(ann) == {
        ("RESPONSE_DELETED", merge, "outbox/res_q.json"),
        ("REQUEST_DELETED", merge, "archive/q.json"),
    }


def test_an_edit_is_blamed_on_its_commit_and_one_inside_a_merge_on_the_merge(ann, plain):
    ann.send(task_id="meanwhile", to="idle")
    edit(plain, ANSWER, "done", "forged")
    plain.commit()
    commit = plain.git("rev-parse", "HEAD")
    plain.git("pull", "--no-rebase", "--no-commit")
    plain.write(OUT, "forged")
    merge = pushed(plain)
    assert found(ann) == {("RESPONSE_EDITED", commit, ANSWER), ("ENVELOPE_EDITED", merge, OUT)}


@pytest.mark.parametrize("outbox", ['"elsewhere"', '"../outside"'])
def test_changing_the_configuration_hides_nothing(ann, plain, outbox):
    config = "config/a2a-environment.json"
    edit(plain, config, ': "outbox"', f": {outbox}")
    plain.commit()
    edit(plain, ANSWER, "done", "forged")
    plain.commit()
    edit(plain, config, f": {outbox}", ': "outbox"')
    plain.push()
    assert ANSWER in {path for _, _, path in found(ann)}


def test_a_commit_that_is_not_pushed_yet_is_checked_and_not_remembered(world):
    solo = world.init_local("solo")
    solo.add_agent()
    solo.send(task_id="t")
    solo.drain()
    edit(solo, ANSWER, "hello", "forged")
    Plain.commit(solo)
    (finding,) = audit(solo.bus).findings
    assert (finding.commit, finding.path) == (solo.git("rev-parse", "HEAD"), ANSWER)
    solo.git("reset", "--hard", "HEAD^")
    assert audit(solo.bus).findings == []
