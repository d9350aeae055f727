import asyncio
from typing import Any

from a2a_tui.agents.handler import Job, run_handler
from a2a_tui.local.config import own_settings


def answer(job: Job) -> dict[str, Any]:
    agent = own_settings()
    agent.kind.prepare(agent)
    from a2a_tui.agents.acp.session import converse

    return asyncio.run(converse(agent, job))


run_handler(answer)
