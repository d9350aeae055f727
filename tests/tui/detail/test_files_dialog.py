import shlex

from a2a_tui.tasks.submit import send
from tests.tui.driving import console


async def test_saving_asks_before_it_replaces(personal, orders, tmp_path, monkeypatch):
    send(personal, "Mine", attachments=[orders])
    monkeypatch.chdir(tmp_path)
    (target := tmp_path / "my_orders.csv").write_text("mine")
    async with console(personal, (80, 24)) as me:
        await me.sees("waiting for an agent")
        await me.press("o")
        await me.sees("›my orders.csv", "request")
        await me.press("s", "enter")
        await me.sees("Replace the file?")
        await me.press("n")
        await me.no_longer_sees("Replace the file?")
        assert target.read_text() == "mine"
        await me.press("enter")
        await me.sees("Replace the file?")
        await me.press("y")
        await me.sees("Saved")
    assert target.read_bytes() == orders.read_bytes()


async def test_the_pager_and_the_editor_get_inert_copies(personal, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("東京\x1b]0;title\x07")
    (tmp_path / "b.bin").write_bytes(bytes(10))
    send(personal, "Mine", attachments=[tmp_path / "a.txt", tmp_path / "b.bin"])
    monkeypatch.chdir(tmp_path)
    for variable in ("PAGER", "VISUAL"):
        monkeypatch.setenv(variable, shlex.join(["sh", "-c", f'cat "$0" > {variable}']))
    async with console(personal) as me:
        await me.sees("waiting for an agent")
        await me.press("o")
        await me.sees("›a.txt")
        for key, given in (("enter", tmp_path / "PAGER"), ("e", tmp_path / "VISUAL")):
            await me.press(key)
            await me.until(given.exists)
            assert given.read_text() == "東京\\x1b]0;title\\x07"
        await me.press("j", "enter")
        await me.sees("b.bin is not text")
