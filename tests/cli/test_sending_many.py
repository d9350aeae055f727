"""`send` with a text file, dependencies, --each and --plan."""

import subprocess

from tests.support.world import PROGRAM

PLAN = """
[[task]]
name = "second"
text = "Two"
to = "echo"
after = ["first"]

[[task]]
name = "first"
text = "One"
to = "echo"
"""


def test_a_plan_sent_from_two_clones_at_once_runs_once(world, ann, bob):
    ann.add_agent()
    bob.sync()
    (world.root / "plan.toml").write_text(PLAN)
    flags = "send", "--plan", "plan.toml", "--batch", "w45"
    for process in [ann.start(*flags), bob.start(*flags)]:
        assert process.wait(120) == 0
    logs = sorted(
        [line for line in path.read_text().splitlines() if not line.startswith("First sight")]
        for path in world.root.glob("process-*.log")
    )
    assert logs[0] == logs[1][:2] and "already sent this plan" in logs[1][2]
    late = bob.cli(*flags, "--wait", "--timeout", "0.1", status=1)
    assert late.stdout.split() == logs[0] and "after 0.1 s" in late.stderr
    assert ann.drain() and ann.states() == dict.fromkeys(logs[0], "completed")
    assert ann.escalations() == []
    assert bob.cli(*flags, "--wait").stdout.split() == logs[0]


def test_each_file_with_a_text_from_stdin_and_what_is_refused(world, ann):
    first = ann.send()
    for name in "a.csv", "b.csv":
        (world.root / name).write_text(name)
    flags = "--text-file", "-", "--after", first[:8], "--priority", "Low"
    done = subprocess.run(
        [*PROGRAM, "--bus", ann.root, "send", *flags, "--each", "b.csv", "a.csv"],
        input="Check\r\nthé totals\r\n".encode("utf-16"),
        capture_output=True,
        check=True,
        cwd=world.root,
    )
    b, a = map(ann.show, done.stdout.decode().split())
    assert (b.task.name, a.task.name) == ("b.csv", "a.csv")
    assert (a.task.after, a.task.priority) == ((first,), "low")
    assert a.request["params"]["raw_prompt"] == "Check\nthé totals"
    assert f"batch {a.task.batch} has 2 tasks" in done.stderr.decode()
    (world.root / "latin.txt").write_bytes(b"caf\xe9 au lait")
    for flags, words in [
        (["--text-file", "latin.txt"], "not UTF-8"),
        (["hi", "--text-file", "a.csv"], "not both"),
        (["hi", "--plan", "a.csv"], "describes its own tasks"),
        (["hi", "--id", "x", "--each", "a.csv"], "cannot share"),
        (["hi", "--timeout", "3"], "needs --wait"),
    ]:
        assert words in ann.cli("send", *flags, status=2).stderr
    assert len(ann.states()) == 3
