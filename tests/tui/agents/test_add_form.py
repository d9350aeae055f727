import pytest

from a2a_tui.local.agent_kinds import KINDS, kind_named
from a2a_tui.local.config import AgentConfig, CodingSettings, CommonSettings
from a2a_tui.tui.agents import add_form
from tests.tui.driving import console


def test_the_form_offers_each_kind_its_own_settings_and_only_real_ones():
    shared = CommonSettings.model_fields.keys() | CodingSettings.model_fields.keys()
    for name in KINDS:
        shown = add_form.fields_of(name, "a repository")
        assert set(shown) - shared == kind_named(name).model_fields.keys() - {"person"}
        assert name == "person" or shown[0] == name


def test_the_trust_hint_says_what_an_empty_field_means():
    for kind, given in (
        ("command", {"command": "cat"}),
        ("person", {"person": True}),
        ("builtin", {"builtin": "data_analyst"}),
        ("builtin", {"builtin": "data_analyst", "model": "m"}),
    ):
        hint = add_form.trust_hint(kind, given.get("model", ""))
        assert hint.endswith("anyone" if AgentConfig(**given).trusts_anyone else "only you")


async def test_an_error_keeps_the_form_and_removing_asks_first(personal):
    async with console(personal, (80, 24)) as me:
        await me.sees("No tasks")
        await me.press("a", "n", *"a/b", "enter")
        await me.sees("Fill in Command")
        me.do_without_a_missing_sandbox()
        await me.press("tab", "tab", *"cat", "tab", "tab", *"x,y", "tab", *"Bo B,cy", "enter")
        await me.sees("agent name", "Bo B,cy")
        await me.press(*["shift+tab"] * 5, "backspace", "backspace", "enter")
        await me.sees("3 here")
        added = personal.config().agents["a"]
        assert (added.kind.command, added.capabilities) == ("cat", ["x", "y"])
        assert added.trust == ["Bo B", "cy"]
        await me.press("home", "x")
        await me.sees("Remove this agent?", "a no longer runs")
        await me.press("n")
        assert "a" in personal.config().agents
        await me.press("x", "y")
        await me.sees("2 here")
        assert "a" not in personal.config().agents


async def test_only_the_chosen_kind_counts_and_replacing_asks_first(personal):
    async with console(personal, (80, 24)) as me:
        await me.sees("No tasks")
        await me.press("ctrl+p", *"Add an ag")
        await me.sees("Add an agent")
        await me.press("enter")
        await me.sees("How others address it")
        await me.paste("data_analyst")
        await me.press("tab", "tab", *"cat", "shift+tab", "down", "down", "enter")
        await me.sees("Key variable")
        await me.no_longer_sees("Environment")
        await me.press("down", "down", "down", "down", "enter", "tab", "enter")
        await me.sees("Replace it?")
        await me.press("y")
        await me.sees("data_analyst is added")
    assert personal.config().agents["data_analyst"].kind.name == "person"


def test_the_form_can_ask_for_sealed_tasks():
    for choice, is_asked in zip(
        add_form.SETTINGS["sealed_only"].choices, (False, True), strict=True
    ):
        typed = {"kind": "person", "repo": "", "sealed_only": choice}
        assert AgentConfig(**add_form._settings(typed)).sealed_only is is_asked


@pytest.mark.parametrize("typed", ["2.50", "$2.50"])
async def test_a_daily_budget_is_read_with_or_without_its_sign(personal, typed):
    async with console(personal, (80, 24)) as me:
        await me.press("a", "n", *"echo", "tab", "tab", *"cat")
        me.do_without_a_missing_sandbox()
        while me.app.focused.id != "daily_budget":
            await me.press("tab")
        await me.press(*typed, "ctrl+s")
        await me.sees("echo is added")
    assert personal.config().agents["echo"].daily_budget == 2.5
