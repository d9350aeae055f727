import socket

import httpx
import pytest

from a2a_tui.admin.gateway_processes import find_gateways, stop_gateway
from tests.gateway.serving import serving
from tests.support.a2a_agent import stock_agent
from tests.tui.driving import console


@pytest.fixture
def bus(personal):
    yield personal
    for gateway in find_gateways(personal):
        stop_gateway(personal, gateway)


def card(url):
    return httpx.get(f"{url}/.well-known/agent-card.json", trust_env=False, timeout=60).json()


async def test_a_gateway_is_started_outlives_the_console_and_is_stopped(bus):
    async with console(bus, (80, 24)) as me:
        await me.sees("No tasks")
        await me.press("A")
        await me.sees("No gateway runs")
        await me.press("n", "tab", "x", "enter")
        await me.sees("The port is a number")
        with socket.create_server(("127.0.0.1", 0)) as taken:
            await me.press("end", "ctrl+u", *str(taken.getsockname()[1]), "enter")
            await me.sees("did not start", "cannot listen")
        await me.press("ctrl+u", "enter")
        await me.sees("data_analyst  as gateway")
    (gateway,) = find_gateways(bus)
    assert card(gateway.url)["name"] == "data_analyst"

    async with console(bus, (80, 24)) as me:
        await me.sees("1 gateway")
        await me.press("A")
        await me.sees(gateway.url)
        await me.press("x")
        await me.sees("Stop this gateway?")
        await me.press("y")
        await me.sees("No gateway runs")
    assert find_gateways(bus) == []


async def test_one_from_a_shell_is_seen_until_it_is_killed(ann):
    async with console(ann.bus, read_only=True) as me:
        await me.sees("read-only")
        await me.press("A")
        with serving(ann, agent="data_analyst") as gateway:
            await me.sees(gateway.url)
            assert "Stop" not in me.screen()
        await me.sees("No gateway runs")


async def test_the_form_adds_a_standard_agent(bus):
    with stock_agent() as remote:
        async with console(bus, (80, 24)) as me:
            await me.sees("No tasks")
            await me.press("N", *"loud", "tab", "down", "end", "enter")
            await me.sees("Where its Agent Card is served")
            me.do_without_a_missing_sandbox()
            await me.press("tab")
            await me.paste(remote.url)
            await me.press("enter")
            await me.sees("loud is added")
    assert bus.config().agents["loud"].capabilities == ["shout"]
