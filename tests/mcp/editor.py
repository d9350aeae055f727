"""The official client, as an editor would use it."""

import os
import sys

import pytest

mcp = pytest.importorskip("mcp")


class Editor:
    """Opens the client inside the test, since anyio wants it closed by the task that opened it."""

    def __init__(self, participant, stdio=False):
        from a2a_tui.mcp.server import build_server

        self.client = mcp.Client(
            mcp.StdioServerParameters(
                command=sys.executable,
                args=["-m", "a2a_tui", "mcp"],
                cwd=participant.root,
                env=dict(os.environ),
            )
            if stdio
            else build_server(participant.bus, "mcp", participant.root)
        )

    async def __aenter__(self):
        await self.client.__aenter__()
        return self

    async def __aexit__(self, *_):
        await self.client.__aexit__(None, None, None)

    async def __call__(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text

    async def answer(self, task):
        while (view := await self("wait_for_task", id=task))["timed_out"]:
            pass
        return view["untrusted"]

    async def claim_next(self):
        task = (await self("list_inbox"))["untrusted"]["tasks"][0]
        assert task["claimable"]
        view = await self("claim_task", id=task["id"])
        return {"id": view["id"], "claim": view["claim"]}, view["untrusted"]
