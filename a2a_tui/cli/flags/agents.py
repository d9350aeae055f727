"""agent, and its actions."""

from typing import Any

from a2a_tui.agents.preset.catalog import PRESETS
from a2a_tui.cli.flags.common import add_group, add_many, add_verb, count, positive, seconds


def declare(verbs: Any) -> None:
    actions = add_group(verbs, "agent", "add, list, pause or remove agents; set whom they trust")
    add = add_verb(actions, "add", "agents:add", "run an agent here and publish its manifest")
    add.add_argument("name", metavar="NAME", help="how others address it")
    kind = add.add_argument_group("its kind (choose one)")
    kind.add_argument("--command", metavar="CMD", help="reads the request on stdin; has no shell")
    kind.add_argument("--builtin", choices=["data_analyst"], help="profiles and queries tables")
    kind.add_argument("--person", action="store_true", help="you answer its tasks")
    kind.add_argument("--model", help="a language model; also the model of a builtin or a preset")
    kind.add_argument("--preset", type=str.lower, choices=list(PRESETS), help="a coding assistant")
    kind.add_argument("--acp", metavar="CMD", help="an Agent Client Protocol agent")
    kind.add_argument("--a2a", metavar="URL", help="a standard A2A agent to forward tasks to")
    kind.add_argument("--plugin", metavar="NAME", help="a kind that another package provides")
    add.add_argument("--base-url", metavar="URL", help="where the model is served")
    add.add_argument("--key-env", metavar="NAME", help="the environment variable with its key")
    add.add_argument(
        "--permissions",
        choices=["ask", "deny", "edits", "allow"],
        help="what an assistant may do (default: ask)",
    )
    add.add_argument("--role", choices=["data_analyst", "product_manager"], help="default: NAME")
    add.add_argument("--instructions", metavar="TEXT", help="for a model or an assistant")
    add_many(add, "--option", "K=V", "a setting of its kind")
    add_many(add, "--capability", "C", "a method that it takes unaddressed; * and ? are wildcards")
    add_many(add, "--trust", "SENDER", "whose tasks need no approval, besides yours; or anyone")
    about = "hold a sender's tasks for approval past N in 24 hours"
    add.add_argument("--daily-cap", metavar="N", type=positive, help=about)
    about = "hold each of its results here until you publish it"
    add.add_argument("--review", action="store_true", help=about)
    add_many(add, "--env", "NAME", "an environment variable to pass to it")
    add.add_argument("--description", metavar="TEXT", default="", help="for its manifest")
    add.add_argument("--timeout", metavar="S", type=seconds, help="for one task (default 3600)")
    add.add_argument("--lease", metavar="S", type=seconds, help="of a claim (default 300)")
    add.add_argument("--jobs", metavar="N", type=positive, help="its most tasks at a time")
    _declare_coding(add.add_argument_group("to make it a coding agent"))
    for verb, about in (("pause", "claim nothing new for an agent"), ("resume", "end a pause")):
        add_verb(actions, verb, f"agents:{verb}", about).add_argument("name", metavar="NAME")
    _declare_trust(actions)
    add_verb(actions, "list", "agents:list_", "list the agents of the bus", json=True)
    remove = add_verb(actions, "remove", "agents:remove", "stop running an agent here")
    remove.add_argument("name", metavar="NAME")
    remove.add_argument("--keep-manifest", action="store_true", help="it still runs elsewhere")


def _declare_trust(actions: Any) -> None:
    trust = add_verb(actions, "trust", "agents:trust", "show or change whose tasks run unasked")
    trust.add_argument("name", metavar="AGENT")
    trust.add_argument("senders", metavar="SENDER", nargs="*", help="the whole new list")
    trust.add_argument("--only-me", action="store_true", help="hold everyone else's tasks")
    trust.add_argument("--daily-cap", metavar="N", type=count, help="0 lifts the cap")
    share = add_verb(actions, "share", "agents:share", "let another participant serve it too")
    share.add_argument("name", metavar="AGENT")
    share.add_argument("participant", metavar="NAME")


def _declare_coding(group: Any) -> None:
    group.add_argument("--repo", metavar="PATH", help="each task gets a worktree and a branch here")
    group.add_argument("--base", metavar="REF", help="where tasks start (default: its HEAD)")
    group.add_argument("--setup", metavar="CMD", help="runs in each new worktree")
    group.add_argument("--check", metavar="CMD", help="the gate; {files} is the changed files")
    group.add_argument("--push", metavar="REMOTE", help="push each task's branch there")
    add_many(group, "--protect", "BRANCH", "one more that the agent's git may not move")
    group.add_argument(
        "--shared-checkout", action="store_true", help="no worktrees: one task at a time"
    )
