"""What `--help` says beyond the flags: the verbs in groups, and examples."""

from collections.abc import Mapping

GROUPS = {
    "send and follow": ("send", "iterate", "wait", "list", "show", "tree", "logs"),
    "act on a task": ("answer", "claim", "cancel", "retry", "assign", "code"),
    "decide": ("escalations", "resolve", "approve", "reject"),
    "run agents": ("agent", "work", "serve", "mcp"),
    "set up": ("init", "join", "key", "policy", "doctor", "completion"),
    "look after the bus": ("sync", "audit", "compact"),
}
EXAMPLES = {
    "a2a-tui": ("send --to data_analyst --attach orders.csv", "work --drain", "send --help"),
    "a2a-tui init": ("init team", "init team --remote git@example.com:acme/bus.git --as ann"),
    "a2a-tui join": ("join git@example.com:acme/bus.git team --as bob",),
    "a2a-tui agent add": (
        "agent add counter --command 'wc -c' --capability count",
        "agent add reviewer --person",
        "agent add writer --model ollama/llama3.2 --trust bob",
        "agent add coder --preset claude --permissions edits --repo ~/app",
    ),
    "a2a-tui send": (
        "send --to data_analyst --attach orders.csv --wait",
        "send 'SELECT * FROM orders' --to data_analyst --attach orders.csv",
        "send 'Fix the retry loop' --to coder --scope src/login.py",
        "send --file first.json second.json",
    ),
    "a2a-tui iterate": ("iterate 7b1f09aa 'Add quantiles' --wait",),
    "a2a-tui wait": ("wait 7b1f09aa --timeout 60", "wait 7b1f09aa --json"),
    "a2a-tui list": ("list --state failed", "list --search invoice --json", "list --at yesterday"),
    "a2a-tui answer": (
        "answer 7b1f09aa 'Use the figures for May'",
        "answer 7b1f09aa 'For which market?' --ask",
    ),
    "a2a-tui work": ("work --drain", "work --agent coder --jobs 3", "work --detach"),
    "a2a-tui resolve": (
        "resolve 3c9d41e0 --action requeue --dry-run",
        "resolve 3c9d41e0 --action requeue --reason 'The laptop is off'",
    ),
    "a2a-tui serve": ("serve --agent data_analyst --port 8000",),
    "a2a-tui completion": ("completion bash > ~/.local/share/bash-completion/completions/a2a-tui",),
}


def examples(command: str) -> str | None:
    lines = [f"  a2a-tui {line}" for line in EXAMPLES.get(command, ())]
    return "\n".join(["examples:", *lines]) if lines else None


def overview(about: Mapping[str, str | None]) -> str:
    lines = ["A console and worker for a task bus in a git repository."]
    lines.append("With no verb, the console opens.")
    for title, verbs in GROUPS.items():
        lines += ["", f"{title}:", *(f"  {verb:13}{about[verb]}" for verb in verbs)]
    return "\n".join(lines)
