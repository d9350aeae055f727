import pytest

from a2a_tui.errors import InputError
from a2a_tui.tui import keys
from a2a_tui.tui.key_remapping import checked_keymap
from tests.tui.driving import console


def test_binding_ids_are_unique():
    ids = [binding.id for group in keys.SECTIONS.values() for binding in group]
    assert len(set(ids)) == len(ids)


async def test_the_footer_ends_with_help_and_quit(personal):
    async with console(personal, (80, 24)) as me:
        await me.sees("? Help  q Quit")


async def test_the_help_ends_with_the_ids_of_the_keys_of_this_screen(personal):
    async with console(personal, (80, 50)) as me:
        await me.press("a", "question_mark")
        await me.sees("Pause or resume an agent")
        await me.press("end")
        await me.sees("Ids, to change these keys", "agents.pause")


def test_a_wrong_id_is_answered_with_the_nearest_one():
    with pytest.raises(InputError, match=r"keys.task.sned is no id. Did you mean task.send\?"):
        checked_keymap({"task.sned": "n"})


def test_what_is_done_to_a_task_has_one_key_on_every_screen():
    screens = keys.TASKS, keys.BRANCHES, keys.REVIEW, keys.ATTEMPTS
    for action in ("steer", "take_over", "fix", "pull_request"):
        used = [binding.key for screen in screens for binding in screen if binding.action == action]
        assert used == [used[0]] * len(screens), action
