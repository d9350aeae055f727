"""What scripts rely on: streams, exit codes and JSON."""

import json
import shutil

import pytest

from a2a_tui.cli.commands.wait import wait_with_files
from a2a_tui.cli.output import as_table
from a2a_tui.queries.wait import follow
from tests.support.world import git, request, shell

ROW = {"id", "state", "method", "sender_id", "timestamp", "parent_id", "processed_by", "delivered"}


def test_send_prints_only_the_id_and_splits_a_param_at_the_first_equals(ann):
    task = ann.cli("send", "hi", "--param", "sql=a=b", "--method", "m").stdout.removesuffix("\n")
    shown = ann.json("show", task[:6])
    assert shown["request"]["params"] == {"raw_prompt": "hi", "sql": "a=b"}
    assert (shown["state"], shown["response"], shown["artifacts"]) == ("submitted", None, [])
    assert set(ann.json("list", "--state", "submitted")[0]) >= ROW
    assert ann.json("list", "--state", "completed") == []


def test_offline_a_send_is_queued_and_nothing_is_claimed(world, ann):
    ann.add_agent()
    world.go_down()
    sent = ann.cli("send", "hi", "--to", "echo")
    assert "not delivered yet: the remote cannot be reached" in sent.stderr.partition("fatal")[0]
    assert not ann.drain()
    assert [(t["state"], t["delivered"]) for t in ann.json("list")] == [("submitted", False)]
    ann.cli("sync", status=1)
    world.come_up()
    ann.cli("sync")
    assert f"inbox/{sent.stdout.strip()}.json" in world.paths()


def test_wait_and_logs_tell_of_a_failure(ann):
    ann.add_agent(command=shell("echo trouble >&2; exit 1"))
    task = ann.send()
    assert "still submitted" in ann.cli("wait", task, "--timeout", "0.1", status=1).stderr
    ann.cli("work", "--once")
    failure = ann.cli("wait", task, status=1).stdout
    assert "trouble" in failure and "the agent exited with status 1" in failure
    assert ann.cli("logs", task, "-f").stdout == "trouble\n"


def test_wait_gives_the_summary_and_the_files_and_show_gives_all(world, ann):
    (world.root / "orders.csv").write_text("city,amount\nOslo,10\nRome,\n")
    profile = ann.cli("send", "--to", "data_analyst", "--attach", "orders.csv").stdout.strip()
    query = ann.send(
        "SELECT * FROM orders", "data_analyst", attachments=[world.root / "orders.csv"]
    )
    ann.drain()
    summary, file, more = ann.cli("wait", profile).stdout.splitlines()
    assert summary == "orders.csv: 2 rows, 2 columns, 1 null"
    assert file.startswith(f"file: {ann.root}/outbox/{profile}/profile.md (")
    assert more.endswith(f"a2a-tui show {profile[:8]}")
    assert '"distinct_count"' in ann.cli("show", profile).stdout
    assert "city  amount\nOslo  10\nRome  null\n" in ann.cli("wait", query).stdout


def test_the_analysts_question_and_the_offer_taken_hold_their_keys(world, ann):
    (table := world.root / "orders.csv").write_text("city,amount\nOslo,10\nRome,5\n")
    task = ann.send("Why is Rome so slow?", "data_analyst", attachments=[table])
    ann.drain()
    asking = ann.json("show", task)["response"]["result"]
    assert set(asking) == {"status", "question", "options", "understood"}
    ann.cli("answer", task, "1")
    ann.drain()
    result = ann.json("show", task)["response"]["result"]
    keys = "summary columns rows row_count truncated sql notes sql_source"
    assert set(result) == set(keys.split()) and result["sql"] == asking["options"][0]


def test_json_holds_the_documented_keys_and_no_others(ann):
    task = ann.send(to="product_manager")
    shown = ann.json("show", task)
    row = ROW | {"title", "recipient_id", "relation", "problem", "question_outcome"}
    row |= {"check_failed", "steered_to", "usage", "total_usage"}
    row |= {"batch", "after", "priority", "sealed", "stalled", "shared_progress"}
    agent = "agent_id role capabilities description local kind paused resting_until"
    agent += " usage usage_today daily_budget running sandbox sealed_only"
    agent += " owners last_seen waiting waiting_since stalled"
    for found, keys in (
        (ann.json("list")[0].keys() ^ row, ""),
        (ann.json("tree")[0].keys() - row, "depth"),
        (shown.keys() - row, "request response artifacts last_id signatures"),
        (shown["signatures"]["request"], "status name fingerprint why"),
        (ann.json("escalations", task)[0], "id task_id kind detail actions"),
        (ann.json("agent", "list")[0], agent),
        (ann.json("report")[0], "name sent completed failed open median_seconds cost_usd"),
        (ann.json("key", "list")[0], "name fingerprint key how state signs_here age_keys"),
        (ann.json("policy"), "auto_requeue push_rate"),
        (ann.json("doctor")["checks"][0], "name ok detail mend"),
    ):
        assert set(found) == set(keys.split())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["send"], "nothing to send"),
        (["send", "x", "--id", "../x"], "no usable id"),
        (["send", "x", "--attach", "absent.csv"], "no such file"),
        (["send", "x", "--param", "novalue"], "KEY=VALUE"),
        (["show", "absent"], "no task 'absent'"),
        (["show", "t"], "any of 2 tasks"),
        (["iterate", "t1", "more"], "no published output"),
        (["agent", "add", "../x", "--command", "cat"], "no usable agent name"),
        (["agent", "add", "x", "--command", "'open"], "No closing quotation"),
        (["work", "--agent", "absent"], "no agent named absent"),
        (["work", "--once", "--runner", "absent.json"], "No such file"),
    ],
)
def test_wrong_input_exits_2_with_its_cause(ann, arguments, words):
    for task_id in ("t1", "t2"):
        ann.send(task_id=task_id)
    refused = ann.cli(*arguments, status=2)
    assert words in refused.stderr and refused.stdout == ""


