"""The rules of working, as another participant sees them on the remote."""

import json
import os

import pytest

from a2a_tui.protocol.layout import Layout
from a2a_tui.system.files import rename_no_replace
from tests.support.world import eventually, git, request, shell


def test_b1_configured_directories_template_and_branch_are_honoured(world):
    plain = world.plain_clone()
    plain.git("switch", "-c", "trunk")
    layout = Layout("q/in", "q/busy", "q/out", "q/done", "agents", "Done: {request_id}")
    plain.write("config/a2a-environment.json", layout.dump())
    plain.write("q/in/one.json", request("one", recipient_id="echo"))
    plain.commit()
    plain.git("push", "origin", "trunk")
    git(world.remote, "symbolic-ref", "HEAD", "refs/heads/trunk")

    bob = world.join("bob")
    bob.add_agent()
    assert bob.drain()

    assert world.subjects()[-1] == "Done: one"
    assert {"q/out/res_one.json", "q/done/one.json", "q/in/.gitkeep"} <= set(world.paths())
    assert json.loads(world.read("agents/echo.json"))["inbox_path"] == "q/in/"


def test_b2_a_manifest_is_registered_updated_and_withdrawn(world, ann):
    for capability in ("old", "new"):
        ann.cli("agent", "add", "wc", "--command", "wc -c", "--capability", capability)
    manifest = json.loads(world.read(".well-known/agents/wc.json"))
    assert list(manifest) == [
        "agent_id",
        "role",
        "capabilities",
        "version",
        "inbox_path",
        "description",
        "keys",
    ]
    assert manifest["capabilities"] == ["new"]
    assert "wc -c" not in json.dumps(manifest)
    ann.cli("agent", "remove", "wc")
    left = [agent["agent_id"] for agent in ann.json("agent", "list")]
    assert left == ["data_analyst", "product_manager"]
    assert ".well-known/agents/wc.json" not in world.paths()


def test_x1_b3_b12_b14_the_remote_holds_the_claim_before_the_handler_starts(world, ann):
    ann.add_agent(command=shell(f"git -C {world.remote} ls-tree -r --name-only HEAD"))
    task = ann.send()
    ann.drain()
    seen = [path for path in ann.show(task).response["result"]["text"].split() if task in path]
    assert seen == [f"processing/{task}.claim", f"processing/{task}.json"]
    assert [p for p in world.paths() if task in p] == [
        f"archive/{task}.json",
        f"outbox/res_{task}.json",
    ]
    assert world.subjects()[-3:] == [f"Send {task}", f"Claim {task}", f"Processed {task}"]


def test_b9_b10_b15_a_pass_takes_the_oldest_task_that_it_can_and_no_other(ann):
    ann.add_agent()
    ann.drop("a-late", recipient_id="echo", timestamp="2026-05-20T12:00:00Z")
    ann.drop("b-early", recipient_id="echo", timestamp="2026-05-20T13:00:00+03:00")
    ann.drop("not-mine", timestamp="2020-01-01T00:00:00Z")
    assert "timestamp, id" in ann.cli("work", "--once", "--jobs", "4").stderr
    assert ann.states() == {"not-mine": "submitted", "b-early": "completed", "a-late": "submitted"}
    assert "No agent matches" in ann.show("not-mine").task.problem


def test_b11_the_rename_refuses_an_existing_target(tmp_path):
    (tmp_path / "a").write_text("a")
    (tmp_path / "b").write_text("b")
    with pytest.raises(FileExistsError):
        rename_no_replace(tmp_path / "a", tmp_path / "b")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["a", "b"]


def test_b11_a_file_already_in_processing_changes_nothing_and_is_escalated(ann):
    ann.add_agent()
    task = ann.send()
    ann.write(f"processing/{task}.json", other := request(task))
    assert ann.drain()
    assert (ann.root / f"processing/{task}.json").read_text() == other
    assert (ann.root / f"inbox/{task}.json").exists()
    assert [(item.kind, item.task_id) for item in ann.escalations()] == [("CONFLICT_EXISTS", task)]


def test_b11_any_other_failure_of_the_rename_is_reported_and_claims_nothing(world, ann):
    ann.add_agent()
    task = ann.send()
    os.unlink(ann.root / "processing/.gitkeep")
    os.rmdir(ann.root / "processing")
    ann.write("processing", "a file in the way")
    assert f"cannot rename inbox/{task}.json" in ann.cli("work", "--drain", status=1).stderr
    assert f"inbox/{task}.json" in world.paths()
    assert [item.kind for item in ann.escalations()] == ["IO_FAILURE"]


@pytest.mark.parametrize(
    ("parent", "words"), [("gone", "outbox/res_gone.json"), ("child", "itself")]
)
def test_b19_a_child_with_no_parent_output_waits_for_a_person(ann, parent, words):
    ann.add_agent()
    ann.drop("child", recipient_id="echo", parent_id=parent)
    assert ann.drain()
    (escalation,) = ann.escalations()
    assert (escalation.kind, ann.state("child")) == ("MISSING_CONTEXT", "submitted")
    assert words in escalation.detail


def test_invalid_files_are_listed_with_their_cause_and_the_rest_runs(world, ann):
    ann.add_agent()
    plain = world.plain_clone()
    plain.write("inbox/truncated.json", request("truncated")[:30])
    plain.write("inbox/unknown.json", '{"hello": "world"}')
    plain.write(os.fsdecode(b"inbox/bad\xff\x1b[2J.json"), "{}")
    (plain.root / "inbox/link.json").symlink_to("/etc/hostname")
    plain.drop("good", recipient_id="echo")
    plain.push()

    ann.cli("work", "--drain")

    listed = {task["id"]: task for task in ann.json("list")}
    assert [task["state"] for task in listed.values()] == ["invalid"] * 4 + ["completed"]
    assert "line 3" in listed["truncated"]["problem"]
    assert "symbolic link" in listed["link"]["problem"]
    assert len(ann.escalations()) == 4 and ann.is_clean


def test_a_running_worker_sends_a_dropped_file_and_sees_a_remote_one(world, ann, bob):
    ann.add_agent()
    ann.start("work")
    ann.drop("dropped", recipient_id="echo")
    eventually(lambda: "outbox/res_dropped.json" in world.paths())
    assert bob.cli("send", "hi", "--to", "echo", "--id", "far", "--wait").stdout == "far\n"


def test_a_numeric_id_is_answered_as_a_number(ann):
    ann.add_agent()
    ann.write("inbox/42.json", request(42, recipient_id="echo").encode("utf-16"))
    ann.drain()
    assert ann.show("42").response["id"] == ann.show("42").response["result"]["id"] == 42


def test_a_parent_that_left_the_tip_is_found_in_history(ann):
    ann.add_agent(command=shell('cat "$A2A_CONTEXT_DIR/files/a" || echo 1 > "$A2A_OUTPUT_DIR/a"'))
    parent = ann.send()
    ann.drain()
    ann.git("rm", "-r", f"archive/{parent}.json", f"outbox/res_{parent}.json", f"outbox/{parent}")
    ann.push()
    child = ann.cli("iterate", parent[:8], "again").stdout.strip()
    ann.drain()
    assert ann.show(child).response["result"] == {"text": "1"}
    assert "already used" in ann.cli("send", "x", "--id", parent, status=2).stderr
