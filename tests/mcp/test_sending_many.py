"""An editor's agent hands over a plan, a task for each file, or one task to several agents."""

from tests.mcp.editor import Editor


async def test_a_plan_and_a_task_for_each_file(world, ann):
    ann.add_agent()
    ann.write("data/orders.csv", "id\n")
    (world.root / "private.txt").write_text("mine")
    notes = {"name": "notes.md", "text": "Be brief"}
    tasks = [
        {"name": "profile", "to": "echo", "attach": ["data/orders.csv", "notes.md"]},
        {"name": "draft", "to": "echo", "text": "Write", "after": ["profile"]},
    ]
    async with Editor(ann) as call:
        sent = await call("send_plan", tasks=tasks, batch="w45", files=[notes])
        again = await call("send_plan", tasks=tasks, batch="w45", files=[notes])
        assert sent["ids"] == again["ids"] and "already sent" in again["notice"]
        outside = [{"name": "leak", "attach": ["../private.txt"]}]
        refusal = await call.refusal("send_plan", tasks=outside)
        assert "task 'leak'" in refusal and "outside the server's working directory" in refusal
        assert "notes.md" in await call.refusal("send_plan", tasks=tasks[1:], files=[notes])
        each = [{"path": "data/orders.csv"}, notes]
        more = await call("send_each", text="Check", each=each, after=sent["ids"])
        last = await call("send_task", text="Sum", after=more["ids"], priority="high", batch="w45")
    profile, draft = map(ann.show, sent["ids"])
    assert sorted(file.name for file in profile.attachments) == ["notes.md", "orders.csv"]
    assert (draft.task.sender_id, draft.task.after) == ("mcp", (profile.task.id,))
    assert [ann.show(id).task.name for id in more["ids"]] == ["orders.csv", "notes.md"]
    task = ann.show(last["id"]).task
    assert (list(task.after), task.priority, task.batch) == (more["ids"], "high", "w45")
    assert len(ann.states()) == 5


async def test_several_agents_attempt_one_task(ann):
    for name in ("tea", "coffee"):
        ann.add_agent(name)
    async with Editor(ann) as call:
        sent = await call("send_task", text="Which?", to="tea", also=["coffee"])
        await call.refusal("send_task", text="Which?", also=["coffee"])
    tasks = [ann.show(id).task for id in sent["ids"]]
    assert [(task.recipient_id, task.sender_id) for task in tasks] == [
        ("tea", "mcp"),
        ("coffee", "mcp"),
    ]
    assert (sent["id"], {task.batch for task in tasks}) == (tasks[0].id, {sent["batch"]})
    assert len(ann.states()) == 2
