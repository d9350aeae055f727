from tests.tui.driving import console


async def test_a_held_task_shows_at_a_glance_and_is_decided_by_key(ann, bob):
    good, bad = bob.send("a fair request"), bob.send("a foul request")
    ann.sync()
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("awaiting approval", bob.bus.key().public.fingerprint)
        me.app.clear_notifications()
        me.app.main.board.reveal(good)
        await me.sees("request verified, bob", "y to approve")
        await me.press("c")
        await me.sees("2 tasks from bob await approval")
        await me.press("enter")
        await me.sees("“a fair request” awaits approval", "Approve")
        await me.press("y")
        await me.sees("Decide?", "Let echo run")
        await me.press("enter")
        await me.sees("1 task from bob awaits approval", "a foul request")
        await me.press("n")
        await me.sees("Decide?", "Reject 1 task")
        await me.press("enter")
        await me.until(lambda: ann.states() == {good: "completed", bad: "rejected"})
    signed = ann.json("show", good)["signatures"]
    assert [(d["action"], d["status"]) for d in signed["decisions"]] == [("approve", "verified")]


async def test_the_timeline_marks_a_forged_sender(world, ann, bob):
    bob.drop("t", sender_id="ann", recipient_id="echo")
    bob.sync()
    ann.sync()
    async with console(ann.bus, read_only=True) as me:
        await me.sees("mismatched: bob signed it as ann")
        me.app.main.board.detail.open_page("Timeline")
        await me.sees("Signature", "mismatched")
