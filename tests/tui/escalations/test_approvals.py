from a2a_tui.escalations import brief_listing
from a2a_tui.escalations.brief_listing import in_full, list_briefly
from a2a_tui.escalations.decide import list_escalations
from a2a_tui.tasks.submit import send_each
from a2a_tui.tui.escalations.approvals import grouped
from tests.tui.driving import console


def invoices(tmp_path, count):
    paths = [tmp_path / f"inv{number}.csv" for number in range(count)]
    for path in paths:
        path.write_text(f"total of {path.stem}")
    return paths


async def test_one_screen_approves_what_it_showed_in_one_push(world, ann, bob, tmp_path):
    ann.add_agent(trust=[], paused=True)
    bob.sync()
    ids = [sent.id for sent in send_each(bob.bus, invoices(tmp_path, 4), "Add up", to="echo")]
    odd = bob.send("Also [b]this")
    ann.sync()
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("1 needs you (c)")
        await me.press("c")
        await me.sees("(1 of 1)", "5 tasks from bob await approval. 1 marked ≠ asks something")
        await me.sees_on_one_line("[x] ≠ Also [b]this")
        await me.press("space", "down", "enter")
        await me.sees("Esc: back to the list", "“Add up")
        await me.press(*"JJJJ")
        await me.sees("total of inv1")
        await me.press("escape")
        await me.sees("[ ] ≠ Also", "Let echo run 4 tasks from bob")
        late = bob.send("Late")
        ann.sync()
        me.app.main.reload()
        await me.sees("1 more came meanwhile")
        world.hook("post-receive", f"echo push >> {world.root}/pushes")
        await me.press("y")
        await me.sees("Decide?", "Let echo run 4 tasks", "still waiting: 1 task")
        await me.press("enter")
        await me.sees("Approved 4 tasks", "2 tasks from bob await")
        assert (world.root / "pushes").read_text() == "push\n"
        assert {case.task_id for case in ann.escalations()} == {odd, late}
        await me.press("asterisk", "n")
        await me.sees("Decide?", "Reject 2 tasks from bob")
        await me.press("enter")
        await me.sees("Rejected 2 tasks")
    assert [ann.state(id) for id in (odd, late, *ids)] == ["rejected"] * 2 + ["submitted"] * 4


def test_listing_again_builds_only_what_changed(world, ann, bob, tmp_path, monkeypatch):
    ann.add_agent(trust=[])
    ann.add_agent("open", "echo the figures")
    bob.sync()
    first, _ = send_each(bob.bus, invoices(tmp_path, 2), "Add up", to="echo")
    follower = bob.send("Report", after=[bob.send("Fetch", to="open")])
    plain = world.plain_clone()
    plain.drop("forged", sender_id="bob", recipient_id="echo")
    plain.push()
    ann.drain()
    listed = {case.task_id: case for case in list_briefly(ann.bus)}
    assert {in_full(ann.bus, case) for case in listed.values()} == set(list_escalations(ann.bus))
    assert [entry.task_id for entry in grouped([*listed.values()])].count("forged") == 1
    assert len(grouped([*listed.values()])) == 2
    assert "It will be given the answers and files of “Fetch”." in listed[follower].detail
    assert "the figures" in in_full(ann.bus, listed[follower]).sides[-1].text

    built, build = [], brief_listing.approval
    monkeypatch.setattr(brief_listing, "approval", lambda *a: built.append(a[2].id) or build(*a))
    plain.git("pull")
    plain.write(f"attachments/{first.id}/inv0.csv", "swapped")
    plain.push()
    ann.sync()
    again = {case.task_id: case for case in list_briefly(ann.bus)}
    assert built == [first.id] == [id for id in listed if again[id] != listed[id]]
