"""agent add, list, pause, resume and remove."""

import os
import shlex
import shutil
from argparse import Namespace
from dataclasses import asdict

from pydantic import ValidationError

from a2a_tui.cli.output import say, show_json, show_table
from a2a_tui.cli.which_bus import chosen_bus
from a2a_tui.errors import InputError
from a2a_tui.local.config import AgentConfig, explain
from a2a_tui.operations.agents import AgentInfo, add_agent, list_agents, remove_agent, set_paused


def add(arguments: Namespace) -> int:
    given = vars(arguments) | {"capabilities": arguments.capability}
    try:
        agent = AgentConfig(
            **{
                name: given[name]
                for name in AgentConfig.model_fields
                if given.get(name) is not None
            }
        )
    except ValidationError as error:
        raise InputError(explain(error)) from None
    if agent.command:
        agent = agent.model_copy(update={"command": _anchored(agent.command)})
    bus = chosen_bus(arguments)
    is_published = add_agent(bus, arguments.name, agent)
    say(f"{arguments.name} answers while the console or `a2a-tui work` runs on this bus.")
    if bus.config().agents[arguments.name].paused:
        say(f"It is still paused; `a2a-tui agent resume {arguments.name}` ends that.")
    if not is_published:
        say("The remote is out of reach; the next sync publishes its manifest.")
    return 0


def list_(arguments: Namespace) -> int:
    agents = list_agents(chosen_bus(arguments))
    if arguments.json:
        show_json([{"agent_id": agent.id} | asdict(agent) for agent in agents])
    else:
        rows = ((agent.id, _where(agent), ", ".join(agent.capabilities)) for agent in agents)
        show_table(("AGENT", "RUNS", "CAPABILITIES"), rows)
    return 0


def remove(arguments: Namespace) -> int:
    remove_agent(chosen_bus(arguments), arguments.name, keep_manifest=arguments.keep_manifest)
    say(f"{arguments.name} no longer runs here.")
    return 0


def pause(arguments: Namespace) -> int:
    set_paused(chosen_bus(arguments), arguments.name, True)
    say(f"{arguments.name} is paused here: it finishes what it holds, and claims nothing new.")
    return 0


def resume(arguments: Namespace) -> int:
    set_paused(chosen_bus(arguments), arguments.name, False)
    say(f"{arguments.name} takes tasks again.")
    return 0


def _where(agent: AgentInfo) -> str:
    if not agent.local:
        return "elsewhere"
    return f"here ({agent.kind}, paused)" if agent.paused else f"here ({agent.kind})"


def _anchored(command: str) -> str:
    """A handler starts in a scratch directory, so a script named from here needs its full path."""
    words = shlex.split(command)
    anchored = list(words)
    for position, word in enumerate(words[:2]):
        is_script = "/" in word or (position == 1 and "." in word)
        if is_script and os.path.isfile(word):
            anchored[position] = os.path.abspath(word)
    if shutil.which(anchored[0]) is None:
        say(f"warning: {words[0]} is not an executable here, so tasks will fail until it is")
    return command if anchored == words else shlex.join(anchored)
