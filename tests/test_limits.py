"""What plain git can push past the limits stops nothing, in a process with little memory."""

import resource
import subprocess
import sys

import pytest

from a2a_tui.errors import InputError
from a2a_tui.git.trees import MAX_DEPTH
from a2a_tui.protocol import limits
from tests.support.world import PROGRAM, git, request, response, shell
from tests.tui.driving import console

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
CAP = 300 * 2**20


def capped(me, *arguments, status=0):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    command = [*PROGRAM, *map(str, arguments)]
    done = subprocess.run(command, cwd=me.root, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def piped(remote, data, *arguments):
    done = subprocess.run(["git", *arguments], cwd=remote, input=data, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def blob(remote, text):
    return piped(remote, text.encode(), "hash-object", "-w", "--stdin")


def tree(remote, entries):
    rows = (f"{'040000 tree' if kind == 'tree' else '100644 blob'} {id}\t{name}\n"
            for name, (kind, id) in entries.items())  # fmt: skip
    return piped(remote, "".join(rows).encode(), "mktree")


def with_entry(remote, root, path, entry):
    """No index could hold these trees, so they are spliced in by hand."""
    rows = (row.split(None, 3) for row in git(remote, "ls-tree", root).splitlines()) if root else ()
    entries = {name: (kind, id) for _, kind, id, name in rows}
    name, _, rest = path.partition("/")
    if rest:
        entry = "tree", with_entry(remote, entries.get(name, (None, None))[1], rest, entry)
    return tree(remote, entries | {name: entry})


def publish(remote, entries):
    root = "main^{tree}"
    for path, entry in entries.items():
        entry = ("blob", blob(remote, entry)) if isinstance(entry, str) else entry
        root = with_entry(remote, root, path, entry)
    git(remote, "update-ref", "refs/heads/main", git(remote, "commit-tree", "-pmain", "-mx", root))


def nested(remote, width, depth):
    entry = "blob", blob(remote, "x")
    for _ in range(depth):
        entry = "tree", tree(remote, {f"d{number}": entry for number in range(width)})
    return entry


def huge(remote):
    zeros = f"head -c {CAP + 2**20} /dev/zero > zeros && git hash-object -w zeros && rm zeros"
    return "blob", subprocess.check_output(zeros, shell=True, cwd=remote, text=True).strip()


def thousands(remote):
    entry = "blob", blob(remote, "x")
    return "tree", tree(remote, {f"f{n}": entry for n in range(limits.TASK_FILES + 500)})


def answered(envelope):
    return {
        "archive/big.json": request("big"),
        "outbox/res_big.json": response("big"),
        "outbox/big/files": envelope,
        "inbox/child.json": request("child", parent_id="big", recipient_id="echo"),
    }


def with_huge_files(remote):
    entry = huge(remote)
    listed = {"attachments": [{"path": "attachments/heavy/a"}]}
    return answered(entry) | {
        "inbox/long.json": entry,
        "outbox/res_long-answer.json": entry,
        ".well-known/agents/long.json": entry,
        "inbox/heavy.json": request("heavy", params=listed, recipient_id="echo"),
        "attachments/heavy/a": entry,
    }


CASES = {
    "repeated trees": lambda remote: answered(nested(remote, 10, 10)),
    "thousands of files": lambda remote: answered(thousands(remote)),
    "huge files": with_huge_files,
}


@pytest.mark.parametrize("case", CASES)
async def test_the_queue_the_list_and_the_console_carry_on(world, case):
    me = world.init("me")
    me.add_agent()
    publish(world.remote, CASES[case](world.remote))
    me.git("fetch")  # Git's own memory is not ours to limit.
    task_id = capped(me, "send", "--to", "echo", "still alive").split()[0]
    capped(me, "work", "--drain")
    assert me.state(task_id) == "completed"
    assert me.state("child") == "failed"
    assert "were refused" in me.show("child").response["error"]["message"]
    assert "still alive" in capped(me, "list", "--search", "alive")
    capped(me, "show", "big")
    async with console(me.bus) as operator:
        await operator.sees("still alive")
    if case == "huge files":
        assert "at most 8 MiB" in me.show("long").task.problem
        with pytest.raises(InputError, match="over the limit of 95 MiB"):
            me.show("big").artifacts[0].read()
        assert "limit for one file" in me.show("heavy").response["error"]["message"]
    if case == "repeated trees":
        assert "past the limit" in capped(me, "join", world.remote, world.root / "new", status=2)


@pytest.mark.parametrize(("depth", "is_read"), [(MAX_DEPTH - 3, True), (MAX_DEPTH + 3, False)])
def test_what_lies_too_deep_is_neither_read_nor_written(world, depth, is_read):
    me = world.init("me")
    publish(world.remote, answered(nested(world.remote, 1, depth)))
    said = me.cli("sync").stderr
    assert len(me.show("big").artifacts) == is_read
    assert (me.root / "outbox/big").exists() == is_read == ("past the limit" not in said)
    assert me.is_clean
    me.add_agent()
    me.drain()
    assert me.state("child") == ("completed" if is_read else "failed")
    assert is_read or "past the limit" in me.show("child").response["error"]["message"]


@pytest.mark.parametrize(
    ("depth", "state"), [(MAX_DEPTH - 2, "completed"), (MAX_DEPTH - 1, "failed")]
)
def test_no_output_is_published_that_a_checkout_would_refuse(world, depth, state):
    me, folder = world.init("me"), "d/" * depth
    me.add_agent(command=shell(f'cd "$A2A_OUTPUT_DIR"; mkdir -p {folder}; echo x > {folder}x'))
    task = me.send()
    me.drain()
    assert me.state(task) == state and me.bus.link().checkout_note is None


def test_a_copy_of_a_queue_does_not_hide_the_queue(world):
    me = world.init("me")
    publish(world.remote, answered("x") | {"0/bomb": nested(world.remote, 10, 10)})
    copies = {
        f"1/{q}": ("tree", git(world.remote, "rev-parse", f"main:{q}"))
        for q in ("inbox", "archive", "outbox")
    }
    publish(world.remote, copies)
    me.sync()
    tip = me.bus.tip()
    assert "archive/big.json" in {change.path for change in tip.trees.compare(None, tip.tree)}


def test_a_huge_file_here_is_refused_unread(world):
    me = world.init("me")
    for path in (world.root / "huge.json", me.root / "inbox/huge.json"):
        with path.open("wb") as file:
            file.truncate(8 * 2**30)
    assert "at most 8 MiB" in capped(me, "send", "--file", "../huge.json", status=2)
    assert "95 MiB" in capped(me, "send", "--attach", "../huge.json", status=2)
    assert "at most 8 MiB" in capped(me, "escalations")
