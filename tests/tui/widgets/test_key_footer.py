from textual.app import App
from textual.binding import Binding
from textual.widgets import Button

from a2a_tui.tui.widgets.key_footer import KeyFooter
from tests.tui.driving import Operator


class Special(Button):
    BINDINGS = (Binding("x", "press", "Explode"),)


class Three(App):
    BINDINGS = (Binding("q", "quit", "Leave"),)

    def compose(self):
        yield from (Button("one"), Button("two"), Special("three"), KeyFooter())


async def test_its_keys_are_made_anew_only_when_they_differ():
    async with Three().run_test() as pilot:
        person, footer = Operator(pilot), pilot.app.query_one(KeyFooter)
        await person.sees(" q Leave")
        keys = list(footer.children)
        await person.press("tab")
        await footer.recompose()
        assert list(footer.children) == keys
        await person.press("tab")
        await person.sees(" x Explode", " q Leave")
        await person.press("tab")
        await person.no_longer_sees("Explode")
