"""Ciphertext that was cut, altered or copied is named as such, runs nothing and stops nothing."""

import json

from a2a_tui.bus.inherit_seal import sealed_as_due
from a2a_tui.bus.new_request import compose
from a2a_tui.bus.sealed_message import Sealer
from a2a_tui.git.blob import Blob
from tests.support.sealing import leaked, objects_of, on_the_bus, push_signed
from tests.support.world import shell


def unsent(sender, task_id, sealer=None):
    """Return a sealed request with two files as a document, and its files by their paths."""
    fields = {"method": "quote", "params": {"raw_prompt": "tangerine"}, "recipient_id": "vendor"}
    clear = compose(sender.bus.me, fields, {"a": Blob.of(b"1"), "b": Blob.of(b"2")}, task_id)
    if sealer:
        keys = sender.bus.sealing.keys_of(["ann", "bob"])
        message, files = sealer.seal(clear.parsed, clear.request, clear.attachments, keys)
    else:
        (sealed,) = sealed_as_due(sender.bus.tip(), [clear], seal=True)
        message, files = sealed.request, sealed.attachments
    return json.loads(message), {f"attachments/{task_id}/{n}": b for n, b in files.items()}


def test_a_broken_request_is_invalid_with_its_cause_and_the_queue_goes_on(world, ann, bob, carol):
    runs = world.root / "runs"
    bob.add_agent("vendor", shell(f'echo "$A2A_TASK_ID" >> {runs}; cat'))
    ann.sync()
    by_ann, by_carol, causes = {}, {}, {}

    def case(task_id, cause, change=lambda request, files: None, into=by_ann, **options):
        request, files = unsent(ann, task_id, **options)
        change(request, files)
        into.update({f"inbox/{task_id}.json": request, **files})
        causes[task_id] = cause

    def in_ciphertext(edit):
        return lambda request, _: request["sealed"].update(age=edit(request["sealed"]["age"]))

    def swap_files(_, files):
        files.update(zip(list(files), list(files.values())[::-1], strict=True))

    def as_carols(request, _):
        request["sealed"].update(by="carol", readers=["ann", "bob", "carol"])
        request["sender_id"] = "carol"

    other = unsent(ann, "other")[0]["sealed"]["age"]
    case("cut", "cut short or altered", in_ciphertext(lambda text: text[:-200]))
    flipped = in_ciphertext(lambda text: text[:-300] + text[-300:-200].swapcase() + text[-200:])
    case("flipped", "cut short or altered", flipped)
    case("moved", "copied from another task", in_ciphertext(lambda _: other))
    case("swapped", "sealed file 1 was altered or replaced", swap_files)
    case("lost", "sealed file 2 is missing", lambda _, files: files.popitem())
    case("urged", '"priority" was changed', lambda request, _: request.update(priority="high"))
    case("widened", "readers are not those", lambda r, _: r["sealed"]["readers"].append("carol"))
    case("mangled", "malformed", lambda request, _: request["sealed"].update(age=7))
    case("foreign", "from another bus", sealer=Sealer("1" * 40, "ann", world.root))
    case("stolen", "ann sealed it, but carol signed it", into=by_carol)
    case("renamed", "from another sender", as_carols, into=by_carol)
    push_signed(ann, by_ann)
    push_signed(carol, by_carol)
    good = ann.send("tangerine", to="vendor", seal=True)
    bob.drain()

    assert runs.read_text().split() == [good]
    for task_id, cause in causes.items():
        task = bob.show(task_id).task
        assert task.state == "invalid" and cause in task.problem, task
    assert {each.task_id for each in bob.escalations()} == set(causes)
    assert "cut short or altered" in bob.cli("show", "cut").stdout
    assert leaked(objects_of(world.remote), "tangerine") == []


def test_a_broken_or_clear_answer_is_no_result(world, ann, bob, carol):
    bob.add_agent("vendor", shell('echo marzipan | tee "$A2A_OUTPUT_DIR/note"'))
    done = ann.send(to="vendor", seal=True)
    bob.drain()
    real = on_the_bus(world, f"outbox/res_{done}.json")
    causes = {"copied": "another task", "echoed": "that of a request", "clear": "answer is not"}
    for task_id in causes:
        ann.send(to="vendor", task_id=task_id, seal=True)
    echo = on_the_bus(world, "inbox/echoed.json")["sealed"]
    answers = {"copied": real, "echoed": real | {"sealed": echo}, "clear": real | {"sealed": None}}
    push_signed(bob, {"outbox/res_copied.json": answers.pop("copied") | {"id": "copied"}})
    push_signed(ann, {f"outbox/res_{id}.json": each | {"id": id} for id, each in answers.items()})
    assert ann.state(done) == "completed"
    push_signed(carol, {f"outbox/{done}/1": b"something else"})
    ann.sync()

    for task_id, cause in (causes | {done: "sealed file 1 was altered"}).items():
        shown = ann.show(task_id)
        assert shown.task.state == "invalid" and cause in shown.task.problem, shown.task
        assert shown.artifacts == ()
    assert "another task" in ann.cli("wait", "copied", status=1).stdout
