"""Drive sealed tasks through the verbs and escalations, then look everywhere for their words.

The seed chooses the order, who decides, and how. A2A_TUI_LEAK_ROUNDS=20 makes it the long run,
and A2A_TUI_LEAK_SEED chooses another.
"""

import base64
import hashlib
import json
import os
import random
import string

import pytest

from a2a_tui.admin.agents import add_agent
from a2a_tui.admin.compaction import compact
from a2a_tui.admin.review import add_comment
from a2a_tui.admin.send_back import send_back
from a2a_tui.bus import decisions, inherit_seal
from a2a_tui.escalations.decide import assign, preview, reject, resolve
from a2a_tui.git.blob import Blob
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol.sealed import WouldDisclose
from a2a_tui.queries.task_timeline import timeline
from a2a_tui.tasks import answer_as_person, submit
from a2a_tui.tasks.answer_as_person import Move
from a2a_tui.tasks.cancel import cancel
from a2a_tui.tasks.plan import send_plan
from a2a_tui.tasks.post import post
from a2a_tui.tasks.steer import steer
from tests.coding.project import Project
from tests.support.sealing import objects_of, on_the_bus, push_signed
from tests.support.world import request, shell

ROUNDS = int(os.environ.get("A2A_TUI_LEAK_ROUNDS", 1))
SEED = int(os.environ.get("A2A_TUI_LEAK_SEED", 1))
EPISODES = []


def episode(method):
    EPISODES.append(method)
    return method


def disguises(word):
    """Yield a word, its base64 at each alignment, and the starts of its plain hashes."""
    data = word.encode()
    yield data
    yield from (base64.b64encode(b"." * shift + data)[4:-4] for shift in range(3))
    for hashed in (data, data + b"\n", b"blob %d\0%s" % (len(data), data)):
        for name in ("sha256", "sha1", "md5"):
            digest = hashlib.new(name, hashed)
            yield from (digest.hexdigest()[:12].encode(), digest.digest()[:12])


def sieve(data):
    """Return a quick test that every part of `data` passes, and little else.

    A part of 11 bytes or more covers one of the blocks of 6, starting within its first 6 bytes.
    """
    blocks = {data[at : at + 6] for at in range(0, len(data), 6)}
    return lambda part: len(part) < 11 or any(part[at : at + 6] in blocks for at in range(6))


