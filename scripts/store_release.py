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
from a2a_tui.cli.main import main as command_line
from a2a_tui.git.signatures import PublicKey
from a2a_tui.local import keys
from a2a_tui.tui.forms.answer import Answer, save_answer
from a2a_tui.tui.forms.saved_drafts import Draft, save_draft
from tests.release.restoring import PLACES, ROOT, STORED, Restored, anns_key
from tests.support.world import Plain, World, git, shell

_KEPT = {
    "home": (
        *("config/buses/*", "config/keys/*/*.pub", "config/console.toml"),
        *(f"state/*/{name}/*.*" for name in ("spool", "held", "drafts", "logs")),
        "state/*/runs/*.json",
    ),
    "clone": ("clone.json",),
    "ledger": ("*.json",),
}
_AGENTS = {
    "guarded": ["--command", "echo done"],
    "writer": ["--command", shell('echo A draft > "$A2A_OUTPUT_DIR/draft.txt"'), "--review"],
    "asker": [
        "--command",
        shell("""grep -q Blue || echo '{"status": "input-required", "question": "Colour?"}'"""),
    ],
    "coder": ["--command", shell("echo coded > notes.txt"), "--repo", "shop"],
    "fragile": ["--command", shell('[ -z "$DIE" ] || kill -9 "$DIE"'), "--env", "DIE"],
}
_NO_PROCESS = 2**22 + 1


def participant(root, name):
    """Runs the command line on a machine with no name of its own."""

    def run(*arguments, status=0, **variables):
        bus = [] if arguments[0] in ("init", "join") else ["--bus", name]
        home = {"A2A_TUI_HOME": str(root / ("home" if name == "ann" else f"{name}-home"))}
        done = subprocess.run(
            [sys.executable, "-m", "scripts.store_release", name, *bus, *arguments],
            cwd=root,
            env=os.environ | home | {"PYTHONPATH": str(Path(__file__).parents[1])} | variables,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert done.returncode == status, arguments
        return done.stdout

    return run


def act_as(name, *arguments):
    socket.gethostname = lambda: f"{name}s-machine"
    if "DIE" in os.environ:  # A handler's parent is its keeper, so it is told the worker's id.
        os.environ["DIE"] = str(os.getpid())
    if name == "ann":
        key, private = anns_key()
        keys.new_pair = lambda: (PublicKey.of_ed25519(key.public_key().public_bytes_raw()), private)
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
    ann("send", "Its worker dies", "--to", "fragile", "--id", "crashed")
    ann("work", "--once", status=-9, DIE="1")
    (world.root / "checkpoint").write_text(ann("audit", "checkpoint"))
    world.go_down()
    ann("send", "--to", "data_analyst", "--attach", "orders.csv", "--id", "offline")
    world.come_up()

    bus = find_bus(world.root / "ann")
    save_draft(bus, Draft(recipient="guarded", text="Half a request"))
    save_answer(bus, Answer("mine", "answer", "Half an answer"))
    preferences = 'theme = "nord"\nnotify = "none"\n\n[keys]\ntask.send = "n"\n'
    (world.root / "home/config/console.toml").write_text(preferences)


def store(world, release):
    release.mkdir(parents=True)
    shutil.copyfile(world.root / "checkpoint", release / "checkpoint")
    for name, repository in (("bus", world.remote), ("shop", world.root / "shop")):
        refs = git(repository, "for-each-ref", "--format=%(refname)").split()
        git(repository, "bundle", "create", str(release / f"{name}.bundle"), *refs)
        check_nameless(world, git(repository, "log", "--all", "--patch", "--format=fuller"))
    for run in world.root.glob("home/state/*/runs/*.json"):
        run.write_text(json.dumps(json.loads(run.read_text()) | {"pid": _NO_PROCESS}))
    for folder, patterns in _KEPT.items():
        place = world.root / PLACES[folder]
        for path in (path for pattern in patterns for path in place.glob(pattern)):
            content = path.read_bytes()
            if not zipfile.is_zipfile(path):
                content = content.replace(bytes(world.root), ROOT.encode())
            check_nameless(world, content.decode(errors="replace"))
            (target := release / folder / path.relative_to(place)).parent.mkdir(
                parents=True, exist_ok=True
            )
            target.write_bytes(content)


def check_nameless(world, text):
    for word in (str(world.root), sys.prefix, f'"{socket.gethostname()}"', "PRIVATE KEY"):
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
        store(world, release)
        lines = sorted(surface(Restored(new_world(scratch, "again"), release)))
        (release / "surface.txt").write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    sys.exit(act_as(*sys.argv[1:]) if sys.argv[1:] else main())
