"""Give a sandboxed assistant its sign-in and its conversation, which no set-up or check gets."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from a2a_tui.agents.assistant_kind import AssistantKind
from a2a_tui.agents.handler import TaskFailed
from a2a_tui.agents.handler_process import Command, Log
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.conversations import DIRECTORY_VARIABLE


@contextmanager
def with_assistant_home(command: Command, agent: AgentConfig, log: Log) -> Iterator[Command]:
    """Yield the handler's command, with a private home if it starts an assistant in a sandbox."""
    if not (command.policy and isinstance(agent.kind, AssistantKind)):
        yield command
        return
    from a2a_tui.agents.sign_in.private_home import private_home

    def note(line: str) -> None:
        with suppress(OSError):
            log.write(f"a2a-tui: {line}\n".encode(errors="replace"))

    run, conversation = agent.kind.assistant_run(agent), command.environment[DIRECTORY_VARIABLE]
    with ExitStack() as stack:
        try:
            making = private_home(run, Path(conversation), note, command.policy.private)
            home = stack.enter_context(making)
        except InputError as error:
            note(str(error))  # It names a path of the user's, which is not for the sender.
            raise TaskFailed("the assistant's own settings cannot be read; see the log") from None
        policy = command.policy.allowing(write=[home.directory, Path(conversation)])
        yield replace(
            command,
            environment={**command.environment, **home.variables},
            policy=replace(policy, nests=run.assistant.nests),
        )