class Story:
    """Ann sends to Bob's agents. Dave reads what is passed on to him, and Carol nothing at all."""

    def __init__(self, world, ann, bob, carol):
        self.world, self.ann, self.bob, self.carol = world, ann, bob, carol
        self.random, self.fields = random.Random(SEED), {}
        self.private = world.root / "private"
        self.private.mkdir(mode=0o700)
        self.remotes = [world.remote]
        self.person(bob, "desk")
        ann.sync()

    def hire(self):
        self.dave = self.world.join("dave")
        self.person(self.dave, "outside")
        self.bob.add_agent("guarded", trust=[])
        self.person(self.bob, "reviewed", review=True)
        # Its words are the task's, backwards, so that they are new ones.
        backwards = 'w=$(cat "$A2A_INPUT_DIR"/* | rev); echo $w > "$A2A_OUTPUT_DIR/$w"; echo $w'
        self.bob.add_agent("mirror", shell(backwards))
        self.bob.add_agent("failing", shell(f"{backwards} >&2; exit 1"))
        project = Project(self.private / "code", self.bob)
        self.remotes.append(project.add_remote("https://example.invalid/o/r.git"))
        project.git("push", "origin", "main")
        project.add_agent(script="cat >> notes.txt", push="origin")
        project.add_agent("stray", 'git checkout -qb "$(cat "$A2A_INPUT_DIR"/* | rev)"')
        self.ann.sync()

    def person(self, owner, name, **settings):
        add_agent(owner.bus, name, AgentConfig.of(person=True, **{"trust": ["anyone"]} | settings))

    def word(self, field):
        word = "".join(self.random.choices(string.ascii_lowercase, k=16))
        self.fields |= {word: field, word[::-1]: f"{field}, from a handler"}
        return word

    def file(self):
        (path := self.private / self.word("file name")).write_text(self.word("file bytes"))
        return path

    def send(self, to="desk", by=None, scope=None, **options):
        params = {self.word("key"): self.word("value"), "scope": [scope or self.word("scope")]}
        text, method = self.word("text"), self.word("method")
        options |= {"method": method, "params": params, "attachments": [self.file()]}
        return (by or self.ann).send(text, to, **{"seal": True} | options)

    def respond(self, task, move=Move.ANSWER, by=None, **options):
        by, files = by or self.bob, [] if move is Move.DECLINE else [self.file()]
        by.sync()
        answer_as_person.respond(by.bus, task, self.word(move), files, move, **options)

    def decide(self, kind, task, by=None, actions=None):
        """Have someone take one of the actions that they are offered, and return its name."""
        by = by or self.random.choice([self.ann, self.bob, self.carol])
        by.sync()
        found = next(e for e in by.escalations() if (e.kind, e.task_id) == (kind, task))
        shown = " ".join([found.detail, *(side.text for side in found.sides)])
        assert "AGE ENCRYPTED" not in shown
        assert any(word in shown for word in self.fields) == (by is not self.carol), shown
        offered = [action.name for action in found.actions]
        action = self.random.choice([name for name in offered if name in (actions or offered)])
        preview(by.bus, found.id, action)
        resolve(by.bus, found.id, action, self.word(f"reason for {kind}"))
        return action

    @episode
    def handlers(self):
        done, failed = self.send("mirror"), self.send("failing")
        self.bob.drain()
        self.ann.sync()
        assert (self.ann.state(done), self.ann.state(failed)) == ("completed", "failed")
        submit.iterate(self.ann.bus, done, self.word("iteration"), [self.file()])
        submit.retry(self.ann.bus, failed, text=self.word("retry"))
        submit.send_each(self.ann.bus, [self.file()], self.word("text"), to="mirror", after=[done])

    @episode
    def conversation(self):
        task = self.send()
        steer(self.ann.bus, task, self.word("steer"))
        self.respond(task, Move.ASK)
        self.ann.sync()
        reply = submit.reply(self.ann.bus, task, self.word("reply"), [self.file()]).id
        self.respond(task, Move.ASK)
        self.decide("QUESTION", reply, self.ann)

    @episode
    def rejection(self):
        reject(self.ann.bus, task := self.send(), reason := self.word("reason to reject"))
        assert timeline(self.ann.bus, task)[-1].reason == reason

    @episode
    def plan(self):
        first, second = self.word("name in a plan"), self.word("name in a plan")
        (path := self.private / f"{self.word('plan')}.toml").write_text(
            f'[[task]]\nname = "{first}"\nto = "desk"\ntext = "{self.word("text")}"\n'
            f'[[task]]\nname = "{second}"\nto = "desk"\ntext = "Go on"\nafter = "{first}"\n'
        )
        task = send_plan(self.ann.bus, path, None, seal=True)[0].id
        self.respond(task, Move.DECLINE)
        self.decide("DEPENDENCY_FAILED", task)

    @episode
    def approval(self):
        self.decide("APPROVAL", self.send("guarded"), self.bob)

    @episode
    def two_requests(self):
        task = f"twice-{self.random.getrandbits(32)}"
        self.world.go_down()
        self.send(by=self.bob, task_id=task, readers=["ann"])
        self.world.come_up()
        self.send(task_id=task)
        self.bob.sync()
        self.decide("CONFLICT_EXISTS", task)

    @episode
    def late_answer(self):
        task = self.send()
        self.bob.sync()
        answer_as_person.claim(self.bob.bus, task)
        cancel(self.carol.bus, task)
        self.decide("STALE_CLAIM", task, self.random.choice([self.ann, self.carol]), ["cancel"])
        self.respond(task)
        self.decide("DUPLICATE_RESPONSE", task)

    @episode
    def reverted_answer(self):
        self.respond(task := self.send())
        push_signed(self.carol, {f"outbox/res_{task}.json": None})
        self.decide("CONFLICT_EXISTS", task)

    @episode
    def altered(self):
        path = f"inbox/{(task := self.send())}.json"
        push_signed(self.carol, {path: on_the_bus(self.world, path) | {"priority": "high"}})
        reject(self.ann.bus, task, self.word("reason for INVALID_REQUEST"))

    @episode
    def held(self):
        self.respond(task := self.send("reviewed"))
        self.decide("REVIEW", task, self.bob)
        key = f"{self.word('text')} ghp_{self.word('secret')}A1b2C3d4E5f6G7h8I9j0"
        self.decide("SECRET", self.ann.send(key, "desk", seal=True), self.ann)

    @episode
    def overlap(self):
        self.send(scope=(scope := self.word("scope")))
        self.decide("OVERLAP", self.send(scope=scope), self.ann)

    @episode
    def passing_on(self):
        task = self.send()
        with pytest.raises(WouldDisclose):
            assign(self.ann.bus, task, "rival", self.word("reason to assign"))
        assign(self.ann.bus, task, "desk", self.word("reason to assign"))
        later = self.send("outside", after=[task], readers=["dave"])
        self.respond(task)
        self.respond(later, by=self.dave)
        assign(self.ann.bus, self.send(), "outside", self.word("reason"), readers=["dave"])

    @episode
    def subtasks(self):
        to, action = self.random.choice([("outside", "allow"), ("rival", "withhold")])
        self.respond(task := self.send(), Move.DELEGATE, to=to)
        self.decide("SEALED_SUBTASK", task, self.bob, [action])

    @episode
    def clear_follower(self):
        self.respond(task := self.send())
        asked = request(name := f"after-{task}", recipient_id="rival", after=[task])
        push_signed(self.carol, {f"inbox/{name}.json": asked.encode()})
        self.carol.drain()
        reject(self.ann.bus, name, self.word("reason for DISCLOSURE"))

    @episode
    def code(self):
        task = self.send("coder")
        self.bob.drain()
        self.ann.sync()
        add_comment(self.ann.bus, task, "notes.txt:1", self.word("comment"))
        fix = send_back(self.ann.bus, task).sent.id
        self.bob.drain()
        assert self.bob.show(fix).response["result"]["changed_files"] == ["notes.txt"]

    @episode
    def changed_branch(self):
        task = self.send("stray")
        self.bob.drain()
        self.decide("BRANCH_CHANGED", task, self.bob, ["keep"])

    @episode
    def no_parent(self):
        fields = submit.request_fields(self.word("text"), None, "desk", {}, None, has_files=False)
        orphan = submit.Caller("ann").request(fields | {"parent_id": "absent"}, {})
        self.decide("MISSING_CONTEXT", post(self.ann.bus, [orphan], seal=True)[0].id)

    @episode
    def refused_push(self):
        task = self.send()
        self.bob.sync()
        answer_as_person.claim(self.bob.bus, task)
        hook = self.world.hook("pre-receive", "exit 1")
        self.respond(task)
        hook.unlink()
        self.bob.resolve("IO_FAILURE", "fail")
        assert not self.bob.show(task).has_clear_answer

    def leaks(self):
        """Return the fields whose words are found where they must not be, each with the place."""
        self.carol.sync()
        seen = [repr(self.carol.show(task)) for task in self.carol.states()]
        places = {"what Carol is shown": json.dumps(seen).encode()}
        clones = [each.root for each in (self.ann, self.bob, self.carol)]
        places |= {f"objects of {path.name}": objects_of(path) for path in (*self.remotes, *clones)}
        carols = self.carol.root, self.carol.bus.clone.state
        for path in (path for path in self.world.root.rglob("*") if path.is_file()):
            is_shared = any(map(path.is_relative_to, (*carols, *clones, *self.remotes)))
            if is_shared or not self.is_private(path):
                name = str(path.relative_to(self.world.root))
                places[name] = name.encode() + path.read_bytes()
        may_hold = sieve(b"\n".join(places.values()))
        found = [(w, form) for w in self.fields for form in disguises(w) if may_hold(form)]
        return {(self.fields[w], at) for w, form in found for at in places if form in places[at]}

    def is_private(self, path):
        """Whether the file, or a folder on the way to it, is closed to other users."""
        way = (each for each in (path, *path.parents) if self.world.root in each.parents)
        return any(not each.stat().st_mode & 0o077 for each in way)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def story(usual_umask, world, ann, bob, carol):
    return Story(world, ann, bob, carol)


