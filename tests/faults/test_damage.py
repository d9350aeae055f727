"""Every local file is cut in turn. It heals or is named, and nothing is lost without a word.

The files are found by looking. Of several of one kind, such as loose objects, each cut takes
another; A2A_TUI_DAMAGE_ALL=1 tries every cut on every file.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest

from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.cli.main import main
from a2a_tui.coding.branch_ledger import Entry, Ledger
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.git.blob import Blob
from a2a_tui.git.object_batch import ObjectBatch
from a2a_tui.git.trees import Trees
from a2a_tui.local.config import AgentConfig, Config, ConfigFile
from a2a_tui.local.irreplaceable_files import Damaged
from a2a_tui.tasks import answer_as_person
from tests.faults.dying import processes
from tests.quarantine.fakes import TOKEN
from tests.support.world import Participant, git

CUTS = {
    "nothing": lambda data: b"",
    "half": lambda data: data[: len(data) // 2],
    "zeros": lambda data: bytes(len(data)),
}
_ONE_KIND = r"(?<=objects/)../.*|(?<=hooks/).*(?=\.sample)"


@dataclass
class Ran:
    status: int
    said: str


def run(root, *arguments):
    """Run a command in a process of its own, which is forked with the imports done."""
    log, argv = root.parent / "said", ["--bus", str(root), *arguments]
    process = processes.Process(target=_main, args=(dict(os.environ), log, argv))
    process.start()
    process.join(120)
    status = process.exitcode
    process.kill()
    return Ran(status, log.read_text(errors="replace"))


def _main(environment, log, argv):
    os.environ.clear()
    os.environ.update(environment)
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.exit(main(argv))


class LivedIn:
    """Ann's clone after some use, which can be put back as it was."""

    def __init__(self, world, ann, monkeypatch):
        self.world, self.root, self.home = world, ann.root, world.root / "home"
        ann.add_agent()
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("A2A_TUI_HOME", str(world.root / "bobs-home"))
            world.join("bob").send(task_id="done")
        ann.drain()
        ann.send(to="product_manager", task_id="mine")
        answer_as_person.claim(ann.bus, "mine")
        ann.send(f"use {TOKEN}", task_id="held")
        world.go_down()
        ann.send(task_id="queued")
        world.come_up()
        assert run(self.root, "list", "--json").status == 0
        self.clone, self.config = ann.bus.clone, ann.bus.config()
        self.pins = ann.bus.trust()[0].pins.keys
        assert {pin.name for pin in self.pins.values()} == {"ann", "bob"}
        self._places = self.root, self.home, world.remote
        for place in self._places:
            shutil.copytree(place, world.root / "saved" / place.name)

    def put_back(self):
        for place in self._places:
            shutil.rmtree(place)
            shutil.copytree(self.world.root / "saved" / place.name, place)

    def cuts(self, *folders):
        kinds = defaultdict(list)
        for path in sorted(path for folder in folders for path in folder.rglob("*")):
            if path.is_file() and path.stat().st_size:
                name = str(path.relative_to(self.world.root))
                kinds[re.sub(_ONE_KIND, "", name)].append(path)
        for paths in kinds.values():
            for number, cut in enumerate(CUTS):
                sample = [paths[number * len(paths) // len(CUTS)]]
                for path in paths if os.environ.get("A2A_TUI_DAMAGE_ALL") else sample:
                    yield path, cut

    def reopened(self):
        return Participant(self.world, open_bus(self.root))

    def use(self):
        commands = (
            ["list"],
            ["send", "hello", "--to", "echo", "--id", "new"],
            ["work", "--drain"],
            ["doctor"],
        )
        ran = {command[0]: run(self.root, *command) for command in commands}
        for verb, done in ran.items():
            is_crash = "Traceback" in done.said or list(self.home.glob("state/reports/*"))
            assert done.status in (0, 1, 2) and not is_crash, f"{verb}: {done.said}"
        return ran

    def check_whole(self, *finished):
        ann = self.reopened()
        assert ann.bus.clone.state == self.clone.state
        assert ann.bus.config() == self.config
        assert ann.bus.trust()[0].pins.keys == self.pins
        paths = self.world.paths()
        for task in ("done", *finished):
            assert f"outbox/res_{task}.json" in paths
            assert json.loads(self.world.read(f"outbox/res_{task}.json"))["result"]
        assert {(e.kind, e.task_id) for e in ann.escalations()} >= {("SECRET", "held")}
        assert "back in the inbox" in answer_as_person.give_back(ann.bus, "mine")

    def check_cut(self, path, cut):
        self.put_back()
        path.chmod(0o600)
        path.write_bytes(damaged := CUTS[cut](path.read_bytes()))
        ran = self.use()
        doctor = ran["doctor"]
        if doctor.status == 0:
            assert not any(done.status for done in ran.values()), ran
            self.check_whole("queued", "new")
            return "healed"
        assert str(path.relative_to(self.world.root)).removeprefix("ann/") in doctor.said, ran
        assert path.read_bytes() == damaged
        paths = self.world.paths()
        if "outbox/res_queued.json" not in paths:
            assert ran["work"].status != 0 and path.name in ran["work"].said, ran
        if ran["send"].status == 0:
            is_sent = any(name.endswith("/new.json") for name in paths)
            assert is_sent or list(self.clone.state.glob("spool/*-new-*")), ran
        return "named"


@pytest.fixture
def lived_in(world, ann, monkeypatch):
    return LivedIn(world, ann, monkeypatch)


def outcomes(lived_in, cuts):
    found, faults = defaultdict(set), []
    for path, cut in list(cuts):
        try:
            found[lived_in.check_cut(path, cut)].add(path)
        except Exception as fault:
            faults.append(f"{path} cut to {cut}: {fault!r:.1500}")
    assert not faults, "\n\n".join(faults)
    return found


@pytest.mark.timeout(1200)
def test_each_of_our_files_heals_or_is_named(lived_in):
    clone = lived_in.clone
    records = {*clone.state.glob("spool/*"), *clone.state.glob("held/*")}
    assert len(records) == 3
    found = outcomes(lived_in, lived_in.cuts(lived_in.home, clone.private))
    key = Path(lived_in.config.key)
    opens = key.with_suffix(".age-key")
    assert found["named"] == {clone.config_file, clone.pins.path, key, opens, *records}
    assert found["healed"] >= {clone.private / "clone.json", key.with_suffix(".pub")}


def test_each_of_gits_files_heals_or_is_named(lived_in):
    cuts = lived_in.cuts(lived_in.root / ".git")
    found = outcomes(lived_in, (c for c in cuts if lived_in.clone.private not in c[0].parents))
    assert lived_in.root / ".git/index" in found["healed"]


def way_back(root, number=0):
    """Run a command that `doctor` gives."""
    doctor = run(root, "doctor")
    assert doctor.status == 1 and "key rotate" not in doctor.said
    command = re.findall(r"[Rr]un `((?:mv|cp|rm|mkdir|printf) .*?)`", doctor.said)[number]
    return lambda **names: subprocess.run(
        command.replace("NAME", names.get("name", "")), shell=True, check=True
    )


@pytest.mark.parametrize("content", [None, b"{}\n", b"[1]\n"])
def test_doctor_gives_the_way_back_to_settings_and_pins(lived_in, content):
    for path in lived_in.clone.config_file, lived_in.clone.pins.path:
        path.unlink() if content is None else path.write_bytes(content)
        work = run(lived_in.root, "work", "--drain")
        assert work.status == 2 and str(path) in work.said
        way_back(lived_in.root)()
        assert content is None or Path(f"{path}.damaged-1").read_bytes() == content
    assert not any(done.status for done in lived_in.use().values())
    lived_in.check_whole("queued", "new")


def test_pins_are_not_learnt_anew_until_a_person_says_so(lived_in):
    shutil.rmtree(lived_in.clone.state)
    lived_in.clone.pins.path.unlink()
    assert "missing" in run(lived_in.root, "work", "--drain").said
    assert not lived_in.clone.pins.path.exists()
    way_back(lived_in.root)()
    assert "First sight of bob's key" in run(lived_in.root, "sync").said


def test_a_clone_finds_its_name_again_or_asks_for_it(lived_in):
    shutil.rmtree(lived_in.clone.private)
    assert lived_in.reopened().bus.clone.state == lived_in.clone.state
    for folder in lived_in.clone.private, lived_in.clone.state:
        (folder / "clone.json").write_text('{"root": 1}')
    assert run(lived_in.root, "list").status == 2
    way_back(lived_in.root)(name=lived_in.clone.state.name)
    lived_in.check_whole()


def test_a_remote_that_was_removed_is_told_from_one_that_was_cut_off(ann):
    assert run(ann.root, "list").status == 0
    config = ann.root / ".git/config"
    config.write_text(config.read_text().partition("[remote")[0])
    way_back(ann.root)()
    ann.git("remote", "remove", "origin")
    assert "there is no remote" in run(ann.root, "sync").said


def test_a_fresh_clone_in_the_same_place_is_a_new_one(world, ann):
    shutil.rmtree(ann.root)
    state = world.join("ann").bus.clone.state
    assert state != ann.bus.clone.state
    (ann.root / ".git/a2a/clone.json").write_text("")
    assert open_bus(ann.root).clone.state == state


@pytest.mark.parametrize("has_an_old_name", [False, True])
def test_zeros_inside_a_parcel_stop_only_its_task(lived_in, has_an_old_name):
    (path,) = lived_in.clone.state.glob("spool/*-queued-*")
    if has_an_old_name:
        path = path.rename(path.with_name("01798277150912043750-9cb1f0fc.zip"))
    path.write_bytes(damaged := path.read_bytes().replace(b"hello", bytes(5)))
    assert zipfile.is_zipfile(path)
    assert lived_in.use()["work"].status == 1
    sync = run(lived_in.root, "sync")
    assert sync.status == 1 and "of queued cannot" in sync.said and "in sync" not in sync.said
    assert lived_in.reopened().resolve("DAMAGED", "set-aside").task_id == "queued"
    assert Path(f"{path}.damaged-1").read_bytes() == damaged
    assert run(lived_in.root, "doctor").status == 0
    lived_in.check_whole("new")


def test_a_persons_claim_is_restored_from_the_bus(lived_in):
    (path,) = lived_in.clone.state.glob("held/*")
    path.write_text('{"nonce": []}')
    case = lived_in.reopened().resolve("DAMAGED", "restore")
    assert case.task_id == "mine" and "you can hold the task again" in case.detail
    assert "/" not in case.detail
    lived_in.check_whole()


def test_notes_of_the_wrong_shape_are_made_again(lived_in):
    state = lived_in.clone.state
    for content in "[1]", '{"state": 1, "root": 2, "at": "x"}':
        lived_in.put_back()
        for name in "link", "clone", "sightings", "timeout", "runs/a", "troubles/a":
            (state / name).parent.mkdir(exist_ok=True)
            (state / f"{name}.json").write_text(content)
        assert not any(done.status for done in lived_in.use().values())


def test_a_file_stays_held_when_the_record_of_its_secret_is_damaged(world, ann, monkeypatch):
    ann.add_agent(env=["MY_TOKEN"])
    monkeypatch.setenv("MY_TOKEN", "correct-horse-battery")
    ann.drop("leaky", params={"raw_prompt": "correct-horse-battery"})
    assert ann.sync().quarantined
    monkeypatch.delenv("MY_TOKEN")
    (note,) = ann.bus.clone.state.glob("screened/*")
    note.write_bytes(b"")
    assert ann.sync().quarantined
    assert "inbox/leaky.json" not in world.paths()


@pytest.mark.parametrize("ending", ["json", "details"])
def test_a_damaged_ledger_entry_is_named_and_keeps_its_place(world, ann, ending):
    git(world.root, "init", "--quiet", "code")
    git(code := world.root / "code", "commit", "--allow-empty", "-m", "Start")
    ann.add_agent("coder", repo=str(code))
    ledger = Ledger(GitCheckout(code))
    ledger.save(Entry("fix", "fix", "request", warnings=["Look"]))
    (ledger.directory / f"fix.{ending}").write_bytes(b"")
    assert "a2a-tasks/fix.json" in run(ann.root, "doctor").said
    assert [found.kind for found in ann.escalations()] == ["DAMAGED"]
    with pytest.raises(Damaged):
        ledger.refuse_if_damaged("fix")
    with ledger.running("fix", "request", lambda _: True) as entry:
        assert entry.name == "fix-2"


def test_settings_cut_at_any_byte_are_told_from_an_edit(tmp_path):
    path, copy = tmp_path / "settings.toml", tmp_path / "copy.toml"
    agents = {"a": AgentConfig(command="cat", review=True), "b": AgentConfig(person=True)}
    ConfigFile(path, copy).write(Config(name="ann", agents=agents))
    whole = path.read_bytes()
    for known in copy, tmp_path / "no-copy":
        for length in range(len(whole) - 1):
            path.write_bytes(whole[:length])
            with pytest.raises(Damaged):
                ConfigFile(path, known).read()
    path.write_bytes(whole.replace(b"[agents.b]\nperson = true\n", b""))
    assert list(ConfigFile(path, copy).read().agents) == ["a"]


def test_a_delta_on_a_damaged_directory_is_stored_after_a_repair(world, ann):
    plain = world.plain_clone()
    for number in range(60):  # Few enough that a fetch leaves them as loose files.
        plain.write(f"wide/{number:0200}", "x")
    plain.push()
    ann.sync()
    trees, root = Trees(ann.bus.repository), ann.git("rev-parse", "origin/main^{tree}")
    assert trees.count(root, "wide") == 60  # It is now read from memory.
    wide = trees.subtree(root, "wide")
    (base := ann.root / ".git/objects" / wide[:2] / wide[2:]).unlink()
    base.write_bytes(bytes(100))

    batch = ObjectBatch(ann.bus.repository, commits=20)
    written = trees.rewrite_in(batch, wide, {"new": Blob.of(b"x")})
    batch.flush()

    assert len(ann.git("ls-tree", written).splitlines()) == 61
    ann.git("fsck", "--strict")
    assert list(ann.root.glob(f".git/a2a/damaged/*{wide[2:]}"))
