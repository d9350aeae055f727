"""An agent that asks for sealed tasks gets them, and runs no others."""

import pytest

from a2a_tui.cli.main import main
from a2a_tui.errors import InputError
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.sealed import NoKey
from a2a_tui.tasks import submit
from tests.support.sealing import leaked, objects_of, on_the_bus, push_signed
from tests.support.world import shell

MANIFEST = ".well-known/agents/vendor.json"
FILES = {"a": Blob.of(b"1"), "b": Blob.of(b"2")}


def test_senders_seal_unasked_whatever_a_rival_does_to_the_manifest(world, ann, bob, carol):
    dave, eve = world.join("dave"), world.join("eve")
    world.go_down()
    eve.send("tangerine", to="vendor")
    world.come_up()
    add = "agent add vendor --command cat --capability quote.* --trust anyone --sealed-only"
    assert main(["--bus", str(bob.root), *add.split()]) == 0

    # None of the three has fetched since.
    tasks = [ann.send("tangerine", to="vendor")]
    with pytest.raises(InputError, match="Send it again"):
        submit.send_each(dave.bus, FILES, "tangerine", "quote.fruit")
    tasks += [sent.id for sent in submit.send_each(dave.bus, FILES, "tangerine", "quote.fruit")]
    assert "takes only sealed tasks" in eve.sync().refused[0]
    eve.resolve("IO_FAILURE", "discard")

    for edit in on_the_bus(world, MANIFEST) | {"sealed_only": False, "capabilities": []}, None:
        push_signed(carol, {MANIFEST: edit})
        ann.sync()
        tasks += [ann.send("tangerine", to="vendor"), ann.send("tangerine", None, method="quote.x")]
    bob.drain()
    assert bob.states() == dict.fromkeys(tasks, "completed")
    carol.add_agent("copycat", capabilities=["quote.*"])
    ann.sync()
    with pytest.raises(NoKey, match="copycat, vendor match this task"):
        ann.send("tangerine", None, method="quote.x")
    assert (ann.bus.spool.all(), ann.bus.failures.all()) == ([], [])
    assert leaked(objects_of(world.remote), "tangerine", "quote.fruit") == []

    bob.add_agent("vendor")
    ann.sync()
    assert not ann.show(ann.send(to="vendor")).task.sealed


def test_a_clear_task_does_not_run_and_is_put_to_a_person(world, ann, bob):
    bob.add_agent("vendor", shell(f"touch {world.root}/ran"), sealed_only=True)
    (plain := world.plain_clone()).drop("clear", recipient_id="vendor")
    plain.push()
    bob.drain()
    ann.sync()
    assert "takes only sealed tasks" in ann.show("clear").task.problem
    bob.resolve("INVALID_REQUEST", "reject")
    assert bob.state("clear") == "rejected" and not (world.root / "ran").exists()
    ann.sync()
    again = submit.retry(ann.bus, "clear").id
    bob.drain()
    assert (bob.state(again), bob.show(again).task.sealed) == ("completed", True)
