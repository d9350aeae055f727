"""With no argument, a handler. With a task's id, it cancels that task's remote one."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from a2a_tui import extras
from a2a_tui.agents.forwarder.journal import DIRECTORY_VARIABLE, Journal
from a2a_tui.agents.handler import Job, RetryLater, TaskFailed, run_handler
from a2a_tui.local.config import own_settings
from a2a_tui.system.signals import exit_as_terminated, on_terminate

_JOURNAL = Journal(Path(os.environ[DIRECTORY_VARIABLE]))


async def forward(job: Job) -> dict[str, Any]:
    extras.require("a2a", "a2a")
    from a2a_tui.agents.forwarder.card import RateLimited
    from a2a_tui.agents.forwarder.forwarding import Forwarding
    from a2a_tui.agents.forwarder.remote import Remote

    remote = Remote(own_settings(), job.log)
    forwarding, loop = Forwarding(job, remote, _JOURNAL), asyncio.get_running_loop()

    def stop() -> None:
        """Stop forwarding.

        Without the remote's id the task can be neither resumed nor canceled, so wait.
        """
        if forwarding.is_unconfirmed:
            loop.call_later(0.05, stop)
        else:
            exit_as_terminated()

    on_terminate(loop, stop)
    try:
        async with remote.connected():
            return await forwarding.carry_out()
    except RateLimited as limit:  # The journal lets the next run go on with the same remote task.
        is_stated = limit.seconds is not None and limit.seconds > 0
        raise RetryLater(str(limit), limit.seconds if is_stated else None) from None


async def cancel(task_id: str) -> None:
    from a2a_tui.agents.forwarder.card import OutOfReach
    from a2a_tui.agents.forwarder.remote import Remote

    if (entry := _JOURNAL.find(task_id)) is None:
        return
    agent = own_settings().with_kind_settings(options={"retry_seconds": "0"})
    try:
        async with Remote(agent, print).connected() as remote:
            try:
                await remote.cancel(entry.remote_id)
            except OutOfReach:
                raise
            except TaskFailed:
                _JOURNAL.close(entry)  # It has refused, and would again.
                raise
    except TaskFailed as failure:
        sys.exit(str(failure))
    _JOURNAL.close(entry)


if sys.argv[1:]:
    asyncio.run(cancel(sys.argv[1]))
else:
    run_handler(lambda job: asyncio.run(forward(job)))
