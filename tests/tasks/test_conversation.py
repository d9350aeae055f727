import json
import shlex
import sys

import pytest

from a2a_tui.agents.ask_or_delegate import result_from
from a2a_tui.agents.handler import TaskFailed
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.protocol import limits
from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.queries.wait import follow
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.submit import iterate, reply, send
from a2a_tui.worker.worker import Until, Worker
from tests.support.world import shell

MANAGER = """
from a2a_tui.agents.handler import run_handler

def manage(job):
    if job.relation is None:
        assert "data_analyst" in [agent["agent_id"] for agent in job.agents]
        return {"status": "delegated", "tasks": [
            {"to": "data_analyst", "method": "data_profiling"},
            {"to": "counter", "text": "count the lines"},
        ]}
    if job.relation == "continuation":
        assert (job.context_dir / "subtasks/1/files/profile.md").exists()
        return {"status": "input-required", "question": "For whom?"}
    profile, count = job.history[-1]["request"]["params"]["results"]
    rows, lines = profile["result"]["row_count"], count["result"]["text"].strip()
    names = [path.name for path in job.input_dir.iterdir()]
    (job.output_dir / "brief.md").write_text(f"{job.text}: {rows} rows, {lines} lines, {names}")
    return {"summary": "written"}

run_handler(manage)
"""


def saying(result):
    return shlex.join(["echo", json.dumps(result)])


def delegating(*tasks):
    return saying({"status": "delegated", "tasks": list(tasks)})


ASKING = shell("""
if grep -q '"relation": "reply"'; then echo thanks
else echo '{"status": "input-required", "question": "Which year?"}'; fi""")


def outcome(who, task_id):
    return follow(who.bus, task_id).detail


def test_three_agents_on_two_clones_with_one_task_a_pass(world, ann, bob, tmp_path):
    ann.add_agent("counter", shell('cat "$A2A_INPUT_DIR"/* | wc -l'))
    bob.add_agent("pm", shlex.join([sys.executable, "-c", MANAGER]))
    (data := tmp_path / "orders.csv").write_text("a,b\n1,2\n3,4\n")
    task_id = ann.send("write a brief", to="pm", attachments=[data])

    def passes(*clones):
        for clone in clones:
            assert Worker(clone.bus, until=Until.ONE_TASK).run()

    world.hook("post-receive", "read old new ref; git log --format=%s $old..$new | xargs >> pushes")
    passes(bob, ann, bob)
    assert outcome(bob, task_id).task.state == "delegated"
    pushes = (world.remote / "pushes").read_text().splitlines()
    assert f"Delegate from {task_id} Processed {task_id}" in pushes
    passes(ann, bob)
    assert "pm asks: For whom?" in ann.cli("wait", task_id).stdout
    reply(ann.bus, task_id, "The board")
    passes(bob)
    shown = ann.json("wait", task_id)
    assert (shown["id"], shown["state"]) == (task_id, "completed")
    assert shown == ann.json("show", task_id)
    assert world.read(shown["artifacts"][0]["path"]) == "The board: 2 rows, 3 lines, ['orders.csv']"
    assert ann.json("show", task_id, "--step")["state"] == "delegated"
    rows = ann.json("list")
    relations = [None, "continuation", "delegation", "delegation", "reply"]
    assert sorted((row["relation"] for row in rows), key=lambda r: r or "") == relations
    continuation = next(row["id"] for row in rows if row["relation"] == "continuation")
    assert ann.show(continuation).request["origin"]["sender_id"] == "ann"
    assert ann.show(iterate(ann.bus, task_id, "shorter").id).task.parent_id == shown["last_id"]
    assert not any(path.startswith(".a2a/delegated") for path in world.paths())


def test_a_subtask_asks_and_a_failed_one_is_reported(ann):
    ann.add_agent("asker", ASKING)
    ann.add_agent("broken", "false")
    both = delegating({"to": "asker"}, {"to": "broken"})
    ann.add_agent("pm", shell(f'[ -d "$A2A_CONTEXT_DIR" ] && cat || {both}'))
    task_id = ann.send(to="pm")
    ann.drain()
    assert [question.text for question in follow(ann.bus, task_id).questions] == ["Which year?"]
    reply(ann.bus, task_id, "2026")
    with pytest.raises(InputError, match="no open question"):
        reply(ann.bus, task_id, "2027")
    ann.drain()
    asked, broken = outcome(ann, task_id).response["result"]["params"]["results"]
    assert (asked["result"], broken["state"]) == ({"text": "thanks"}, "failed")


