"""The steps that Hypothesis chooses from. Each one can meet a fault."""

import itertools
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from a2a_tui.tasks import submit
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.sync import sync
from tests.faults.model_cluster import LEASE, WAITING, Cluster
from tests.faults.model_faults import FullDisk, Kill
from tests.support.world import Plain, request, response

BAD_PUSHES = [
    *("dropped", "lands", "lands, cut off", "lands, killed"),
    *("delayed", "delayed, cut off", "delayed, killed", "outrun"),
]
# What a plain participant does: the queues that the request may come from, and where it goes.
DEEDS = {
    "answer": (["inbox", "processing"], "archive"),
    "send": ([], "inbox"),
    "claim": (["inbox"], "processing"),
    "release": (["processing"], "inbox"),
    "resend": (["archive"], "inbox"),
}
nodes = st.sampled_from(range(4))
picks = st.sampled_from(range(6))
faults = st.one_of(
    st.none(),
    st.sampled_from(BAD_PUSHES),
    st.sampled_from([Kill(writes) for writes in range(70)]),
    st.sampled_from([FullDisk(writes) for writes in range(25)]),
)
deeds = st.sampled_from(list(DEEDS))


def pick(items, number):
    return items[number % len(items)] if items else None


class ClaimModel(RuleBasedStateMachine):
    """The steps that contend for claims. Every history of it is one of `BusModel` too."""

    def __init__(self, directory, totals: Counter):
        super().__init__()
        self.directory, self.totals = Path(tempfile.mkdtemp(dir=directory)), totals
        self.cluster = Cluster(self.directory)
        self.ledger, self.network = self.cluster.ledger, self.cluster.network
        self.numbers = itertools.count(100)
        self.is_sound = False

    def attempt(self, who, action, fault=None):
        self.is_sound = False
        node = self.cluster.nodes[who]
        if fault == "outrun":
            other = self.cluster.nodes[(who % 3 + 1) % 3]
            fault = lambda: other.turn()  # noqa: E731
        self.cluster.attempt(node, lambda: action(node), fault)

    def post(self, who, fault):
        name = f"t{next(self.numbers)}"
        self.attempt(who, lambda node: submit.send(node.bus, name, to="echo", task_id=name), fault)

    @initialize(holder=nodes)
    def start_busy(self, holder):
        """Two tasks running and one queued, so that no step is spent on an empty bus."""
        for _ in range(3):
            self.post(0, None)
        self.turn(holder, True, None)
        for node in self.cluster.nodes:
            sync(node.bus)

    @rule(who=nodes, fetch=st.booleans(), fault=faults, skip_checkout=st.booleans())
    def turn(self, who, fetch, fault, skip_checkout=False):
        self.attempt(who, lambda node: node.turn(fetch, skip_checkout), fault)

    @rule(first=nodes, second=nodes, fault=faults)
    def race_for_a_new_task(self, first, second, fault):
        self.post(second, None)
        self.turn(first, True, None)
        self.turn(second, False, fault)

    @rule(which=picks, publish=st.booleans(), fault=faults)
    def finish(self, which, publish, fault):
        busy = [who for who, node in enumerate(self.cluster.nodes) if node.handlers]
        if busy:
            skip_checkout = which % 2 == 1

            def finish(node):
                node.finish()
                return publish and node.turn(skip_checkout=skip_checkout)

            self.attempt(pick(busy, which), finish, fault)

    @rule(who=nodes, which=picks, fault=faults)
    def take_over_a_stale_claim(self, who, which, fault):
        self.attempt(who, lambda node: sync(node.bus))
        self.cluster.clock.ahead += LEASE
        stale = [c for c in self.cluster.nodes[who].escalations() if c.kind == "STALE_CLAIM"]
        if case := pick(stale, which):
            self.attempt(who, lambda node: (node.resolve(case), node.turn()), fault)

    @invariant()
    def history_is_sound(self):
        self.is_sound = False
        self.ledger.audit()
        self.ledger.seen["steps"] += 1
        self.is_sound = True

    def teardown(self):
        try:
            if self.is_sound:
                self.cluster.heal()
        finally:
            self.cluster.close()
            self.totals.update(self.ledger.seen, runs=1)
        if self.is_sound:
            shutil.rmtree(self.directory)


