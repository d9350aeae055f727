"""The keys that open sealed tasks, from joining to losing one."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from a2a_tui.admin.ci_runner import become_runner, export_runner
from a2a_tui.admin.doctor import examine
from a2a_tui.admin.init_and_join import open_bus
from a2a_tui.bus.trust.reader_keys import announcement, replacement
from a2a_tui.cli.main import main
from a2a_tui.git.blob import Blob
from a2a_tui.local.age_keys import age_key_paths, age_keys_named, read_age_key
from a2a_tui.protocol import age, limits
from a2a_tui.protocol.sealed import NoKey
from a2a_tui.sandbox.choose import MECHANISMS
from a2a_tui.trust import key_rotation
from a2a_tui.trust.keys import announce_key, list_keys
from tests.support.sandbox import use_mechanism
from tests.support.sealing import on_the_bus, push_signed
from tests.support.world import Participant, git, shell


@pytest.fixture
def machine(world, monkeypatch):
    @contextmanager
    def named(name):
        with monkeypatch.context() as there:
            there.setenv("A2A_TUI_HOME", str(world.root / f"{name}-home"))
            yield

    return named


def join(world, folder, name):
    assert main(["join", str(world.remote), str(world.root / folder), "--as", name]) == 0
    return Participant(world, open_bus(world.root / folder))


def opens(world, task, *secrets):
    ciphertext = on_the_bus(world, f"inbox/{task}.json")["sealed"]["age"].encode()
    try:
        return bool(age.decrypt(ciphertext, secrets))
    except age.NoMatchingKey:
        return False


def sealed_by(sender, **options):
    """The sender does not sync: a sealed send learns of new and revoked keys by itself."""
    return sender.send("tangerine", seal=True, **options)


def test_joining_is_enough_to_be_a_reader_and_needs_no_right_to_push(world, ann, bob, capsys):
    bob.add_agent()
    hook = world.hook("pre-receive", "exit 1")
    guest = join(world, "guest", "guest")
    assert "key announce" in capsys.readouterr().err
    hook.unlink()
    assert guest.escalations() == []
    auditor = join(world, "auditor", "auditor")
    before = world.subjects()
    join(world, "twin", "auditor")
    assert world.subjects() == before

    task = ann.send("tangerine", seal=True, readers=["auditor"])
    auditor.sync()
    assert auditor.show(task).task.title == "tangerine"
    with pytest.raises(NoKey, match="guest"):
        ann.send(seal=True, readers=["guest"])
    assert main(["--bus", str(guest.root), "key", "announce"]) == 0
    assert opens(world, ann.send(seal=True, readers=["guest"]), age_keys_named("guest")[0].secret)

    assert main(["--bus", str(auditor.root), "key", "list"]) == 0
    (key,) = age_keys_named("auditor")
    assert re.search(f"auditor +{key.recipient} +in use +{key.path}", capsys.readouterr().out)


def test_a_reader_whose_key_was_revoked_here_is_refused_with_that_cause(ann, bob):
    bob.add_agent()
    ann.sync()
    key_rotation.revoke_here(ann.bus, bob.bus.key().public, is_impostors=False)
    with pytest.raises(NoKey, match="every key of bob for sealed tasks was revoked"):
        sealed_by(ann)


def test_a_rotation_loses_nothing_and_a_partner_cannot_undo_or_redirect_it(world, ann, bob, carol):
    bob.add_agent()
    (old,), old_signing = age_keys_named("bob"), bob.bus.key().public
    queued = sealed_by(ann)
    key_rotation.rotate_key(bob.bus)
    (new,) = [key for key in age_keys_named("bob") if key != old]
    world.go_down()
    stale = sealed_by(ann)
    world.come_up()
    ann.sync()
    assert opens(world, stale, old.secret)

    folder = ".a2a/keys/bob/"
    push_signed(carol, {p: None for p in world.paths() if p.startswith(folder) and "recip" in p})
    secret, planted = age.new_identity()
    holder = bob.bus.key().public.fingerprint
    forged = [announcement("bob", r, h) for r in (planted, old.recipient) for h in (None, holder)]
    forged += [announcement("carol", planted, holder), replacement("bob", new.recipient)]
    push_signed(carol, dict(forged))
    fresh = sealed_by(ann)
    assert opens(world, fresh, new.secret) and not opens(world, fresh, old.secret, secret)

    key_rotation.revoke_key(bob.bus, old_signing)
    assert opens(world, sealed_by(ann), new.secret)
    key_rotation.revoke_key(bob.bus, bob.bus.key().public)
    assert not opens(world, sealed_by(ann), old.secret, new.secret)
    ann.send("tangerine", seal=True, task_id="last")
    bob.drain()
    ann.sync()
    assert set(ann.states().values()) == {"completed"}
    assert "tangerine" in json.dumps(ann.show(queued).response)


def test_a_second_machine_reads_from_its_link_on_and_the_past_with_the_old_key(
    world, ann, bob, machine, capsys
):
    bob.add_agent()
    early, before = sealed_by(ann), world.subjects()
    with machine("laptop"):
        laptop = join(world, "laptop", "bob")
        (own,), signing = age_keys_named("bob"), laptop.bus.key().public
    assert world.subjects() == before
    line = re.search(r"a2a-tui (key link \S+)", capsys.readouterr().err)[1]
    assert main(["--bus", str(bob.root), *line[:-1].split()]) == 2
    assert main(["--bus", str(bob.root), *line.split()]) == 0
    assert "copy the *.age-key" in capsys.readouterr().err
    late, (first,) = sealed_by(ann), age_key_paths("bob")
    with machine("laptop"):
        laptop.sync()
        assert (laptop.show(late).task.title, laptop.show(early).task.title) == (
            *("tangerine", "(sealed)"),
        )
        assert laptop.escalations() == []
        own.path.with_name(first.name).write_bytes(first.read_bytes())
        assert laptop.show(early).task.title == "tangerine"
    key_rotation.revoke_key(bob.bus, signing)
    assert not opens(world, sealed_by(ann), own.secret)


def test_a_runner_opens_the_queue_and_nothing_after_it_is_revoked(world, ann, bob, machine):
    bob.add_agent()
    queued = sealed_by(ann)
    signing = export_runner(bob.bus, file := world.root / "runner.json")
    later = sealed_by(ann)
    git(world.root, "clone", "--quiet", "--depth=1", world.remote.as_uri(), "job")
    with machine("job"):
        runner = Participant(world, become_runner(open_bus(world.root / "job"), file.read_bytes()))
        runner.drain()
    for reader in ann, bob:
        reader.sync()
        assert all("tangerine" in json.dumps(reader.show(t).response) for t in (queued, later))
    key_rotation.revoke_key(bob.bus, signing)
    assert not opens(world, last := sealed_by(ann), *json.loads(file.read_text())["age_keys"])
    bob.drain()
    assert (bob.state(last), bob.escalations()) == ("completed", [])
    (handed_over,) = [path for path in age_key_paths("bob") if path.name.startswith("old-")]
    handed_over.unlink()
    assert [handed_over.name in found.detail for found in bob.escalations()] == [True]


@pytest.mark.parametrize("mishap", ["missing", "damaged"])
def test_a_lost_key_is_named_and_is_replaced_only_when_a_person_says_so(world, ann, bob, mishap):
    bob.add_agent()
    sealed, clear = sealed_by(ann), ann.send()
    (path,) = age_key_paths("bob")
    whole = path.read_text()

    def lose():
        flipped = whole[:-2] + ("Q" if whole[-2] != "Q" else "P")
        path.unlink() if mishap == "missing" else path.write_text(flipped)

    lose()
    bob.drain()
    assert bob.states() == {sealed: "submitted", clear: "completed"}
    assert path.exists() == (mishap == "damaged")
    (failed,) = [check for check in examine(bob.bus) if not check.ok]
    assert f"{path}: it is {mishap}" in failed.detail
    with pytest.raises(NoKey, match=path.name):
        bob.send(seal=True)
    path.write_text("\ufeff" + whole.replace("\n", "\r\n"))
    assert bob.show(sealed).task.title == "tangerine"

    lose()
    assert f"{path} is {mishap}" in bob.resolve("DAMAGED", "set-aside").detail
    assert opens(world, sealed_by(ann), read_age_key(path).secret)
    assert "DAMAGED" not in [found.kind for found in bob.escalations()]


@pytest.mark.parametrize("mechanism", [each.name for each in MECHANISMS])
def test_a_sandboxed_handler_gets_the_task_and_never_the_key(world, monkeypatch, mechanism):
    use_mechanism(monkeypatch, mechanism)
    dev = world.init_local("dev")
    (key,) = age_keys_named("dev")
    look = f"cat; (env; cat {key.path}) | grep -o -e A2A_OUTPUT_DIR -e 'AGE-SECRET-KEY-[0-9A-Z]*'"
    dev.add_agent(command=shell(look), sandbox=True)
    task = dev.send("tangerine", seal=True)
    dev.drain()
    assert dev.state(task) == "completed", dev.show(task).task.problem
    answer = json.dumps(dev.show(task).response)
    assert "tangerine" in answer and "A2A_OUTPUT_DIR" in answer and key.secret not in answer


def test_the_manuals_recipe_opens_a_task_with_stock_age(world, ann, monkeypatch):
    monkeypatch.setattr(limits, "SEALED_PART_BYTES", 1000)
    ann.add_agent("vendor", shell('cp "$A2A_INPUT_DIR"/* "$A2A_OUTPUT_DIR/quote.csv"; echo walrus'))
    prices = os.urandom(11_500)
    files = {"prices.csv": Blob.of(prices)}
    announce_key((auditor := world.join("auditor")).bus)
    ann.send("tangerine", "vendor", attachments=files, task_id="quote", readers=["auditor"])
    ann.drain()
    world.plain_clone("bus")
    (key,) = [k.file for info in list_keys(auditor.bus) for k in info.age_keys if k.file]
    manual = (Path(__file__).parents[2] / "docs/guides/partners/sealing.md").read_text()
    (recipe,) = [s for s in re.findall(r"```sh\n(.*?)```", manual, re.S) if "age -d" in s]
    command, environment = ["sh", "-ec", recipe], os.environ | {"key": key}
    shown = subprocess.check_output(command, cwd=world.root, env=environment, text=True)
    assert all(word in shown for word in ("tangerine", "walrus", "prices.csv"))
    assert {(world.root / name).read_bytes() for name in ("prices.csv", "quote.csv")} == {prices}
