from a2a_tui.admin.detached_worker import find_detached
from a2a_tui.queries.live_logs import running_here
from a2a_tui.tui.agents.screen import AgentsScreen
from tests.support.gates import add_gated, no_detached_left
from tests.support.world import shell
from tests.tui.driving import console

SMALL = (80, 24)


async def test_agents_show_their_record_and_local_ones_are_steered(ann, bob):
    bob.add_agent("far", shell("grep -q good"), description="[bold]\x1b[2J")
    for text in ("good", "bad"):
        bob.send(text, to="far")
    bob.drain()
    bob.send("later", to="far")
    add_gated(ann)
    async with console(ann.bus, SMALL) as operator:
        await operator.press("a")
        await operator.sees("3 here · 1 remote", "0/1 idle", "50%", "···········█")
        await operator.press("j", "j", "p")
        await operator.sees("‖ paused")
        for text in ("first job", "second job"):
            bob.send(text, to="slow")
        await operator.sees("0 completed, 0 failed, 2 waiting")
        await operator.press("p")
        await operator.sees("1/1 busy", "1 waiting")
        await operator.press("plus")
        await operator.sees("2/2 busy", "first job", "second job")
        await operator.press("minus", "j")
        await operator.sees("2/1 busy", "1 completed, 1 failed, 1 waiting", "[bold]\\x1b[2J")
        await operator.press("p")
        await operator.sees("runs elsewhere")


async def test_a_result_that_is_held_for_review_keeps_nobody_busy(ann):
    ann.add_agent(review=True)
    ann.send()
    ann.drain()
    async with console(ann.bus, SMALL) as operator:
        await operator.press("a", "j")
        await operator.sees("○ 1 held", "0 busy")


async def test_read_only_changes_no_setting(ann):
    before = ann.bus.config()
    async with console(ann.bus, SMALL) as operator:
        await operator.app.push_screen(AgentsScreen(ann.bus, True))
        await operator.sees("0/1 idle")
        await operator.press("p", "plus", "escape")
        await operator.no_longer_sees("0/1 idle")
    assert ann.bus.config() == before


async def test_logs_are_paged_zoomed_and_scrolled(ann):
    lines = "".join(f"line {number}.\\n" for number in range(60))
    gate = add_gated(ann, says=lines + "x" * 90 + "tail\\n[red]東京", jobs=7)
    for number in range(7):
        ann.send(f"job {number}", to="slow")
    async with console(ann.bus, SMALL) as operator:
        await operator.press("L")
        await operator.sees("7 running here · page 1 of 2")
        await operator.until(lambda: operator.screen().count("[red]東京") == 6)
        await operator.press("space")
        await operator.sees("page 2 of 2")
        await operator.press("tab", "enter")
        await operator.sees("page 1 of 7", "line 45.", "xtail")
        await operator.press(*"kkkkkk")
        await operator.sees("line 0.", "held")
        await operator.press("G", "escape")
        gate.touch()
        await operator.sees("0 running here · page 1 of 2", "completed", "line 59.")


async def test_a_detached_worker_takes_over_and_is_found_again(ann):
    add_gated(ann)
    with no_detached_left(ann):
        async with console(ann.bus, SMALL) as operator:
            await operator.press("w", "d")
            await operator.sees("running since", "leaves new tasks")
            await operator.until(lambda: operator.app.worker.is_detached)
            task = ann.send("night job", to="slow")
            await operator.sees("night job")
            await operator.until(lambda: running_here(ann.bus))
            assert operator.app.worker.running == ()
        assert running_here(ann.bus) == {task}
        async with console(ann.bus, SMALL) as operator:
            await operator.press("w", "L")
            await operator.sees("1 running here", "at work")
            await operator.press("escape", "x")
            await operator.sees("Stop the detached worker?")
            await operator.press("enter")
            await operator.until(lambda: operator.app.worker.running == (task,))
            await operator.sees("not running")
            assert find_detached(ann.bus) is None


async def test_the_top_line_counts_paused_agents(personal):
    async with console(personal) as me:
        await me.press("a")
        await me.sees("2 here")
        await me.press("p")
        await me.sees("‖ paused")
        await me.press("escape")
        await me.sees("· 1 paused")


async def test_a_rest_shows_on_the_board_and_is_ended_with_a_key(ann):
    mark, later = ann.root.with_suffix(".mark"), '{"status": "retry-later", "message": "[b]spent"}'
    ann.add_agent(command=shell(f"mkdir {mark} && echo '{later}' || echo done"))
    ann.bus.rests.start("echo", "[b]budget", 3000)
    ann.send("the job")
    async with console(ann.bus, SMALL) as operator:
        await operator.sees("resting until", "1 resting")
        await operator.press("a", "j")
        await operator.sees("‖ resting", "[b]budget")
        await operator.press("r")
        await operator.sees("[b]spent")
        await operator.press("r")
        await operator.sees("1 completed", "0/1 idle")