@pytest.mark.timeout(600 * ROUNDS)
def test_no_word_of_a_sealed_task_is_found_outside_its_readers_private_files(story):
    story.hire()
    for _ in range(ROUNDS):
        for play in story.random.sample(EPISODES, len(EPISODES)):
            play(story)
        story.bob.drain()
        compact(story.carol.bus, story.random.randrange(5))
    assert story.leaks() == set()


def test_each_kind_of_leak_is_found(story, monkeypatch):
    story.rejection()
    assert story.leaks() == set()
    monkeypatch.setattr(decisions, "_with_sealed_reason", lambda _, decision, __: decision)
    story.rejection()
    assert {field for field, _ in story.leaks()} == {"reason to reject"}

    encoded = base64.b64encode(f"a {story.word('base64')} b".encode())
    hashed = Blob.of(story.word("hash").encode()).id
    push_signed(story.ann, {f"notes/{hashed}": encoded})
    (story.world.root / "open.log").write_text(story.word("local file"))
    monkeypatch.setattr(inherit_seal, "_nearest_source", lambda *_: None)
    story.send(after=[story.send()], seal=False)
    found = story.leaks()
    on_remote = {field for field, place in found if place == "objects of remote.git"}
    assert on_remote >= {"base64", "hash", "text", "method", "scope", "file name", "file bytes"}
    assert ("local file", "open.log") in found
