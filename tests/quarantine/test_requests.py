import pytest

from a2a_tui import api
from a2a_tui.errors import InputError, StateChanged
from a2a_tui.escalations.decide import reject, resolve
from a2a_tui.git.blob import Blob
from a2a_tui.protocol.task import REQUEST_QUARANTINED
from tests.quarantine.fakes import TOKEN, is_in_git


def test_a_request_is_held_while_others_flow_and_goes_once_released(world, ann):
    ann.add_agent(command="true")
    done = ann.cli("send", f"deploy\nwith {TOKEN}", "--to", "echo", status=1)
    held = done.stdout.strip()
    assert "held, not sent" in done.stderr and "params.raw_prompt, line 2" in done.stderr
    assert TOKEN[4:] not in done.stderr
    clean = ann.send()
    assert ann.drain()
    assert ann.states() == {held: "submitted", clean: "completed"}
    task = ann.show(held[:8]).task
    assert (task.delivered, task.problem) == (False, REQUEST_QUARANTINED)
    assert not is_in_git(world.remote, TOKEN) and not is_in_git(ann.root, TOKEN)

    (case,) = ann.escalations()
    assert [action.name for action in case.actions] == ["discard", "publish"]
    assert TOKEN not in case.detail and TOKEN in case.sides[0].text
    resolve(ann.bus, case.id, "publish", "")
    assert TOKEN in world.read(f"inbox/{held}.json")
    with pytest.raises(StateChanged):
        resolve(ann.bus, case.id, "discard", "")


def test_a_held_request_keeps_its_id_until_it_is_canceled(world, ann):
    ann.send(attachments={".env": Blob.of(f"A=1\nB={TOKEN}".encode())}, task_id="one")
    assert ".env, line 2" in ann.escalations()[0].detail
    with pytest.raises(InputError, match="already used"):
        ann.send(task_id="one")
    assert api.Bus(ann.root).cancel("one").state == "canceled"
    assert ann.states() == {} and not is_in_git(world.remote, TOKEN)
    assert len(list(ann.bus.clone.state.glob("set-aside/*/*.zip"))) == 1


@pytest.mark.parametrize("action", ["edit", "publish", "discard"])
def test_a_dropped_request_stays_on_disk(world, ann, action):
    ann.add_agent(command="true", paused=True)
    ann.drop("leak", params={"raw_prompt": TOKEN}, recipient_id="echo")
    ann.drop("fine", recipient_id="echo")
    assert len(ann.sync().quarantined) == 1
    assert "inbox/fine.json" in world.paths() and not is_in_git(world.remote, TOKEN)
    assert ann.show("leak").task.problem == REQUEST_QUARANTINED
    if action == "edit":
        ann.drop("leak", recipient_id="echo")
    else:
        ann.resolve("SECRET", action)
    assert not ann.sync().quarantined and ann.is_clean
    assert ("inbox/leak.json" in world.paths()) == (action != "discard")
    assert is_in_git(world.remote, TOKEN) == (action == "publish")


def test_a_dropped_answer_is_withheld_with_an_error(world, ann):
    task = ann.send()
    ann.answer(task, TOKEN)
    ann.sync()
    assert ann.show(task).response is None
    ann.resolve("SECRET", "withhold")
    assert "withheld" in world.read(f"outbox/res_{task}.json")
    assert ann.is_clean and not is_in_git(world.remote, TOKEN)


@pytest.mark.parametrize("action", ["publish", "discard"])
def test_a_secret_that_a_later_unpushed_commit_removed_is_still_held(world, ann, action):
    ann.drop("mine", params={"raw_prompt": TOKEN})
    ann.commit()
    ann.drop("mine")
    ann.commit()
    head, other = ann.git("rev-parse", "HEAD"), ann.send()
    assert f"inbox/{other}.json" in world.paths() and not is_in_git(world.remote, TOKEN)
    ann.resolve("SECRET", action)
    assert not ann.sync().quarantined and ann.is_clean and not ann.bus.link().checkout_note
    assert ("inbox/mine.json" in world.paths()) == (action == "publish")
    assert is_in_git(world.remote, TOKEN) == (action == "publish")
    assert (head in ann.git("for-each-ref", "refs/a2a/set-aside")) == (action == "discard")


def test_a_secret_that_the_bus_already_has_may_be_moved(world, ann):
    plain = world.plain_clone()
    plain.drop("theirs", params={"raw_prompt": TOKEN})
    plain.push()
    ann.sync()
    ann.answer("theirs")
    assert not ann.sync().quarantined and "archive/theirs.json" in world.paths()


def test_neither_a_reason_nor_a_file_that_is_set_aside_carries_a_secret_out(world, ann):
    with pytest.raises(InputError, match="secret"):
        reject(ann.bus, ann.send(), f"use {TOKEN}")
    ann.write("inbox/broken.json", f'{{"token": "{TOKEN}"')
    (case,) = [case for case in ann.escalations() if case.kind == "INVALID_REQUEST"]
    with pytest.raises(InputError, match="secret"):
        resolve(ann.bus, case.id, "set-aside", TOKEN)
    ann.resolve("INVALID_REQUEST", "set-aside")
    assert not is_in_git(world.remote, TOKEN)
