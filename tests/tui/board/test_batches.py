import asyncio
from dataclasses import replace

import pytest
from textual.events import Key

from a2a_tui.bus.indexes.packed_rows import Listing, pack
from a2a_tui.protocol.escalation import Kind
from a2a_tui.protocol.task import Queue, State, Task
from a2a_tui.tasks.plan import send_plan
from a2a_tui.tasks.submit import retry, send_each
from a2a_tui.tui.board.batch_groups import group_batches
from a2a_tui.tui.board.batch_row import BatchRow, draw_batch
from a2a_tui.tui.board.filter_and_fold import FilterAndFolds, arrange
from a2a_tui.tui.board.load_overview import Overview, read_everything
from a2a_tui.tui.board.row_order import HISTORY, RowOrder
from a2a_tui.tui.board.task_row import draw_task
from tests.support.world import shell
from tests.tui.driving import console

PLAN = """
[[task]]
name = "fetch"
text = "Fetch the orders"
to = "echo"

[[task]]
name = "draft"
text = "Draft the report"
to = "nobody"
after = ["fetch"]
priority = "high"

[[task]]
name = "sign-off"
text = "Sign it"
to = "echo"
after = ["draft"]
"""


def task(id, state=State.COMPLETED, **fields):
    queue = {State.SUBMITTED: Queue.INBOX, State.WORKING: Queue.PROCESSING}.get(state, Queue.OUTBOX)
    usual = {"sender_id": "ann", "batch": "nov", "sent_at": float(id[1:])}
    return Task(id, state, queue, id, **usual | fields)


def overview_of(tasks, escalated=None, before=None):
    listing = Listing().changed({each.id: pack(each) for each in tasks})
    order, escalated = (before.index if before else RowOrder()).updated(listing), escalated or {}
    batches = group_batches(order, escalated, "me", before and before.batches)
    return Overview(order, batches, "me", (), (), (), escalated, is_whole=True)


def lines(overview, pane=HISTORY, opened=(), width=78, **view):
    keys = frozenset((pane, g.key) for g in overview.batches.by_key.values() if g.sender in opened)
    rows = arrange(overview, FilterAndFolds(opened=keys, **view))[pane]
    drawn = []
    for at in range(len(rows.items)):
        row = rows.items[at]
        assert rows.position(row.key) == at
        line = (draw_batch if isinstance(row, BatchRow) else draw_task)(row, width)
        assert line.cell_len == width
        words = line.plain.split()
        drawn.append(" ".join(words if isinstance(row, BatchRow) else words[:-1]))  # No age.
    return drawn


def test_a_batch_is_one_row_that_opens_to_what_needs_a_person_first():
    tasks = [
        task("x1", batch=None),
        task("a2"),
        task("a3", State.FAILED),
        task("a4", State.FAILED),
        task("a5", State.SUBMITTED),
        task("a6", State.WORKING),
        task("i7", batch=None, parent_id="a2", relation="iteration"),
        task("e8", State.SUBMITTED, sender_id="eve"),
        task("r9", retry_of="a3"),
        task("x10", batch=None),
    ]
    board = overview_of(tasks, {"a5": Kind.NO_AGENT})
    ours = "ann: nov ████░░░░░░ 2/5 1 needs you · 1 failed · 1 running"
    theirs = "eve: nov ░░░░░░░░░░ 0/1 1 waiting"
    assert lines(board) == ["✓ x10", f"▸ {ours}", f"▸ {theirs}", "✓ x1"]
    assert lines(board, width=31)[1] == "▸ ann: nov 2/5 !1 ✗1 ●1"
    inside = ["✗ a4", "○ a5 no agent", "✓ a2", "└↻ ✓ i7", "✓ r9", "● a6", "✗ a3 mended"]
    assert lines(board, opened=["ann", "eve"]) == [
        *("✓ x10", f"▾ {ours}", *inside, f"▾ {theirs}", "○ e8", "✓ x1")
    ]
    assert "└↻ ✓ i7" not in lines(board, opened=["ann"], is_all_folded=True)
    assert lines(board, "inbox", ["eve"]) == [
        "▸ ann: nov 1 waiting",
        "▾ eve: nov 1 waiting",
        "○ e8",
    ]
    assert lines(board, "processing") == ["● a6"]
    assert lines(board, text="failed") == ["✗ a4", "✗ a3 mended"]

    # A stranger's retry mends nothing, and a batch that did not change is not read again.
    later = overview_of([*tasks, task("r11", retry_of="a4", sender_id="eve")], None, board)
    assert "1 failed" in lines(later)[2] and lines(later, text="a4") == ["✗ a4"]
    same = overview_of([*tasks, task("x12", batch=None)], {"a5": Kind.NO_AGENT}, board)
    assert same.batches.by_key == board.batches.by_key
    assert lines(overview_of([replace(t, batch=None) for t in tasks[:2]], None, later)) == [
        "✓ a2",
        "✓ x1",
    ]


def test_a_retry_mends_by_its_signature_and_not_by_the_sender_that_it_claims(world, ann):
    ann.add_agent(command=shell(f"test -e {world.root}/mended"))
    (world.root / "a.csv").write_text("1")
    (failed,) = (
        sent.id for sent in send_each(ann.bus, [world.root / "a.csv"], "Go", to="echo", batch="nov")
    )
    assert ann.drain()
    plain = world.plain_clone()
    plain.drop("forged", sender_id="ann", batch="nov", retry_of=failed)
    plain.answer("forged"), plain.push(), ann.sync()
    for board in read_everything(ann.bus), read_everything(ann.bus):
        rows = lines(board)
        assert "▸ ann: nov ░░░░░░░░░░ 0/1 1 failed" in rows
        assert "▸ ann (unverified): nov ██████████ 1/1" in rows
        assert board.retry_of(board.index.listing[failed]) is None
    (world.root / "mended").touch()
    retry(ann.bus, failed)
    assert ann.drain() and "▸ ann: nov ██████████ 1/1" in lines(read_everything(ann.bus))


