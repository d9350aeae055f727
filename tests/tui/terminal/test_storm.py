"""Seeded random keys, clicks, resizes and hang-ups on a real pty, while tasks flow.

A2A_TUI_STORM_KEYS=100000 makes it the long run, and A2A_TUI_STORM_SEED chooses another storm.
A2A_TUI_STORM_LIFE=7 beside them types only what the seventh console got, though on a new bus.

It fails on a crash, on a process left behind, and when no key is taken for 15 s, not counting waits
for a core. The seed fixes the random choices, but not the timing.
"""

import importlib
import itertools
import os
import pkgutil
import random
import signal
import string
from contextlib import suppress

import pytest
from textual.screen import Screen

from a2a_tui import tui
from a2a_tui.admin.agents import add_agent, remove_agent
from a2a_tui.admin.detached_worker import stop_detached
from a2a_tui.admin.gateway_processes import find_gateways, stop_gateway
from a2a_tui.local.config import AgentConfig
from a2a_tui.local.preferences import preferences_file
from a2a_tui.tasks.submit import send_attempts
from tests.coding.project import Project
from tests.support.world import eventually, shell
from tests.tui.terminal.pty_console import BLOCK_THE_LOOP, ESCAPE, Stalled, processes_of

KEYS = int(os.environ.get("A2A_TUI_STORM_KEYS", 400))
SEED = int(os.environ.get("A2A_TUI_STORM_SEED", 1))
ONLY_LIFE = int(os.environ.get("A2A_TUI_STORM_LIFE", 0))
STALL_SECONDS = 15
KEYS_A_LIFE = min(KEYS // 2, 4000)

# Quit is moved off `q`, or no console would live through more than a few dozen keys.
QUIT, FILTER, HELP, PALETTE = b"\x1bOS", b"\x1b[15~", b"\x1bOP", b"\x10"
# No slash, tilde or paste key, so no path can lead out of the test's folders.
TEXT = [c.encode() for c in string.ascii_letters + "1234 +-<>?[]'\"é東🚀"]
MOVES = [b"\x1b[" + end for end in (b"A", b"B", b"C", b"D", b"H", b"F", b"Z", b"5~", b"6~", b"3~")]
CONTROLS = [b"\t", b"\n", b"\x7f", b"\x03", b"\x0f", b"\x13", b"\x15", b"\x17", b"\xff"]
ALPHABET = [*TEXT, *MOVES * 2, *CONTROLS, *[b"\r"] * 5, *[ESCAPE] * 5, FILTER, HELP, PALETTE]
SIDES = (1, 2, 3, 5, 8, 12, 19, 20, 21, 22, 24, 30, 40, 60, 80, 99, 100, 140)
ROUTES = {
    "SendForm": [b"s"],
    "AnswerForm": [b"e"],
    "RetryForm": [b"3gr"],
    "EscalationScreen": [b"c"],
    "AgentsScreen": [b"a"],
    "AddAgentForm": [b"N"],
    "NewCoderForm": [b"n"],
    "LogsScreen": [b"L"],
    "WorkerDialog": [b"w"],
    "BranchesScreen": [b"B"],
    "MergeDialog": [b"B", b"m"],
    "AttemptsScreen": [b"1G="],
    "ReviewScreen": [b"B", b"d"],
    "CommentForm": [b"B", b"d", b"nc"],
    "AuditScreen": [b"V"],
    "ReasonDialog": [b"V", b"a"],
    "PartnersScreen": [b"U"],
    "PartnerDialog": [b"U", b"Gx"],
    "NotifyDialog": [b"!"],
    "TargetForm": [b"!", b"n"],
    "ReportScreen": [b"M"],
    "GatewayDialog": [b"A"],
    "StartForm": [b"A", b"n"],
    "FilesDialog": [b"3go"],
    "SaveDialog": [b"3go", b"s"],
    "CollectDialog": [b"3*o"],
    "AssignDialog": [b"1gT"],
    "TravelDialog": [b"t"],
    "BusDialog": [b"b"],
    "Confirm": [b"a", b"x"],
    "Help": [HELP],
    "Palette": [PALETTE],
    "BoardScreen": [b"4"],
}


def every_screen():
    """Found by looking, so that a new screen fails the test until it has a route."""
    for module in pkgutil.walk_packages(tui.__path__, "a2a_tui.tui."):
        importlib.import_module(module.name)

    def leaves(kind):
        ours = [sub for sub in kind.__subclasses__() if sub.__module__.split(".")[0] != "tests"]
        return {leaf for sub in ours for leaf in leaves(sub)} if ours else {kind}

    return {kind.__name__ for kind in leaves(Screen) if kind.__module__.startswith("a2a_tui.")}


def add_agents(ann):
    ann.add_agent(command=shell("echo working >&2; sleep 0.2; cat"))
    add_agent(ann.bus, "me", AgentConfig(person=True, trust=["anyone"]))
    ann.send("What do you say?", to="me")


@pytest.fixture
def busy(world, ann, tmp_path):
    """A bus with an answer and its file, a task for a person, and a finding for the audit."""
    preferences_file().write_text('[keys]\nlist.filter = "f5"\nview.quit = "f4"\n')
    remove_agent(ann.bus, "data_analyst")
    add_agents(ann)
    (code := Project(world.root / "code", ann)).add_agent(script="echo 1 > x", check="true")
    code.run("Write x")
    (tmp_path / "orders.csv").write_text("city,amount\n東京,60\n")
    task_id = ann.send("# Привет 🚀", attachments=[tmp_path / "orders.csv"])
    ann.drain()
    plain = world.plain_clone()
    answer = plain.root / f"outbox/res_{task_id}.json"
    answer.write_text(answer.read_text() + "\n")
    plain.push()
    ann.sync()
    send_attempts(ann.bus, ["nobody", "no one"], "Who will?")
    return ann


class Storm:
    def __init__(self, console):
        self.console, self.random = console, random.Random()
        self.keys, self.resizes, self.slowest, self.reached = 0, 0, 0.0, set()

    def settle(self):
        start = self.console.clock()
        stack = self.console.screens(STALL_SECONDS)
        self.slowest = max(self.slowest, self.console.clock() - start)
        self.reached.update(stack or ())
        return stack

    def resize(self):
        self.console.resize(self.random.choice(SIDES), self.random.choice(SIDES[:14]))
        self.resizes += 1

    def blow(self, count):
        """Type without waiting for the console, and resize it meanwhile."""
        for _ in range(count):
            luck = self.random.random()
            if luck < 0.04:
                self.resize()
                self.console.read(0.01)
            elif luck < 0.06:
                spot = b"\x1b[<0;%d;%d" % (self.random.randint(1, 60), self.random.randint(1, 20))
                self.console.type(spot + b"M" + spot + b"m")
            repeats = 8 if luck > 0.98 else 1  # A key that is held down.
            self.console.type(self.random.choice(ALPHABET) * repeats)
            self.keys += repeats

    def visit(self, name, tries=1):
        """Go back to the board, and from there to this screen. False if it did not open."""
        for _ in range(40):
            if len(self.settle() or ()) <= 1:
                break
            self.console.type(ESCAPE)
        self.console.type(ESCAPE * 2)
        for step in ROUTES[name]:
            before = self.settle()
            for _ in range(tries):  # A list takes a moment to fill.
                self.console.type(step)
                if (stack := self.settle()) != before or name == "BoardScreen":
                    break
                self.console.read(0.2 if tries > 1 else 0)
        return bool(stack) and stack[-1] == name

    def live(self, life, keep_tasks_flowing):
        """Storm one console and end it. Return its exit status."""
        self.random.seed(f"{SEED} {life}")
        console, last_key = self.console, self.keys + KEYS_A_LIFE
        while self.keys < last_key and self.settle():
            keep_tasks_flowing()
            self.visit(self.random.choice(list(ROUTES)))
            for _ in range(self.random.randint(1, 6)):
                self.blow(min(self.random.randint(1, 100), max(1, last_key - self.keys)))
                self.settle()
        self.blow(10)
        if self.random.random() < 0.3:
            console.type(ESCAPE * 3 + QUIT)
            console.read(self.random.random() / 5)
        if console.process.poll() is None and self.random.random() < 0.3:
            console.process.send_signal(signal.SIGTERM)
        else:
            console.hang_up()
        return console.wait()


def test_every_screen_has_a_route():
    assert every_screen() == set(ROUTES)


def test_the_stall_detector_notices_a_stall(personal, open_console):
    console = open_console(personal)
    console.type(BLOCK_THE_LOOP)
    with pytest.raises(Stalled, match=r"(?s)in on_key.*Screens: .BoardScreen.*Task .*Last typed"):
        console.screens(patience=1)


@pytest.mark.timeout(300 + KEYS)
def test_a_storm_leaves_no_crash_stall_or_process(busy, open_console, tmp_path):
    storm = Storm(open_console(busy.bus))
    storm.console.sees("2 agents")
    sent = [busy.send("task 0")]

    def keep_tasks_flowing():
        if len(sent) <= storm.keys // 100:
            sent.append(busy.send(f"task {len(sent)}"))

    # First every screen, small and large, while the bus still holds what each one needs.
    for name in ROUTES:
        assert storm.visit(name, tries=50), name
        for size in ((1, 1), (20, 10), (22, 3), (100, 30)):
            storm.console.resize(*size)
            storm.console.read(0.03)
            assert storm.settle(), storm.console.output[-2000:]
    assert storm.reached == set(ROUTES)

    faults = []
    for life in [ONLY_LIFE] if ONLY_LIFE else itertools.count(1):
        console, found = storm.console, []
        try:
            status = storm.live(life, keep_tasks_flowing)
            # It is 1 if the console was still working through the keys when its time ran out. One
            # that had quit may meet the signal in Python's last moments, when no handler is left.
            if status not in (0, 1, -signal.SIGHUP, -signal.SIGTERM):
                found.append(f"It ended with the status {status}.")
        except Stalled as stall:
            found.append(str(stall))
            console.process.terminate()
            with suppress(Stalled):
                console.wait()
            console.process.kill()
        for report in tmp_path.glob("home/**/reports/*"):
            found.append(f"{report.read_text()}Last typed: {list(console.typed)}")
            report.unlink()
        if b"Traceback" in console.output:
            found.append(console.output[-6000:].decode(errors="replace"))
        for fault in found:  # The storm goes on, so that one run finds them all.
            faults.append(f"FAULT in life {life} of seed {SEED}: {fault}")
            print(faults[-1], flush=True)
        stop_detached(busy.bus)  # These two are meant to outlive the console.
        for gateway in find_gateways(busy.bus):
            stop_gateway(busy.bus, gateway)
        eventually(lambda: not processes_of(tmp_path), 20)
        print(
            f"{storm.keys} keys, {storm.resizes} resizes, life {life}, {storm.slowest:.1f} s",
            flush=True,
        )
        if storm.keys >= KEYS or ONLY_LIFE:
            break
        add_agents(busy)  # The storm may have removed them.
        storm.console = open_console(busy.bus, gets_sighup=life % 2 == 1)
    assert not faults
    assert "completed" in map(busy.state, sent)
