"""The official client against the server."""

import asyncio
import base64
import json

from a2a_tui.admin.agents import add_agent
from a2a_tui.local.config import AgentConfig
from a2a_tui.tasks import submit
from tests.mcp.editor import Editor
from tests.support.world import shell

COPIER = """
if [ -z "$A2A_CONTEXT_DIR" ]; then cp "$A2A_INPUT_DIR"/* "$A2A_OUTPUT_DIR"; echo copied
elif grep -q '"relation": "reply"'; then echo revised
else echo '{"status": "input-required", "question": "How short?"}'; fi
"""


def register(participant, **settings):
    add_agent(participant.bus, "mcp", AgentConfig(person=True, **settings))


async def test_a_task_is_driven_over_stdio_to_a_worker_on_another_clone(world, ann, bob):
    bob.add_agent("copier", shell(COPIER), capabilities=["copy"])
    bob.start("work")
    ann.write("notes.txt", text := "a" + "я" * 20_000)
    binary = {"name": "b.bin", "base64": base64.b64encode(b"\xff\0").decode()}
    async with Editor(ann, stdio=True) as call:
        assert (await call("list_agents"))["untrusted"]["agents"][0]["capabilities"] == ["copy"]
        files = [{"path": "notes.txt"}, binary]
        task = (await call("send_task", text="Copy", method="copy", files=files))["id"]
        answer = await call.answer(task)
        assert answer["result"] == {"text": "copied"}
        assert [file["name"] for file in answer["artifacts"]] == ["b.bin", "notes.txt"]
        first = await call("read_file", id=task, name="notes.txt")
        last = await call("read_file", id=task, name="notes.txt", offset=first["next_offset"])
        assert first["untrusted"]["text"] + last["untrusted"]["text"] == text
        assert last["next_offset"] is None
        read = await call("read_file", id=task, name="b.bin")
        assert read["untrusted"] == {"base64": binary["base64"]}

        child = (await call("iterate_task", id=task, text="Shorter"))["id"]
        assert (await call.answer(child))["questions"][0]["text"] == "How short?"
        await call("reply_to_task", id=child, text="Very")
        assert (await call.answer(child))["result"] == {"text": "revised"}
    requests = [
        json.loads(world.read(p))
        for p in world.paths()
        if p.startswith("archive/") and p.endswith(".json")
    ]
    origin = {"sender_id": "mcp", "via": "mcp"}
    assert [(r["sender_id"], r["origin"]) for r in requests] == [("mcp", origin)] * 3


async def test_a_caller_has_none_of_the_operators_trust(ann):
    ann.add_agent(trust=["bob"])
    async with Editor(ann) as call:
        theirs, ours = (await call("send_task", text="hi", to="echo"))["id"], ann.send()
        ann.drain()
        assert ann.states() == {theirs: "submitted", ours: "completed"}
        assert (await call("wait_for_task", id=theirs, seconds=0))["timed_out"]
        assert "agent add mcp --person" in await call.refusal("claim_task", id=theirs)
        register(ann)
        assert "is not for mcp" in await call.refusal("claim_task", id=theirs)
        await call("cancel_task", id=theirs)
    assert ann.show(theirs).response["error"]["message"] == "canceled by mcp"
    refused = ann.cli("mcp", "--as", "Ann", status=2)
    assert "your own name" in refused.stderr and not refused.stdout


async def test_an_editor_follows_its_batch_and_cannot_slip_tasks_into_its_users(ann):
    ann.add_agent(trust=["bob"])
    theirs = ann.send("Mine", batch="nov")
    own = submit.send(ann.bus, "Also", to="echo", batch="nov", caller=submit.Caller("mcp", "mcp"))
    assert "left out: 1 task that mcp (through ann)" in ann.cli("approve", "--batch", "nov").stderr
    ann.drain()
    async with Editor(ann) as call:
        seen = await call("wait_for_batch", name="nov", seconds=0)
        assert (seen["total"], seen["waiting"], seen["timed_out"]) == (1, 1, True)
        assert "Awaiting approval" in seen["untrusted"]["tasks"][0]["text"]
        (row,) = (await call("wait_for_batch", name="nov", sender="ann"))["untrusted"]["tasks"]
        assert (row["id"], row["name"], row["status"]) == (theirs, "Mine", "completed")
        assert (await call("cancel_batch", name="nov"))["canceled"] == 1
        assert "no batch is named" in await call.refusal("wait_for_batch", name="dec")
    assert ann.show(own.id).response["error"]["message"] == "canceled by mcp"


