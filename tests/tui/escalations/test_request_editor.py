from tests.support.world import git, request, shell
from tests.tui.driving import console, push_files

GOOD = request("x", recipient_id="data_analyst")


async def test_edits_are_kept_until_the_request_is_valid(team, origin, plain_clone, monkeypatch):
    push_files(plain_clone, {"inbox/x.json": f"{GOOD}!!".encode("utf-16")})
    drop_a_mark = 'sed "s/!$//" "$0" > "$0.new" && mv "$0.new" "$0"'
    monkeypatch.setenv("VISUAL", shell(drop_a_mark))
    async with console(team) as me:
        await me.sees("1 needs you (c)")
        await me.press("c")
        await me.sees("Invalid request · task x", "m Mend")
        await me.press("m")
        await me.sees("Not mended")
        await me.press("m")
        await me.sees("Mended x")
    # The worker may have taken it from the inbox by now.
    assert git(origin, "show", "main^{/^Mend x}:inbox/x.json") == GOOD


async def test_a_wrong_name_is_mended_from_the_board(team, origin, monkeypatch):
    (team.root / "inbox/x.json.txt").write_text(GOOD)
    monkeypatch.setenv("VISUAL", "true")
    async with console(team) as me:
        await me.sees("1 needs you (c)")
        await me.press("1", "m")
        await me.sees("inbox/x.json.txt → inbox/x.json")
        await me.press("enter")
        await me.sees("Mended x")
    assert "Send x" in git(origin, "log", "--format=%s")
    assert not (team.root / "inbox/x.json.txt").exists()


async def test_an_invalid_manifest_is_named(team, plain_clone):
    push_files(plain_clone, {".well-known/agents/bob.json": '{"agent_id": "bob",}'})
    async with console(team) as me:
        await me.sees("bob.json is ignored: line 1: a trailing comma")