class DependencyModel(ClaimModel):
    """The steps that make tasks wait for others, and that end or mend those others."""

    def post_after(self, who, after, fault, name=None):
        text = f"t{next(self.numbers)}"
        options = {"to": "echo", "task_id": name or text, "after": after}
        self.attempt(who, lambda node: submit.send(node.bus, text, **options), fault)
        return name or text

    def some_task(self, which):
        return pick(self.ledger.ids(f"(?:{WAITING}|inbox|processing|archive)")[::-1], which)

    @initialize(holder=nodes)
    def start_busy(self, holder):
        """A diamond waits for the tasks that run."""
        super().start_busy(holder)
        sides = [self.post_after(0, [first], None) for first in ("t100", "t101")]
        self.post_after(0, sides, None)
        for node in self.cluster.nodes:
            sync(node.bus)

    @rule(who=nodes, one=picks, other=picks, fault=faults)
    def send_after(self, who, one, other, fault):
        self.post_after(who, [self.some_task(one), self.some_task(other)], fault)

    @rule(first=nodes, second=nodes, which=picks, fault=faults)
    def race_for_a_waiting_id(self, first, second, which, fault):
        after = [self.some_task(which)]
        self.post_after(second, after, fault, self.post_after(first, after, None))

    @rule(who=nodes, which=picks, fault=faults)
    def cancel(self, who, which, fault):
        if name := pick(self.ledger.ids(f"(?:{WAITING}|inbox|processing)"), which):
            self.attempt(who, lambda node: cancel(node.bus, name), fault)

    @rule(who=nodes, which=picks, choice=picks, fault=faults)
    def decide(self, who, which, choice, fault):
        if case := pick(self.cluster.nodes[who].escalations(), which):
            self.attempt(who, lambda node: node.resolve(case, choice), fault)

    @rule(who=nodes, politely=st.booleans(), fault=faults)
    def restart(self, who, politely, fault):
        if politely:
            self.attempt(who, lambda node: node.stop(), fault)
        self.ledger.seen["kills"] += not politely
        self.cluster.nodes[who].restart()

    @rule(who=nodes)
    def cut_off(self, who):
        self.network.cut_off.add(self.cluster.nodes[who].root)

    @rule(landing=st.booleans())
    def reconnect(self, landing):
        self.network.cut_off.clear()
        if landing:
            self.network.land()


class BusModel(DependencyModel):
    @rule(who=nodes, fault=faults)
    def send(self, who, fault):
        self.post(who, fault)

    @rule(who=nodes, fault=faults)
    def send_the_last_id_again(self, who, fault):
        if name := pick(self.ledger.ids("(?:inbox|processing)"), -1):
            text = f"again {next(self.numbers)}"
            self.attempt(who, lambda n: submit.send(n.bus, text, to="echo", task_id=name), fault)

    @rule(who=nodes, which=picks, fault=faults)
    def iterate(self, who, which, fault):
        if parent := pick(self.ledger.ids("outbox"), which):
            self.attempt(who, lambda node: submit.iterate(node.bus, parent, "once more"), fault)

    @rule(who=nodes, fault=faults)
    def renew(self, who, fault):
        for execution in self.cluster.nodes[who].handlers:
            execution.renewed_at -= LEASE
        self.turn(who, False, fault)

    @rule()
    def land_a_delayed_push(self):
        self.network.land()

    @rule(who=nodes, deed=deeds, which=picks, commit=st.booleans())
    def work_by_hand_in_our_clone(self, who, deed, which, commit):
        plain = Plain(self.cluster.nodes[who].root)
        if made := self.by_hand(plain, deed, which):
            self.ledger.promise(*made)
        if commit:
            plain.git("add", "-A")
            plain.git("commit", "-m", "Work by hand", check=False)

    @rule(deed=deeds, which=picks, pull_first=st.booleans())
    def work_by_hand_elsewhere(self, deed, which, pull_first):
        plain, pull = self.cluster.plain, ("pull", "--no-rebase", "--no-edit", "-Xours")
        if pull_first:
            plain.git(*pull)
        made = self.by_hand(plain, deed, which)
        plain.git("add", "-A")
        plain.git("commit", "-m", "Work by hand", check=False)
        plain.git(*pull, check=False)
        if plain.git("ls-files", "--unmerged"):
            plain.git("reset", "--hard", "origin/main")
            return
        plain.git("push")
        if made:
            self.ledger.promise(*made)

    def by_hand(self, plain, deed, which):
        """Returns what was written that must not be lost."""
        number = next(self.numbers)
        sources, target = DEEDS[deed]
        files = [f for queue in sources for f in sorted(plain.root.glob(f"{queue}/*.json"))]
        file = pick(files, which)
        if file is None:
            plain.drop(f"t{number}", recipient_id="echo")
            return f"the plain request t{number}", request(f"t{number}", recipient_id="echo")
        if (plain.root / target / file.name).exists():
            return None
        if deed == "resend":
            shutil.copy(file, plain.root / target)
        elif deed != "answer":
            plain.move(file.stem, file.parent.name, target)
        elif not (plain.root / f"outbox/res_{file.name}").exists():
            plain.answer(file.stem, str(number), file.parent.name)
            return f"the plain answer to {file.stem}", response(file.stem, str(number))
        return None
