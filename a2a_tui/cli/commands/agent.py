"""`agent`: add, list, remove, pause, resume, trust, confine and share agents."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from typing import Any

from a2a_tui.admin.agent_sandbox import (
    command_to_confine,
    confine,
    lost_sandbox_warning,
    needs_of_commands,
    unconfine,
    unconfined_warning,
)
from a2a_tui.admin.agents import (
    add_agent,
    agent_from,
    cautions,
    end_rest,
    remove_agent,
    set_paused,
    set_trust,
)
from a2a_tui.agents.describe_reach import describe_reach, sandbox_name
from a2a_tui.agents.manifests import (
    AgentInfo,
    agents_in,
    ignored_files,
    name_clash_warning,
    share_agent,
)
from a2a_tui.agents.preset.catalog import PRESETS
from a2a_tui.agents.rest_notices import resting_until, timestamp
from a2a_tui.agents.sandbox_policy import why_unenforceable
from a2a_tui.bus.bus import Bus
from a2a_tui.bus.task_record import Record
from a2a_tui.cli.arguments import (
    add_action,
    add_actions,
    add_bus,
    add_examples,
    add_many,
    count,
    dollars,
    key_values,
    positive,
    seconds,
)
from a2a_tui.cli.open_bus import open_chosen_bus, tell_if_out_of_date
from a2a_tui.cli.output import say, show, show_json, show_table
from a2a_tui.cli.task_text import usage_json
from a2a_tui.errors import InputError
from a2a_tui.local.agent_kinds import settings_of_all_kinds
from a2a_tui.local.config import ANYONE, CALLERS, AgentConfig
from a2a_tui.queries.agent_activity import Spend, spend_of
from a2a_tui.queries.live_progress import Progress, progress_here
from a2a_tui.queries.presence import queue_in_words, seen_in_words, with_presence
from a2a_tui.queries.usage_sums import usage_by_agent
from a2a_tui.text import listed, one_line, short_id
from a2a_tui.trust.accept_answers import accept_answers

_KEYS = ("role", "capabilities", "description", "local", "kind", "paused", "sealed_only")
_IF_ANY = ("BY", "SEEN", "WAITING", "SANDBOX", "TODAY", "IN ALL")


def declare_agent(verb: ArgumentParser) -> None:
    add_bus(verb)
    actions = add_actions(verb, required=True)
    _declare_add(actions)
    _declare_pausing(actions)
    _declare_trust(actions)
    _declare_sandbox_verb(actions)
    add_action(actions, "list", list_, "list the agents of the bus", json=True)
    action = add_action(actions, "remove", remove, "stop running an agent here")
    action.add_argument("name", metavar="NAME")
    action.add_argument("--keep-manifest", action="store_true", help="it still runs elsewhere")


def _declare_add(actions: Any) -> None:
    action = add_action(actions, "add", add, "run an agent here and publish its manifest")
    action.add_argument("name", metavar="NAME", help="how others address it")
    kind = action.add_argument_group("its kind (choose one)")
    kind.add_argument("--command", metavar="CMD", help="reads the request on stdin; has no shell")
    kind.add_argument("--builtin", choices=["data_analyst"], help="profiles and queries tables")
    kind.add_argument("--person", action="store_true", help="you answer its tasks")
    kind.add_argument("--model", help="a language model; also the model of a builtin or a preset")
    kind.add_argument("--preset", type=str.lower, choices=list(PRESETS), help="a coding assistant")
    kind.add_argument("--acp", metavar="CMD", help="an Agent Client Protocol agent")
    kind.add_argument("--a2a", metavar="URL", help="a standard A2A agent to forward tasks to")
    kind.add_argument("--plugin", metavar="NAME", help="a kind that another package provides")
    action.add_argument("--base-url", metavar="URL", help="where the model is served")
    action.add_argument("--key-env", metavar="NAME", help="the environment variable with its key")
    action.add_argument(
        "--permissions",
        choices=["ask", "deny", "edits", "allow"],
        help="what an assistant may do (default: ask)",
    )
    action.add_argument("--role", choices=["data_analyst", "product_manager"], help="default: NAME")
    action.add_argument("--instructions", metavar="TEXT", help="for a model or an assistant")
    add_many(action, "--option", "K=V", "a setting of its kind")
    add_many(
        action, "--capability", "C", "a method that it takes unaddressed; * and ? are wildcards"
    )
    add_many(action, "--trust", "SENDER", "whose tasks need no approval, besides yours; or anyone")
    about = "hold a sender's tasks for approval past N in 24 hours"
    action.add_argument("--daily-cap", metavar="N", type=positive, help=about)
    about = "rest until midnight once it has reported this cost in a day; running tasks finish"
    action.add_argument("--daily-budget", metavar="USD", type=dollars, help=about)
    about = "hold each of its results here until you publish it"
    action.add_argument("--review", action="store_true", help=about)
    about = "ask senders to seal its tasks, and take no others"
    action.add_argument("--sealed-only", action="store_true", help=about)
    about = "let everyone on the bus see one line of what it is doing, unless the task is sealed"
    action.add_argument("--share-progress", action="store_true", help=about)
    add_many(action, "--env", "NAME", "an environment variable to pass to it")
    action.add_argument("--description", metavar="TEXT", default="", help="for its manifest")
    action.add_argument("--timeout", metavar="S", type=seconds, help="for one task (default 3600)")
    about = "how long its claim may go unrenewed before it is stale (default 300)"
    action.add_argument("--lease", metavar="S", type=seconds, help=about)
    action.add_argument("--jobs", metavar="N", type=positive, help="its most tasks at a time")
    _declare_remaining_settings(action)
    _declare_sandbox(action.add_argument_group("to confine it (each implies --sandbox)"))
    _declare_coding(action.add_argument_group("to make it a coding agent"))
    add_examples(
        action,
        "agent add counter --command 'wc -c' --capability count",
        "agent add reviewer --person",
        "agent add writer --model ollama/llama3.2 --trust bob",
        "agent add coder --preset claude --permissions edits --repo ~/app",
    )


def _declare_pausing(actions: Any) -> None:
    about = "claim nothing new for an agent"
    add_action(actions, "pause", pause, about).add_argument("name", metavar="NAME")
    about = "end a pause, or a rest at a usage limit"
    add_action(actions, "resume", resume, about).add_argument("name", metavar="NAME")


def _declare_trust(actions: Any) -> None:
    action = add_action(actions, "trust", trust, "show or change whose tasks run unasked")
    action.add_argument("name", metavar="AGENT")
    action.add_argument("senders", metavar="SENDER", nargs="*", help="the whole new list")
    action.add_argument("--only-me", action="store_true", help="hold everyone else's tasks")
    action.add_argument("--daily-cap", metavar="N", type=count, help="0 lifts the cap")
    action = add_action(actions, "share", share, "let another participant serve it too")
    action.add_argument("name", metavar="AGENT")
    action.add_argument("participant", metavar="NAME")
    action = add_action(actions, "accept", accept, "stand behind answers that another gave as it")
    action.add_argument("name", metavar="AGENT")
    action.add_argument("ids", metavar="ID", nargs="+", help="the tasks that they answered")
    action.add_argument("--reason", metavar="TEXT", default="", help="kept with the decision")


def _declare_sandbox_verb(actions: Any) -> None:
    action = add_action(actions, "sandbox", sandbox, "confine an agent, or let it reach more")
    action.add_argument("name", metavar="AGENT")
    _declare_allowances(action)
    about = "first forget the paths, hosts and memory that it was given"
    action.add_argument("--reset", action="store_true", help=about)
    action.add_argument("--off", action="store_true", help="let it reach everything that you can")
    add_examples(action, "agent sandbox coder", "agent sandbox coder --allow-host pypi.org")


def _declare_remaining_settings(action: ArgumentParser) -> None:
    """Add a plain flag for each setting of a kind that has no flag of its own above."""
    declared = {flag.dest for flag in action._actions} | {"options"}
    for name, field in settings_of_all_kinds().items():
        if name not in declared:
            how = "store_true" if field.annotation is bool else "store"
            action.add_argument(f"--{name.replace('_', '-')}", action=how, help=field.description)


def _declare_sandbox(group: Any) -> None:
    about = "keep it, its set-up and its checks to the task's files"
    group.add_argument("--sandbox", action="store_true", help=about)
    _declare_allowances(group)


def _declare_allowances(group: Any) -> None:
    add_many(group, "--allow-read", "PATH", "one more file or folder that it may read")
    add_many(group, "--allow-write", "PATH", "one more that it may change")
    add_many(group, "--allow-host", "HOST[:PORT]", "one more host that it may reach")
    group.add_argument("--memory", metavar="SIZE", help="its most memory, such as 2G")


def _declare_coding(group: Any) -> None:
    group.add_argument("--repo", metavar="PATH", help="each task gets a worktree and a branch here")
    group.add_argument("--base", metavar="REF", help="where tasks start (default: its HEAD)")
    group.add_argument("--setup", metavar="CMD", help="runs in each new worktree")
    group.add_argument("--check", metavar="CMD", help="the gate; {files} is the changed files")
    group.add_argument(
        "--merge-check", metavar="CMD", help="checks the whole merged tree (default: the gate)"
    )
    group.add_argument("--push", metavar="REMOTE", help="push each task's branch there")
    add_many(group, "--protect", "BRANCH", "one more that the agent's git may not move")
    group.add_argument(
        "--shared-checkout", action="store_true", help="no worktrees: one task at a time"
    )


def add(arguments: Namespace) -> int:
    options = key_values("--option", arguments.option)
    agent = agent_from(vars(arguments) | {"capabilities": arguments.capability, "options": options})
    bus = open_chosen_bus(arguments)
    before = bus.config().agents.get(arguments.name)
    is_published = add_agent(bus, arguments.name, agent)
    agent = bus.config().agents[arguments.name]
    for caution in cautions(agent):
        say(f"warning: {caution}")
    if agent.kind.is_person:
        say(f"Tasks for {arguments.name} wait for you in the console and `a2a-tui escalations`.")
    else:
        say(f"{arguments.name} answers while the console or `a2a-tui work` runs on this bus.")
    if not (agent.trusts_anyone or agent.trust):
        say("It runs your tasks, and holds others' for approval; `--trust NAME` widens that.")
    if agent.review:
        say("Each of its results waits for you in the console and `a2a-tui escalations`.")
    if agent.sealed_only:
        say("Its tasks are sealed as they are sent. One that comes in the clear does not run.")
    if agent.share_progress and not agent.kind.is_person:
        say("Its latest action or line of log goes into the bus's history as a lease is renewed.")
    if (rest := bus.rests.of(arguments.name)).is_on:
        say(f"It is {resting_until(rest.until)}: {rest.why}.")
    elif agent.daily_budget and agent.kind.may_report_cost:
        say("At its daily budget it rests until midnight. Tasks that run then go on to their end.")
    if agent.sandbox:
        say(f"It can reach {describe_reach(agent)}.")
    _warn_about_sandbox(bus, arguments.name, agent)
    if lost := lost_sandbox_warning(bus, arguments.name, before):
        say(f"warning: {lost}")
    _tell_of_trusted_keys(bus, agent)
    if clash := name_clash_warning(bus, arguments.name):
        say(f"warning: {clash}")
    if agent.paused:
        say(f"It is still paused; `a2a-tui agent resume {arguments.name}` ends that.")
    if not is_published:
        say("The remote is out of reach; the next sync publishes its manifest.")
    return 0


def list_(arguments: Namespace) -> int:
    draft = (bus := open_chosen_bus(arguments)).pending().draft
    tell_if_out_of_date(bus)
    agents = with_presence(bus, draft, agents_in(bus, draft))
    for problem in ignored_files(draft):
        say(problem)
    in_all = usage_by_agent(bus)
    spends = {agent.id: spend_of(bus, agent, in_all.get(agent.id)) for agent in agents}
    running = _running_by_agent(bus)
    sandboxes = {name: sandbox_name(bus, agent) for name, agent in bus.config().agents.items()}
    if arguments.json:
        show_json([_as_json(a, spends[a.id], running[a.id], sandboxes.get(a.id)) for a in agents])
        return 0
    columns = {
        "AGENT": [agent.id for agent in agents],
        "RUNS": [_where(agent) for agent in agents],
        "BY": [listed(agent.presence.owners, 2) for agent in agents],
        "SEEN": [seen_in_words(agent.presence) for agent in agents],
        "WAITING": [queue_in_words(agent.presence) for agent in agents],
        "SANDBOX": [sandboxes.get(agent.id) or "" for agent in agents],
        "TODAY": [spend.today_in_words for spend in spends.values()],
        "IN ALL": [spend.in_all.brief if spend.in_all else "" for spend in spends.values()],
        "CAPABILITIES": [", ".join(agent.capabilities) for agent in agents],
    }
    columns = {k: cells for k, cells in columns.items() if any(cells) or k not in _IF_ANY}
    show_table(list(columns), zip(*columns.values(), strict=True))
    if rows := [_running_row(name, each) for name in sorted(running) for each in running[name]]:
        show("")
        show_table(("RUNNING", "AGENT", "SILENT", "FILES", "SO FAR", "ACTION"), rows)
    return 0


def remove(arguments: Namespace) -> int:
    remove_agent(open_chosen_bus(arguments), arguments.name, keep_manifest=arguments.keep_manifest)
    say(f"{arguments.name} no longer runs here.")
    return 0


def pause(arguments: Namespace) -> int:
    set_paused(open_chosen_bus(arguments), arguments.name, True)
    say(f"{arguments.name} is paused here: it finishes what it holds, and claims nothing new.")
    return 0


def resume(arguments: Namespace) -> int:
    set_paused(bus := open_chosen_bus(arguments), arguments.name, False)
    end_rest(bus, arguments.name)
    say(f"{arguments.name} takes tasks again.")
    return 0


def trust(arguments: Namespace) -> int:
    if arguments.only_me and arguments.senders:
        raise InputError("give senders or --only-me, not both")
    bus, changes = open_chosen_bus(arguments), dict[str, object]()
    if senders := [bus.me] if arguments.only_me else arguments.senders:
        changes["trust"] = senders
    if arguments.daily_cap is not None:
        changes["daily_cap"] = arguments.daily_cap or None
    agent = set_trust(bus, arguments.name, changes)
    others = [name for name in agent.trust if name != bus.me]
    whose = ANYONE if agent.trusts_anyone else ", ".join(["you", *others])
    cap = f", up to {agent.daily_cap} a day for each sender" if agent.daily_cap else ""
    show(f"{arguments.name} runs tasks unasked from {whose}{cap}")
    _warn_about_sandbox(bus, arguments.name, agent)
    _tell_of_trusted_keys(bus, agent)
    return 0


def sandbox(arguments: Namespace) -> int:
    name, memory, reset = arguments.name, arguments.memory, arguments.reset
    more = {key: getattr(arguments, key) for key in ("allow_read", "allow_write", "allow_host")}
    if arguments.off and (memory or any(more.values())):
        raise InputError("--off lifts every limit, so give nothing to allow with it")
    bus = open_chosen_bus(arguments)
    agent = unconfine(bus, name) if arguments.off else confine(bus, name, more, memory, reset=reset)
    show(f"From its next task on, {name} can reach {describe_reach(agent)}.")
    _warn_about_sandbox(bus, name, agent)
    return 0


def share(arguments: Namespace) -> int:
    share_agent(open_chosen_bus(arguments), arguments.name, arguments.participant)
    say(f"{arguments.participant} may now serve {arguments.name} too.")
    say(f"Whatever they signed as {arguments.name} before now counts as well.")
    return 0


def accept(arguments: Namespace) -> int:
    bus, agent = open_chosen_bus(arguments), arguments.name
    for task_id, names in accept_answers(bus, agent, arguments.ids, arguments.reason).items():
        say(f"What {', '.join(names)} signed as {agent} in {task_id} now counts.")
    return 0


def _warn_about_sandbox(bus: Bus, name: str, agent: AgentConfig) -> None:
    if warning := unconfined_warning(bus, name, agent):
        say(f"warning: {warning}")
    elif why := why_unenforceable(bus, agent):
        say(f"warning: {name} cannot be confined here, so it runs no task: {why}")
    elif agent.sandbox and any((lacking := needs_of_commands(agent)).values()):
        command = command_to_confine(bus, name, lacking)
        say(f"Its set-up or checks may need more than its sandbox allows. To allow it: {command}")


def _tell_of_trusted_keys(bus: Bus, agent: AgentConfig) -> None:
    for name in agent.trust:
        if name in (ANYONE, bus.me) or name.partition(":")[0] in CALLERS:
            continue
        if not bus.trust()[0].has(name):
            say(
                f"{name} has no key here yet, so the first to sign as {name} will be trusted. "
                f"To rule that out: a2a-tui key pin {name} PUBLIC_KEY"
            )


def _running_by_agent(bus: Bus) -> dict[str, list[Progress]]:
    tip, found = bus.tip(), defaultdict(list)
    for task_id, progress in sorted(progress_here(bus).items()):
        if claim := Record(tip, task_id).claim:
            found[claim.agent].append(progress)
    return found


def _running_row(agent: str, progress: Progress) -> tuple[str, ...]:
    return (
        short_id(progress.task_id),
        agent,
        progress.silence.removeprefix("silent "),
        "" if progress.files is None else f"{len(progress.files):,}",
        progress.usage.brief if progress.usage else "",
        one_line(progress.action, 100),
    )


def _as_json(
    agent: AgentInfo, spend: Spend, running: list[Progress], mechanism: str | None
) -> dict[str, object]:
    fields = {"agent_id": agent.id} | {key: getattr(agent, key) for key in _KEYS}
    owners, last_seen, waiting, waiting_since, stalled = agent.presence
    return fields | {
        "owners": owners,
        "last_seen": timestamp(last_seen) if last_seen else None,
        "waiting": waiting,
        "waiting_since": timestamp(waiting_since) if waiting_since else None,
        "stalled": stalled,
        "resting_until": agent.rests_until and timestamp(agent.rests_until),
        "usage": usage_json(spend.in_all),
        "usage_today": usage_json(spend.today.usage),
        "daily_budget": spend.budget,
        "running": [progress.as_json() for progress in running],
        "sandbox": mechanism,
    }


def _where(agent: AgentInfo) -> str:
    rest = agent.rests_until and resting_until(agent.rests_until)
    facts = agent.kind, agent.sealed_only and "sealed only", agent.paused and "paused", rest
    notes = ", ".join(str(note) for note in facts if note)
    return ("here" if agent.local else "elsewhere") + (f" ({notes})" if notes else "")
