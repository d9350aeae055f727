"""Store a bus, its local state and the public surface as this release writes them.

Run `python -m scripts.store_release` in the checkout, once for each release.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from a2a_tui import __version__
from a2a_tui.admin.init_and_join import find_bus
from a2a_tui.bus.task_record import Record
from a2a_tui.cli.main import main as command_line
from a2a_tui.git.signatures import PublicKey
from a2a_tui.local import keys
from a2a_tui.local.conversations import Session
from a2a_tui.notifications.manage import targets_of
from a2a_tui.protocol import age
from a2a_tui.tasks.conversation_folder import conversation_of
from a2a_tui.tui.forms.answer import Answer, save_answer
from a2a_tui.tui.forms.saved_drafts import Draft, save_draft
from tests.release.restoring import PLACES, STORED, Restored, anns_age_key, anns_key, placeholders
from tests.support.fork_server import COMMON, run_forked
from tests.support.world import Plain, World, eventually, git, shell

_CHECKOUT = Path(__file__).parents[1]
_FOLDERS = "spool", "held", "drafts", "logs", "comments", "spending", "rests", "conversations"
_KEPT = {
    "home": (
        *("config/buses/**/*", "config/console.toml"),
        *("config/keys/*/*.pub", "config/keys/*/*.age-key"),
        *(f"state/*/{name}/**/*" for name in _FOLDERS),
        *("state/*/runs/*.json", "state/*/notify/*.json", "state/*/bus-identity.json"),
    ),
    "clone": ("clone.json",),
    "ledger": ("*.json", "*.details"),
}
_USAGE = {"usage": {"input_tokens": 100, "output_tokens": 20, "cost_usd": 0.25}}
_LIMIT = {"status": "retry-later", "seconds": 3600, "message": "Out of credit"}
_LIMITED = f"""cat "$A2A_OUTPUT_DIR/half.txt" || echo '{json.dumps(_LIMIT | _USAGE)}'"""
_PLAN = """task = [
  {name = "count", text = "count", to = "paid"},
  {name = "sum", text = "sum", to = "guarded", after = ["count"], priority = "low"},
  {name = "sign", text = "sign", to = "paid", after = ["sum"], priority = "high"},
]"""
_AGENTS = {
    "guarded": ["--command", "echo done"],
    "writer": ["--command", shell('echo A draft > "$A2A_OUTPUT_DIR/draft.txt"'), "--review"],
    "asker": [
        "--command",
        shell("""grep -q Blue || echo '{"status": "input-required", "question": "Colour?"}'"""),
    ],
    "coder": [
        *("--command", shell("echo coded > notes.txt"), "--repo", "shop"),
        *("--merge-check", "grep -q tested notes.txt"),
    ],
    "rival": [
        *("--command", shell(f"echo other > notes.txt; echo '{json.dumps(_USAGE)}'")),
        *("--repo", "shop"),
    ],
    "paid": [
        *("--command", shell(f"echo '{json.dumps(_USAGE)}'")),
        *("--daily-budget", "5", "--share-progress"),
    ],
    "limited": ["--command", shell(_LIMITED)],
    "vault": [
        *("--command", shell('cp "$A2A_INPUT_DIR"/* "$A2A_OUTPUT_DIR"; echo For your eyes')),
        *("--sealed-only", "--trust", "bob"),
    ],
    "confined": [
        *("--command", "echo done", "--sandbox", "--allow-read", "shop"),
        *("--allow-host", "example.invalid:443", "--memory", "1G"),
    ],
    "fragile": ["--command", shell('[ -z "$DIE" ] || kill -9 "$DIE"'), "--env", "DIE"],
}
_NO_PROCESS = 2**22 + 1


def participant(root, name):
    """Runs the command line on a machine with no name of its own."""

    def run(*arguments, status=0, **variables):
        bus = [] if arguments[0] in ("init", "join") else ["--bus", name]
        home = {"A2A_TUI_HOME": str(root / ("home" if name == "ann" else f"{name}-home"))}
        done = run_forked(
            ["scripts.store_release", name, *bus, *arguments],
            root,
            env=os.environ | home | {"PYTHONPATH": str(_CHECKOUT)} | variables,
            imports=(COMMON, "tests.release.restoring", "a2a_tui.tui.forms.answer"),
        )
        assert done.returncode == status, (arguments, done.stderr)
        return done.stdout

    return run


def act_as(name, *arguments):
    socket.gethostname = lambda: f"{name}s-machine"
    if "DIE" in os.environ:  # A handler's parent is its keeper, so it is told the worker's id.
        os.environ["DIE"] = str(os.getpid())
    if name == "ann":
        key, private = anns_key()
        keys.new_pair = lambda: (PublicKey.of_ed25519(key.public_key().public_bytes_raw()), private)
        age.new_identity = lambda: (anns_age_key(), age.recipient_of(anns_age_key()))
    return command_line(arguments)


def live(world):
    """Leaves something of each kind that is stored."""
    ann, bob = participant(world.root, "ann"), participant(world.root, "bob")
    git(world.root, "init", "-b", "main", "shop")
    (shop := Plain(world.root / "shop")).write("notes.txt", "empty\n")
    shop.commit("Start")
    (world.root / "orders.csv").write_text("item,price\ntea,2\njam,4\n")
    git(world.remote, "symbolic-ref", "HEAD", "refs/heads/main")
    ann("init", "ann", "--remote", str(world.remote), "--as", "ann")
    for name, flags in _AGENTS.items():
        ann("agent", "add", name, *flags)
    bob("join", str(world.remote), "bob", "--as", "bob")

    ann("send", "To be compacted", "--to", "guarded", "--id", "old")
    ann("work", "--drain")
    ann("compact", "--keep", "0")
    bob("send", "--to", "data_analyst", "--attach", "orders.csv", "--id", "profile")
    for task_id in ("approved", "refused", "waiting", "unapproved"):
        bob("send", "From a partner", "--to", "guarded", "--id", task_id)
    for task_id, agent in (("reviewed", "writer"), ("asking", "asker"), ("coded", "coder")):
        ann("send", "From the owner", "--to", agent, "--id", task_id)
    ann("approve", "approved", "--reason", "As agreed")
    ann("reject", "refused", "--reason", "Not agreed")
    ann("work", "--drain")
    bob("sync")
    bob("iterate", "profile", "Look at price")
    bob("send", "Ship on Friday?", "--to", "product_manager", "--id", "mine")
    ann("work", "--drain")
    ann("claim", "mine")
    ann("agent", "pause", "guarded")
    ann("approve", "waiting")
    add_plans_and_code(world, ann, bob)
    add_seals_and_partners(world, ann, bob)
    work_and_notify(world, ann)
    ann("code", "comment", "coded", "notes.txt:1", "Say more")
    ann("code", "merge", "coded", "--checked", status=1)
    ann("compact", "--auto", "--keep", "200")
    ann("policy", "--push-rate", "600")
    ann("send", "Its worker dies", "--to", "fragile", "--id", "crashed")
    ann("work", "--once", status=-9, DIE="1")
    (world.root / "checkpoint").write_text(ann("audit", "checkpoint"))
    world.go_down()
    ann("send", "--to", "data_analyst", "--attach", "orders.csv", "--id", "offline")
    ann("send", "Hush again", "--to", "vault", "--attach", "pay.csv", "--id", "sealed-offline")
    ann("send", "--to", "guarded", "--batch", "files", "--each", "orders.csv", "plan.toml")
    world.come_up()

    bus = find_bus(world.root / "ann")
    choices = {"batch": "week", "priority": "high", "after": "waiting", "seal": True}
    save_draft(bus, Draft(recipient="guarded", text="Half a request", readers="bob", **choices))
    # Only an assistant leaves these two, and none need be installed here.
    (kept := bus.rests.kept_files("limited", "later")).mkdir(parents=True)
    (kept / "half.txt").write_text("Half done")
    conversation = conversation_of(bus, bus.tip(), [Record(bus.tip(), "coded")], "coder")
    conversation.save("coded", Session("claude", "first-session", "coded"))
    save_answer(bus, Answer("mine", "answer", "Half an answer"))
    preferences = 'theme = "nord"\nnotify = "none"\n\n[keys]\ntask.send = "n"\n'
    (world.root / "home/config/console.toml").write_text(preferences)


def add_plans_and_code(world, ann, bob):
    """`guarded` is paused by now, so what comes after its tasks goes on waiting."""
    (world.root / "plan.toml").write_text(_PLAN)
    ann("send", "--plan", "plan.toml", "--batch", "week")
    ann("send", "attempt", "--to", "coder", "--also", "rival", "--batch", "attempts")
    ann("send", "Meets a limit", "--to", "limited", "--id", "later")
    ann("send", "Goes astray", "--to", "guarded", "--id", "astray")
    ann("steer", "astray", "steered")
    bob("sync")
    bob("send", "Comes next", "--to", "guarded", "--after", "waiting", "--id", "advance")
    ann("sync")
    ann("approve", "advance")


def add_seals_and_partners(world, ann, bob):
    (world.root / "pay.csv").write_text("name,salary\nzoe,900\n")
    bob("send", "Hush", "--to", "vault", "--seal", "--attach", "pay.csv", "--id", "sealed")
    eve = participant(world.root, "eve")
    eve("join", str(world.remote), "eve", "--as", "eve")
    eve("agent", "add", "eves", "--command", "echo done")
    eve("send", "From one who leaves", "--to", "guarded", "--id", "removed")
    ann("sync")
    ann("partner", "remove", "eve", "--reason", "The contract has ended")


def work_and_notify(world, ann):
    """A target hears only of what happens after it is added, and no worker waits for it."""
    ann("notify", "add", "log", "--command", f"tee -a {world.root}/told.jsonl")
    ann("send", "Told once", "--to", "product_manager", "--id", "told")
    ann("work", "--drain")
    targets = targets_of(find_bus(world.root / "ann"))
    eventually(lambda: (backlog := targets.backlog("log")).sent_at and not backlog.waiting)


def store(world, release):
    release.mkdir(parents=True)
    settings = git(world.root / "ann", "config", "--local", "--get-regexp", r"^a2a\.")
    check_nameless(world, settings)
    (release / "git-settings").write_text(f"{settings}\n")
    shutil.copyfile(world.root / "checkpoint", release / "checkpoint")
    for name, repository in (("bus", world.remote), ("shop", world.root / "shop")):
        refs = git(repository, "for-each-ref", "--format=%(refname)").split()
        git(repository, "bundle", "create", str(release / f"{name}.bundle"), *refs)
        every_object = ["git", "cat-file", "--batch", "--batch-all-objects"]
        objects = subprocess.check_output(every_object, cwd=repository)
        check_nameless(world, objects.decode(errors="replace"))
    for run in world.root.glob("home/state/*/runs/*.json"):
        run.write_text(json.dumps(json.loads(run.read_text()) | {"pid": _NO_PROCESS}))
    for folder, patterns in _KEPT.items():
        place = world.root / PLACES[folder]
        for path in (path for pattern in patterns for path in place.glob(pattern)):
            if path.is_dir():
                continue
            content = path.read_bytes()
            if not zipfile.is_zipfile(path):
                for placeholder, value in placeholders(world.root).items():
                    content = content.replace(value, placeholder)
            check_nameless(world, content.decode(errors="replace"))
            (target := release / folder / path.relative_to(place)).parent.mkdir(
                parents=True, exist_ok=True
            )
            target.write_bytes(content)


def check_nameless(world, text):
    places = str(world.root), str(_CHECKOUT), sys.prefix, f'"{socket.gethostname()}"'
    for word in (*places, "PRIVATE KEY", "AGE-SECRET-KEY"):
        assert word not in text, f"{word} would be stored"


def new_world(scratch, name):
    (root := Path(scratch).resolve() / name).mkdir()
    os.environ["A2A_TUI_HOME"] = str(root / "home")
    return World(root)


def main():
    from tests.release.surface import surface  # Too slow to load for each command.

    if (release := STORED / __version__).exists():
        sys.exit(f"{__version__} is stored already, and must not change")
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        live(world := new_world(scratch, "first"))
        store(world, made := Path(scratch, __version__))
        lines = sorted(surface(Restored(new_world(scratch, "again"), made)))
        (made / "surface.txt").write_text("".join(f"{line}\n" for line in lines))
        shutil.move(made, release)  # Last, so that a failure leaves nothing.


if __name__ == "__main__":
    sys.exit(act_as(*sys.argv[1:]) if sys.argv[1:] else main())
