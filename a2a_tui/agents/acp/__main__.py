import asyncio
from typing import Any

from a2a_tui.agents.acp.setup import prepare
from a2a_tui.agents.handler import Job, run_handler
from a2a_tui.agents.kinds import own_settings


def answer(job: Job) -> dict[str, Any]:
    agent = prepare(own_settings())
    from a2a_tui.agents.acp.session import converse

    return asyncio.run(converse(agent, job))


run_handler(answer)
