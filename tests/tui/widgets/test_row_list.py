from rich.text import Text
from textual.app import App

from a2a_tui.tui.widgets.row_list import RowList, Rows
from tests.tui.driving import Operator


class ListApp(App):
    def __init__(self):
        super().__init__()
        self.drawn = set()
        self.list = RowList(self.draw, id="list").add_class("-current")

    def draw(self, item, width):
        self.drawn.add(item)
        return Text(item)

    def compose(self):
        yield self.list


async def test_only_rows_in_view_are_drawn():
    async with ListApp().run_test(size=(30, 10)) as pilot:
        pilot.app.list.show(Rows([f"row {n}" for n in range(100_000)], str))
        await pilot.pause()
        await pilot.press("G", "k")
        await Operator(pilot).sees("›row 99998")
        assert len(pilot.app.drawn) <= 20


async def test_the_cursor_keeps_its_item_or_else_its_place():
    async with ListApp().run_test(size=(30, 10)) as pilot:
        rows = pilot.app.list
        rows.show(Rows(["a", "b", "c"], str))
        await pilot.click(rows, offset=(2, 1))
        rows.show(Rows(["new", "a", "b", "c"], str))
        assert rows.selected == "b"
        rows.show(Rows(["new", "a", "c"], str))
        assert rows.selected == "c"
        rows.show(Rows([], str))
        assert rows.selected is None
