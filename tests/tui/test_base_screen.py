import asyncio

import pytest
from textual import events
from textual.css.query import NoMatches
from textual.geometry import Offset, Size
from textual.widgets import OptionList, Static
from textual.widgets._toast import Toast

from a2a_tui.tui.agents.add_form import AddAgentForm
from tests.tui.driving import console


async def test_two_resizes_during_a_batch_do_not_chase_each_other(personal):
    async with console(personal, (80, 24)) as me:
        await me.sees("No tasks on this bus yet")
        screen, layouts = me.app.screen, []
        lay_out = screen._refresh_layout

        def counted(size=None, scroll=False):
            layouts.append(size)
            if len(layouts) < 100:  # Or a failure would never end.
                lay_out(size, scroll)

        screen._refresh_layout = counted
        with me.app.batch_update():  # As the footer does while it changes its keys.
            for size in (Size(60, 20), Size(120, 30)):
                screen.post_message(events.Resize(size, size))
                screen.call_later(lambda: None)
            await asyncio.sleep(0.2)
        await me.pilot.pause()
        assert 2 <= len(layouts) < 20


async def test_a_screen_that_is_closed_twice_takes_no_other_with_it(personal):
    async with console(personal) as me:
        await me.press("a", "question_mark")
        help_screen = me.app.screen
        help_screen.dismiss()
        help_screen.dismiss()
        assert type(me.app.screen).__name__ == "AgentsScreen"


async def test_the_help_and_the_palette_do_not_pile_up(personal):
    async with console(personal) as me:
        await me.press(*["f1", "ctrl+p"] * 4)
        assert len(me.app.screen_stack) == 3


async def test_an_empty_palette_has_no_page_to_turn(personal):
    async with console(personal) as me:
        await me.press("ctrl+p")
        await me.sees("Add an agent")
        me.app.screen.query_one(OptionList).clear_options()
        await me.press("pagedown", "pageup", "escape")
        assert len(me.app.screen_stack) == 1


async def test_a_click_beyond_a_palette_that_has_shrunk_does_nothing(personal):
    async with console(personal, (80, 24)) as me:
        await me.press("ctrl+p")
        await me.sees("Add an agent")
        me.app.screen.post_message(events.Click(None, 200, 0, 0, 0, 1, False, False, False))
        await me.pilot.pause()
        assert len(me.app.screen_stack) == 2


@pytest.mark.parametrize("going", ["app", "screen"])
@pytest.mark.parametrize("turns", [0, 1, 2, 4])
async def test_a_form_that_goes_while_it_is_built_is_no_error(personal, going, turns):
    async with console(personal, (80, 24)) as me:
        form = AddAgentForm(personal, lambda: None)
        mounted = me.app.push_screen(form)
        for _ in range(turns):
            await asyncio.sleep(0)
        if going == "app":
            me.app.exit()
            await mounted
        else:
            await form.dismiss()
            await me.press("question_mark")
            assert [type(s).__name__ for s in me.app.screen_stack] == ["BoardScreen", "Help"]
    assert not me.app.return_code


async def test_late_work_for_a_closed_screen_stops_neither_the_board_nor_the_app(personal):
    async with console(personal, (80, 24)) as me:
        await me.press("a")
        closed = me.app.screen
        await closed.dismiss()
        for node in (me.app.main, me.app):
            node.call_later(closed.query_one, "#table")
        await me.press("a")
        assert type(me.app.screen).__name__ == "AgentsScreen" and me.app.main.is_running


async def test_a_missing_widget_on_an_open_screen_is_still_an_error(personal):
    with pytest.raises(NoMatches):
        async with console(personal, (80, 24)) as me:
            me.app.main.call_later(me.app.main.query_one, "#nothing")
            await me.until(lambda: me.app.return_code)


async def test_a_click_on_text_that_has_just_gone_is_no_error(personal):
    async with console(personal, (80, 24)) as me:
        screen, text = me.app.screen, Static("Here for a moment")
        text.styles.dock = "top"
        await screen.mount(text)
        await me.sees("Here for a moment")
        x, y = text.region.offset
        with me.app.batch_update():  # No new layout comes before the click.
            await text.remove()
            screen._compositor.get_widget_and_offset_at = lambda *_: (text, Offset())
            await me.app.on_event(events.MouseDown(None, x, y, 0, 0, 1, False, False, False))
            del screen._compositor.get_widget_and_offset_at
        await me.press("a")
        assert type(me.app.screen).__name__ == "AgentsScreen"


@pytest.mark.parametrize("is_news", [False, True])
async def test_a_toast_that_expires_as_it_is_shown_gets_a_timer_that_ends(personal, is_news):
    async with console(personal, (80, 24)) as me:
        if is_news:
            me.app.main._news.tell("For a moment", 60)
        else:
            me.app.notify("For a moment", timeout=60)
        await me.until(lambda: len(me.app._notifications))
        (notification,) = me.app._notifications
        notification.raised_at -= 120
        assert notification.has_expired
        assert Toast(notification)._timeout > 0  # On any other delay, the event loop would hang.