def test_only_a_question_with_no_reply_is_shown_as_open(world, ann):
    ann.add_agent("asker", ASKING)
    outcomes = {"open": None, "replied": "answered", "plain": "answered", "ended": "canceled"}
    for name in outcomes:
        send(ann.bus, "Profile", to="asker", task_id=name)
    ann.drain()
    plain = world.plain_clone()
    plain.drop("mine", parent_id="plain", relation="reply", recipient_id="asker")
    plain.push()
    reply(ann.bus, "replied", "2026")
    cancel(ann.bus, "ended")
    rows = {row["id"]: row for row in ann.json("list")}
    assert {name: rows[name]["question_outcome"] for name in outcomes} == outcomes
    assert {rows[name]["state"] for name in outcomes} == {"input-required"}
    assert {name: ann.show(name).task.question_outcome for name in outcomes} == outcomes
    for verb in ("list", "tree"):
        shown = dict(line.split()[:2] for line in ann.cli(verb).stdout.splitlines())
        assert [shown[name] for name in outcomes] == [
            outcome or "input-required" for outcome in outcomes.values()
        ]


def test_a_reply_by_plain_git_is_followed(world, ann):
    ann.add_agent("asker", ASKING)
    task_id = ann.send(to="asker")
    ann.drain()
    plain = world.plain_clone()
    plain.drop("mine", parent_id=task_id, relation="reply", recipient_id="asker")
    plain.push()
    ann.drain()
    assert outcome(ann, task_id).response["result"] == {"text": "thanks"}


def test_endless_delegation_to_oneself_hits_the_depth_limit(ann):
    ann.add_agent(
        "loop", shell(f"grep -q '\"results\"' && echo over || {delegating({'to': 'loop'})}")
    )
    task_id = ann.send(to="loop")
    ann.drain()
    (failed,) = [id for id, state in ann.states().items() if state == "failed"]
    assert ann.show(failed).response["error"]["code"] == ErrorCode.LIMIT_REACHED
    assert len(ann.states()) == 2 * limits.DELEGATION_DEPTH + 1
    assert outcome(ann, task_id).task.state == "completed"


def test_endless_rounds_hit_the_limit_of_steps(ann, monkeypatch):
    monkeypatch.setattr(limits, "CONVERSATION_STEPS", 7)
    ann.add_agent()
    ann.add_agent("loop", delegating({"to": "echo"}))
    task_id = ann.send(to="loop")
    ann.drain()
    assert "7 further tasks" in outcome(ann, task_id).response["error"]["message"]
    assert len(ann.states()) == 7


@pytest.mark.parametrize(
    ("tasks", "cause"),
    [
        ([], "at least one"),
        ([{"text": "x"}], 'needs "to" or "method"'),
        ([{"to": "a", "txet": "x"}], "txet"),
        ([{"to": "a", "attach": ["../../etc/passwd"]}], "neither an output file"),
        ([{"to": "a"}] * 21, "may have 20 subtasks"),
    ],
)
def test_a_bad_delegation_fails_with_its_cause(ann, tasks, cause):
    ann.add_agent("pm", delegating(*tasks))
    task_id = ann.send(to="pm")
    ann.drain()
    assert cause in ann.show(task_id).response["error"]["message"]
    assert ann.states() == {task_id: "failed"}


def test_an_output_file_goes_to_a_subtask(ann):
    ann.add_agent("reader", shell('cat "$A2A_INPUT_DIR/note.txt"'))
    hand_over = delegating({"to": "reader", "attach": ["note.txt"]})
    ann.add_agent(
        "pm",
        shell(f"""[ -d "$A2A_CONTEXT_DIR" ] && cat && exit
        echo hi > "$A2A_OUTPUT_DIR/note.txt"; {hand_over}"""),
    )
    task_id = ann.send(to="pm")
    ann.drain()
    (read,) = outcome(ann, task_id).response["result"]["params"]["results"]
    assert read["result"] == {"text": "hi"}


def test_cancel_reaches_subtasks_and_nothing_continues(ann):
    ann.add_agent("asker", ASKING)
    ann.add_agent("pm", delegating({"to": "asker"}, {"to": "absent"}))
    task_id = ann.send(to="pm")
    ann.drain()
    cancel(ann.bus, task_id)
    states = ann.states()
    ann.drain()
    assert ann.states() == states
    assert sorted(states.values()) == [*["canceled"] * 3, "delegated", "input-required"]
    assert outcome(ann, task_id).task.state == "canceled"
    assert ann.escalations() == []
    with pytest.raises(StateChanged, match="already finished"):
        cancel(ann.bus, task_id)


def test_prose_asks_or_delegates_only_by_its_closing_block():
    block = '```a2a\n{"ask": "Why?"}\n```'
    asked = {"status": "input-required", "question": "Why?", "text": "So far."}
    assert result_from(f"So far.\n{block}\n") == asked
    assert result_from(f"Write\n{block}\nlike so:\n```\nx\n```").keys() == {"text"}
    assert result_from('```a2a\r\n{"delegate": [{"to": "a"}]}\r\n```')["tasks"] == [{"to": "a"}]
    with pytest.raises(TaskFailed, match="neither a question nor"):
        result_from("```a2a\nask me\n```")
