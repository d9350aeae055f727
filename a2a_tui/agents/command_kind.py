"""The kind of agent that is the user's own command or script."""

import shlex

from pydantic import Field

from a2a_tui.local.agent_kinds import CommandLine, Kind
from a2a_tui.local.config import AgentConfig


class CommandKind(Kind):
    name = "command"
    about = "A command or script"
    takes_role_from_name = False

    command: CommandLine = Field(
        title="Command", description="Reads the request on stdin, and prints the result"
    )

    @property
    def user_command(self) -> str:
        return self.command

    def handler_command(self) -> list[str]:
        return shlex.split(self.command)

    def handler_variables(self, agent: AgentConfig) -> dict[str, str]:
        return {}
