from pathlib import Path

from a2a_tui.tui import keys
from tests.tui.driving import console

MANUAL = Path(__file__).parents[2] / "docs" / "keyboard.md"


def test_binding_ids_are_unique():
    ids = [binding.id for group in keys.SECTIONS.values() for binding in group]
    assert len(set(ids)) == len(ids)


def test_the_manual_lists_the_keys_as_they_are():
    assert keys.markdown_reference() in MANUAL.read_text(), "Run scripts/screenshots.py"


async def test_the_footer_ends_with_help_and_quit(personal):
    async with console(personal, (80, 24)) as me:
        await me.sees("? Help  q Quit")


def test_what_is_done_to_a_task_has_one_key_on_every_screen():
    screens = keys.TASKS, keys.BRANCHES, keys.REVIEW, keys.ATTEMPTS
    for action in ("steer", "take_over", "fix", "pull_request"):
        used = [binding.key for screen in screens for binding in screen if binding.action == action]
        assert used == [used[0]] * len(screens), action