def test_ready_made_requests_go_byte_for_byte_or_not_at_all(world, ann):
    (world.root / "good.json").write_text(text := request("ready", extra=True))
    (world.root / "bad.json").write_text("{")
    ann.cli("send", "--file", "good.json", "bad.json", status=2)
    assert ann.states() == {}
    ann.cli("send", "--file", "good.json")
    assert world.read("inbox/ready.json") == text


def test_the_bus_is_the_given_one_or_the_one_around_the_directory(world, ann):
    task = ann.send()
    inside = world.cli("list", "--json", cwd=ann.root / "inbox")
    assert json.loads(inside.stdout)[0]["id"] == task and str(ann.root) in inside.stderr
    assert task[:8] in world.cli("list", "--bus", ann.root).stdout
    assert "is not a bus" in world.cli("--bus", world.root, "list", status=2).stderr


def test_a_moved_clone_keeps_its_agents_and_a_copy_has_none(world, ann):
    shutil.copytree(ann.root, world.root / "copy")
    assert "elsewhere" in world.cli("agent", "list", "--bus", "copy").stdout
    ann.root.rename(world.root / "moved")
    assert "here (builtin)" in world.cli("agent", "list", "--bus", "moved").stdout


def test_a_local_bus_can_be_shared_later(world):
    world.cli("init", "mine", "--as", "ann")
    task = world.cli("--bus", "mine", "send", "hi").stdout.strip()
    world.cli("init", "mine", "--remote", "remote.git")
    world.cli("join", "remote.git", "theirs")
    assert (
        json.loads(world.cli("--bus", "theirs", "show", task, "--json").stdout)["sender_id"]
        == "ann"
    )


def test_a_repository_that_cannot_be_opened_says_why(world):
    git(world.root, "init", "--object-format=sha256", "new")
    assert "SHA-1" in world.cli("init", "new", status=2).stderr


def test_bus_text_reaches_the_terminal_inert(ann):
    nasty = "\x1b]0;title\x07\x9b2J\u202e"
    ann.add_agent(command=shell(r"printf '\033[2J' | tee /dev/stderr"))
    ann.drop("x", recipient_id="echo", params={"title": nasty}, sender_id=nasty, method=nasty)
    ann.drain()
    for verb in (
        ["list"],
        ["list", "--json"],
        ["tree"],
        ["show", "x"],
        ["logs", "x"],
        ["wait", "x"],
    ):
        printed = ann.cli(*verb).stdout
        assert printed and not set(printed) & set("\x1b\x07\x9b\u202e")
    assert ann.json("show", "x")["sender_id"] == nasty


def test_a_table_lines_up_in_any_script():
    rows = [("東京", "1"), ("Київ", "2"), ("e\u0301te\u0301", "3")]
    assert as_table(("CITY", "N"), rows) == "CITY  N\n東京  1\nКиїв  2\ne\u0301te\u0301   3"


def test_wait_writes_out_an_answer_that_another_process_fetched(world, ann, monkeypatch):
    task, plain = ann.send(), world.plain_clone()
    plain.write(f"outbox/{task}/report.md", "Done")
    plain.answer(task)

    def follow_after_a_fetch(bus, task_id):
        plain.push()
        bus.branch.catch_up(patience=10)
        return follow(bus, task_id)

    monkeypatch.setattr("a2a_tui.queries.wait.follow", follow_after_a_fetch)
    (report,) = wait_with_files(ann.bus, task).detail.artifacts
    assert (ann.root / report.path).read_text() == "Done"


def test_a_compacted_file_is_said_to_be_out_of_the_working_tree(ann):
    ann.add_agent(command=shell('echo hi > "$A2A_OUTPUT_DIR/a.txt"; echo done'))
    task = ann.send()
    ann.drain()
    assert ann.cli("compact", "--keep", "0").stderr.startswith("1 finished task left the tip")
    assert "a.txt (3 B; not in the working tree" in ann.cli("wait", task).stdout
    assert ann.cli("tree").stdout == f"{task[:8]}  completed  hello\n"


def test_a_drain_says_what_it_left_for_approval(world, ann):
    ann.add_agent(trust=[])
    assert "approval" not in ann.cli("work", "--drain").stderr
    world.join("bob").send()
    assert "1 task awaits approval" in ann.cli("work", "--drain").stderr