@pytest.mark.parametrize("name", ['[red]\x1b]0;x\x07\t"\\\0', "東京" * 200, "\ud800"])
def test_any_batch_name_stays_one_inert_row(name):
    for width in (1, 20, 31, 51, 78):
        (line,) = lines(overview_of([task("a1", batch=name), task("a2", batch=name)]), width=width)
        assert line.isprintable() and (width < 31 or "2/2" in line)


async def test_a_plan_shows_its_graph_and_what_each_task_waits_for(ann, tmp_path):
    ann.add_agent()
    (tmp_path / "plan.toml").write_text(PLAN)
    send_plan(ann.bus, tmp_path / "plan.toml", "weekly")
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("›▸ weekly", "1/3", "✓ fetch", "○ sign-off (after draft)", "Inbox (2)")
        await me.sees("○ draft (needs you, after fetch)")
        await me.press("enter", "j", "j")
        await me.sees("batch weekly · draft · high priority", "after  ✓ fetch")
        await me.sees_on_one_line("○ sign-off  Sign it", "after draft")
        await me.press("escape")
        await me.sees("›▸ weekly", "History (1)")
        await me.press("T")
        await me.sees("Assign 2 of the 3 tasks of weekly to")
        rings = []
        me.app.bell = lambda: rings.append(me.app.main.board.selected_batch.is_finished)
        await me.press("j", "enter")
        await me.sees("Assigned 2 tasks")
        await me.until(lambda: rings)
        await me.sees("3/3")
        assert rings == [True]


async def test_marked_tasks_are_acted_on_together_after_one_question(world, ann):
    ids = [ann.send(f"job {name}", to="nobody") for name in "abcd"]
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("History (4)")
        await me.press("1", "g", "space", "j", "space")
        await me.sees("■ ○ job a", "■ ○ job c", "2 marked", "X Reject")
        await me.press("Y")
        await me.sees("No marked task awaits approval")
        await me.press("X")
        await me.sees("Reject 2 marked tasks?", "job a, job c")
        commits = len(world.subjects())
        await me.press("enter")
        await me.sees("Rejected 2 tasks", "Inbox (2)", "? Help")
        assert len(world.subjects()) == commits + 1
        await me.press("4", "slash", *"job", "enter")
        await me.sees("4 found")
        await me.press("asterisk", "x")
        await me.sees("Cancel 2 of the 4 marked tasks?")
        await me.press("escape", "r")
        await me.sees("Retry 2 of the 4 marked tasks?")
        await me.press("enter")
        await me.sees("6 found", "retried")
        await me.no_longer_sees("marked")
        await me.press("asterisk")
        await me.sees("6 marked")
        await me.press("x")
        await me.sees("Cancel 4 marked tasks?")
        await me.press("escape", "escape")
        await me.no_longer_sees("marked")
        await me.sees("6 found")
    assert [ann.state(id) for id in ids] == ["rejected", "submitted"] * 2


async def test_keys_typed_ahead_move_first_and_then_fill_the_retry_form(ann):
    ann.add_agent(command="false")
    older, _ = ann.send("older"), ann.send("newer")
    await asyncio.to_thread(ann.drain)
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("✗ older", "✗ newer")
        for key in ("4", "g", "j", "r", *"xq1"):
            me.app.post_message(Key(key, key))
        await me.sees("Retry: older", "xq1")
        assert me.app.main.board.selected.id == older


async def test_files_are_approved_mended_and_collected_in_a_few_keys(
    ann, bob, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    fails = "grep -q 'Count them.*bad\\.csv\\|Count them.*worse\\.csv'"
    script = f'r=$(tr -d "\\n"); echo "$r" | {fails} && {{ echo no header >&2; exit 1; }}; echo ok'
    bob.add_agent("counter", shell(script), trust=["bob"])
    files = [tmp_path / f"{name}.csv" for name in ("a", "bad", "c", "worse")]
    for file in files:
        file.write_text("city\nOslo\n")
    ann.sync()
    send_each(ann.bus, files, "Count them", to="counter", batch="nov")

    async def approve_all(question):
        async with console(bob.bus, (80, 24)) as partner:
            await partner.sees("›▸ nov", "Y approves")
            await partner.press("Y")
            await partner.sees(question, "Asked: ", "It is from ann", "counter")
            await partner.press("enter")
            await partner.sees("Approved")
        await asyncio.to_thread(bob.drain)
        await asyncio.to_thread(ann.sync)

    await approve_all("Approve 4 tasks of nov?")
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("2/4  2 failed", "✗ bad.csv", "no header")
        await me.press("enter", "j")
        for name in ("bad.csv", "worse.csv"):
            await me.sees(f"›  ✗ {name}")
            await me.press("r")
            await me.sees("Retry:", "as it was sent")
            await me.press("ctrl+u", *"Guess", "enter")
        await me.sees("2/4  2 waiting")
    await approve_all("Approve 2 of the 4 tasks of nov?")
    async with console(ann.bus, (80, 24)) as me:
        await me.sees("██████████ 4/4", "mended by a retry")
        assert "failed" not in me.screen()
        await me.press("o")
        await me.sees("Collect 4 tasks of nov into")
        await me.press("enter")
        await me.sees("Saved the outputs of 4 tasks")
    answers = {path.parent.stem: path.read_text() for path in tmp_path.glob("nov/*/answer.txt")}
    assert answers == dict.fromkeys(["a", "bad", "c", "worse"], "ok\n")