async def test_an_editor_asks_delegates_and_publishes(world, ann, bob):
    register(ann)
    bob.add_agent(command="echo seventeen")
    task = bob.send("Plan it", to="mcp")
    async with Editor(ann) as call:
        held, _ = await call.claim_next()
        await call("release_task", **held)
        held, _ = await call.claim_next()
        await call("ask_sender", **held, question="Of what?")
        bob.sync()
        submit.reply(bob.bus, task, "Sheep")
        held, shown = await call.claim_next()
        assert shown["earlier_steps"][0]["params"] == {"raw_prompt": "Plan it"}
        await call("delegate_task", **held, subtasks=[{"to": "echo", "text": "Count"}])
        bob.drain()
        held, shown = await call.claim_next()
        assert shown["request"]["params"]["results"][0]["result"] == {"text": "seventeen"}
        files = [{"name": "plan.md", "text": "# 17"}]
        assert (await call("publish_result", **held, text="Done", files=files))["published"]
        assert (await call("read_file", id=task, name="plan.md"))["untrusted"]["text"] == "# 17"
        doomed = bob.send("More", to="mcp")
        await call("fail_task", **(await call.claim_next())[0], message="No")
    assert world.read(f"outbox/{held['id']}/plan.md") == "# 17"
    assert bob.json("wait", task)["response"]["result"] == {"text": "Done"}
    assert bob.state(doomed) == "failed"


async def test_an_editor_gets_what_its_task_waited_for_though_plain_git_answered(world, ann):
    register(ann)
    ann.send(to="plain", task_id="a"), ann.send(to="mcp", after=["a"])
    plain = world.plain_clone()
    plain.write("outbox/a/rows.csv", "n"), plain.answer("a"), plain.push()
    async with Editor(ann) as call:
        (given,) = (await call.claim_next())[1]["waited_for"]
    assert (given["outcome"]["result"], given["files"]) == ({"text": "by hand"}, ["rows.csv"])


async def test_a_race_with_a_worker_has_one_winner_for_each_task(world, ann, bob):
    register(ann)
    ran = world.root / "ran"
    ran.touch()
    bob.add_agent("mcp", shell(f"echo $A2A_TASK_ID >> {ran}; echo worker"))
    tasks = [bob.send(to="mcp") for _ in range(6)]
    async with Editor(ann) as call:
        won = [await call("claim_task", id=tasks[0])]
        worker = asyncio.create_task(asyncio.to_thread(bob.drain))
        tries = [await call.client.call_tool("claim_task", {"id": task}) for task in tasks[1:]]
        won += [result.structured_content for result in tries if not result.is_error]
        await worker
        for view in won:
            outcome = await call(
                "publish_result", id=view["id"], claim=view["claim"], text="editor"
            )
            assert outcome["published"]
        late = bob.send(to="mcp")
        bob.drain()
        assert "already finished" in await call.refusal("claim_task", id=late)
    by_editor = [view["id"] for view in won]
    assert sorted([*by_editor, *ran.read_text().split()]) == sorted([*tasks, late])
    for task in tasks:
        text = "editor" if task in by_editor else "worker"
        assert ann.show(task).response["result"] == {"text": text}
    assert ann.escalations() == []


async def test_a_late_answer_is_kept_for_a_person(world, ann):
    register(ann)
    task = ann.send(to="mcp")
    async with Editor(ann) as call:
        held, _ = await call.claim_next()
        plain = world.plain_clone()
        plain.git("rm", f"processing/{task}.claim")
        plain.answer(task, source="processing")
        plain.push()
        outcome = await call("publish_result", **held, text="late")
    assert not outcome["published"] and "awaits a decision" in outcome["notice"]
    assert ann.show(task).response["result"] == {"text": "by hand"}
    assert [item.task_id for item in ann.escalations()] == [task]


async def test_files_come_only_inline_or_from_under_the_working_directory(world, ann, monkeypatch):
    (outside := world.root / "private.txt").write_text("private")
    (ann.root / "link.txt").symlink_to(outside)
    ann.write("fine.txt", "fine")
    async with Editor(ann) as call:
        for files, words in [
            ([{"path": "../private.txt"}], "outside"),
            ([{"path": str(outside)}], "outside"),
            ([{"path": "link.txt"}], "outside"),
            ([{"path": ".git/config"}], "git's own"),
            ([{"path": "inbox"}], "no such regular file"),
            ([{"text": "nameless"}], "needs a path, or a name"),
            ([{"name": "../x", "text": ""}], "no usable file name"),
            ([{"name": "x", "base64": "?"}], "cannot use x"),
            ([{"name": "x", "text": ""}] * 2, "two files"),
            ([{"name": "x", "text": ""}, {"name": "x/y", "text": ""}], "both a file and"),
        ]:
            assert words in await call.refusal("send_task", text="hi", files=files)
        monkeypatch.setenv("HOME", str(ann.root))
        files = [{"path": "fine.txt"}]
        assert "only inline" in await call.refusal("send_task", text="hi", files=files)
    assert ann.states() == {}


async def test_a_huge_answer_is_cut_and_labelled(world, ann):
    plain = world.plain_clone()
    plain.drop("big", params={"raw_prompt": "MARK" * 100_000})
    plain.drop("odd", params={"raw_prompt": "half \ud800"})
    plain.answer("big", "MARK" * 100_000)
    plain.push()
    async with Editor(ann) as call:
        view = await call("get_task", id="big")
        odd = (await call("get_task", id="odd"))["untrusted"]["request"]
        page = await call("read_file", id="big", part="response", offset=390_000)
    assert json.loads(odd)["params"] == {"raw_prompt": "half \ud800"}
    assert len(json.dumps(view)) < 25_000
    assert "MARK" in view.pop("untrusted")["result"] and "MARK" not in json.dumps(view)
    assert page["untrusted"]["text"].endswith('"processed_by": "plain"}')
