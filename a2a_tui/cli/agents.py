"""agent add, list, remove, pause, resume, trust and share."""

from argparse import Namespace

from a2a_tui.admin.agent_settings import agent_from, cautions
from a2a_tui.admin.agents import add_agent, remove_agent, set_paused, set_trust
from a2a_tui.agents.manifests import (
    AgentInfo,
    ignored_files,
    list_agents,
    other_servers,
    share_agent,
)
from a2a_tui.bus.bus import Bus
from a2a_tui.cli.output import say, show, show_json, show_table
from a2a_tui.cli.pairs import pairs
from a2a_tui.cli.which_bus import chosen_bus
from a2a_tui.errors import InputError
from a2a_tui.local.config import ANYONE, CALLERS, AgentConfig

_KEYS = ("role", "capabilities", "description", "local", "kind", "paused")


def add(arguments: Namespace) -> int:
    options = pairs("--option", arguments.option)
    agent = agent_from(vars(arguments) | {"capabilities": arguments.capability, "options": options})
    bus = chosen_bus(arguments)
    is_published = add_agent(bus, arguments.name, agent)
    agent = bus.config().agents[arguments.name]
    for caution in cautions(agent):
        say(f"warning: {caution}")
    if agent.person:
        say(f"Tasks for {arguments.name} wait for you in the console and `a2a-tui escalations`.")
    else:
        say(f"{arguments.name} answers while the console or `a2a-tui work` runs on this bus.")
    if not (agent.trusts_anyone or agent.trust):
        say("It runs your tasks, and holds others' for approval; `--trust NAME` widens that.")
    if agent.review:
        say("Each of its results waits for you in the console and `a2a-tui escalations`.")
    _tell_of_trusted_keys(bus, agent)
    if servers := other_servers(bus, bus.tip(), arguments.name):
        say(
            f"warning: {arguments.name} belongs to {', '.join(servers)}, so its manifest is "
            "unchanged, and your answers show as mismatched until they run: "
            f"a2a-tui agent share {arguments.name} {bus.me}"
        )
    if agent.paused:
        say(f"It is still paused; `a2a-tui agent resume {arguments.name}` ends that.")
    if not is_published:
        say("The remote is out of reach; the next sync publishes its manifest.")
    return 0


def list_(arguments: Namespace) -> int:
    agents = list_agents(bus := chosen_bus(arguments))
    for problem in ignored_files(bus.pending().draft):
        say(problem)
    if arguments.json:
        show_json([{"agent_id": a.id} | {key: getattr(a, key) for key in _KEYS} for a in agents])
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


def trust(arguments: Namespace) -> int:
    if arguments.only_me and arguments.senders:
        raise InputError("give senders or --only-me, not both")
    bus, changes = chosen_bus(arguments), dict[str, object]()
    if senders := [bus.me] if arguments.only_me else arguments.senders:
        changes["trust"] = senders
    if arguments.daily_cap is not None:
        changes["daily_cap"] = arguments.daily_cap or None
    agent = set_trust(bus, arguments.name, changes)
    others = [name for name in agent.trust if name != bus.me]
    whose = ANYONE if agent.trusts_anyone else ", ".join(["you", *others])
    cap = f", up to {agent.daily_cap} a day for each sender" if agent.daily_cap else ""
    show(f"{arguments.name} runs tasks unasked from {whose}{cap}")
    _tell_of_trusted_keys(bus, agent)
    return 0


def share(arguments: Namespace) -> int:
    share_agent(chosen_bus(arguments), arguments.name, arguments.participant)
    say(f"{arguments.participant} may now serve {arguments.name} too.")
    return 0


def _tell_of_trusted_keys(bus: Bus, agent: AgentConfig) -> None:
    for name in agent.trust:
        if name in (ANYONE, bus.me) or name.partition(":")[0] in CALLERS:
            continue
        if not bus.trust()[0].has(name):
            say(
                f"{name} has no key here yet, so the first to sign as {name} will be trusted. "
                f"To rule that out: a2a-tui key pin {name} PUBLIC_KEY"
            )


def _where(agent: AgentInfo) -> str:
    if not agent.local:
        return "elsewhere"
    return f"here ({agent.kind}, paused)" if agent.paused else f"here ({agent.kind})"
