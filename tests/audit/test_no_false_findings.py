"""An honest bus has no findings."""

import json
import os
import random
import shutil
from collections import Counter
from contextlib import suppress

import pytest

from a2a_tui.admin import init_and_join
from a2a_tui.admin.compaction import compact
from a2a_tui.audit.export import trail
from a2a_tui.audit.report import audit
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.escalations.decide import resolve
from a2a_tui.tasks import claim, submit
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.publish import publish_error
from a2a_tui.trust.key_rotation import rotate_key
from tests.audit.checking import edit, found, pushed
from tests.support.world import REFERENCE_BUS, Plain, needs_reference_bus, request, response, shell

HANDLER = shell("""
request=$(cat); echo $$ > "$A2A_OUTPUT_DIR/out.txt"
case $request in
  *'"relation"'*) echo done;;
  *delegate*) echo '{"status": "delegated", "tasks": [{"to": "echo", "text": "a part"}]}';;
  *ask*) echo '{"status": "input-required", "question": "Which?"}';;
  *fail*) exit 1;;
  *) echo done;;
esac""")


@needs_reference_bus
def test_the_reference_bus(world):
    plain = Plain(shutil.copytree(REFERENCE_BUS, world.root / "reference"))
    plain.git("init")
    plain.commit()
    bus = init_and_join.open_bus(plain.root)
    assert audit(bus).findings == []
    assert Counter(row["action"] for row in trail(bus)) == {"sent": 4, "answered": 4}


def test_the_ways_in_which_people_work_with_plain_git(ann, plain):
    plain.write("inbox/a.json", request("a")[:-1])
    plain.push("An invalid request")
    plain.drop("a", params={"attachments": [{"path": "attachments/a/f"}]})
    plain.push("Mend it")
    plain.write("attachments/a/f", "forgotten")
    plain.push("Add its file")
    plain.move("a", "inbox", "processing")
    plain.git("commit", "-am", "Commit half of the move")
    edit(plain, "processing/a.json", "\n", "\r\n")
    plain.commit("And the other half, saved on Windows")
    plain.write("outbox/res_a.json", response("a"))
    plain.commit("The response first")
    plain.write("outbox/a/metadata.json", json.dumps({"files": [{"name": "x"}]}))
    plain.commit("Then the metadata")
    plain.write("outbox/a/x", "text")
    plain.move("a", "processing", "archive")
    plain.drop("b")
    plain.answer("b")
    pushed(plain, "Finish it, and another that was never seen in the inbox")
    assert found(ann) == set()


class Activity:
    """Two participants and a plain-git worker, who misunderstand each other but cheat nobody."""

    def __init__(self, world, chance):
        self.world, self.chance, self.held = world, chance, []
        self.people = [world.init("ann"), world.join("bob")]
        self.people[0].add_agent(command=HANDLER)
        self.people[1].add_agent("hand", command=None, person=True)
        self.plain, self.count = world.plain_clone(), 0

    def any_of(self, queue):
        paths = (path for path in self.world.paths() if path.startswith(f"{queue}/"))
        ids = [path[len(queue) + 1 : -5] for path in paths if path.endswith(".json")]
        return self.chance.choice(ids or ["none"])

    def new_id(self):
        self.count += 1
        return f"t{self.count}"

    def send(self, who):
        (file := self.world.root / "in.txt").write_text(task_id := self.new_id())
        text = self.chance.choice(["hello", "delegate", "ask", "fail"])
        who.send(text, self.chance.choice(["echo", "hand"]), task_id=task_id, attachments=[file])

    def work(self, _who):
        self.people[0].drain()

    def follow_up(self, who):
        task_id = self.any_of("archive")
        if who.state(task_id) == "input-required":
            submit.reply(who.bus, task_id, "that one")
        elif self.chance.random() < 0.5:
            submit.iterate(who.bus, task_id, "again")
        else:
            submit.retry(who.bus, task_id)

    def cancel(self, who):
        cancel(who.bus, self.any_of(self.chance.choice(["inbox", "processing", "archive"])))

    def answer_late(self, who):
        """Bob answers a task that was taken from him meanwhile."""
        bob, task_id = self.people[1], who.send(to="hand", task_id=self.new_id())
        nonce = claim.take(bob.bus, task_id, "hand")
        self.world.go_down()
        publish_error(bob.bus, task_id, nonce, "too hard")
        self.world.come_up()
        self.plain.git("pull", "--no-rebase", "--no-edit")
        self.plain.answer(task_id, source="processing")
        self.plain.push()
        bob.sync()

    def decide(self, who):
        if cases := who.escalations():
            case = self.chance.choice(cases)
            resolve(who.bus, case.id, self.chance.choice(case.actions).name, "because")

    def drop(self, who):
        """Perhaps under an id that is taken."""
        task_id = self.chance.choice([self.new_id(), self.any_of("archive"), self.any_of("inbox")])
        who.drop(task_id, recipient_id="echo", sender_id=who.bus.me)

    def by_hand(self, _who):
        """On a clone that is behind, so that it ends in a merge."""
        plain = self.plain
        queued = sorted(path.stem for path in plain.root.glob("inbox/*.json"))
        open_ids = [id for id in queued if not (plain.root / f"archive/{id}.json").exists()]
        deed = self.chance.choice(["send", "invalid", "answer", "claim"])
        if deed == "invalid":
            plain.write(f"inbox/{self.new_id()}.json", f"{{{self.count}")
        elif deed == "send" or not open_ids:
            plain.drop(self.new_id(), recipient_id=self.chance.choice(["echo", "nobody"]))
        elif deed == "claim":
            plain.move(open_ids[0], "inbox", "processing")
        else:
            plain.answer(open_ids[0])
        plain.commit()
        plain.git("pull", "--no-rebase", "--no-edit", check=False)
        if plain.git("ls-files", "--unmerged"):
            plain.git("reset", "--hard", "origin/main")
        plain.git("push")

    def compact(self, who):
        compact(who.bus, keep=1)

    def rotate(self, who):
        rotate_key(who.bus)


@pytest.mark.parametrize("seed", range(int(os.environ.get("A2A_TUI_AUDIT_RUNS", 2))))
def test_random_honest_activity(world, seed):
    chance = random.Random(seed)
    activity = Activity(world, chance)
    steps = 4 * ["send", "decide", "by_hand"] + 3 * ["work", "follow_up"]
    steps += 2 * ["cancel", "drop", "answer_late", "decide"] + ["compact", "rotate"]
    for step in chance.sample(steps, len(steps)):
        who = chance.choice(activity.people)
        with suppress(InputError, StateChanged):
            getattr(activity, step)(who)
        who.sync()
        assert audit(who.bus).findings == [], step
    newcomer = world.join("cy")
    assert audit(newcomer.bus).findings == []
    assert {row["action"] for row in trail(newcomer.bus)} >= {"sent", "claimed", "answered"}
