"""The command contract, through the worker."""

import json

import pytest

from tests.support.world import shell


@pytest.fixture
def me(world):
    return world.init_local("ann")


def answer(me, script, settings=None, **options):
    me.add_agent(command=shell(script), **settings or {})
    task = me.send(**options)
    assert me.drain()
    return me.show(task)


def test_b6_a_json_object_is_the_result_and_any_other_output_is_text(me):
    detail = answer(me, """echo '{"n": 1}'""")
    assert detail.response == {
        "jsonrpc": "2.0",
        "result": {"n": 1},
        "error": None,
        "id": detail.task.id,
        "processed_by": "echo",
    }
    assert answer(me, "echo '[1]'").response["result"] == {"text": "[1]"}


def test_b7_b8_the_envelope_exists_only_with_files_and_lists_them_all(me):
    bare = answer(me, "true").task.id
    script = 'cd "$A2A_OUTPUT_DIR"; mkdir sub; echo x | tee a.md sub/b.csv metadata.json'
    full = answer(me, script + "; ln -s /etc/hostname link").task.id
    listing = json.loads((me.root / f"outbox/{full}/metadata.json").read_text())
    assert list(listing) == ["jsonrpc", "id", "processed_by", "timestamp", "summary", "files"]
    assert {file["name"]: file["type"] for file in listing["files"]} == {
        "a.md": "text/markdown",
        "sub/b.csv": "text/csv",
        "agent-metadata.json": "application/json",
    }
    in_outbox = {path.name for path in (me.root / "outbox").iterdir()}
    assert in_outbox == {".gitkeep", f"res_{bare}.json", f"res_{full}.json", full}


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [
        ("echo why >&2; exit 3", -31000, "status 3. Its log ends:\nwhy"),
        ("kill -9 $$", -31000, "signal 9"),
        ("yes", -31004, "8 MiB to stdout"),
        ("yes >&2", -31004, "32 MiB to stderr"),
        ("read answer </dev/tty", -31000, "/dev/tty"),
        ('truncate -s 1G "$A2A_OUTPUT_DIR/big"', -31004, "limit for one file"),
        ('cd "$A2A_OUTPUT_DIR"; mkdir .git; touch .git/config', -31004, "no usable file name"),
        ("""echo '{"error": {"code": 7, "message": "mine"}}'; exit 1""", 7, "mine"),
    ],
)
def test_b13_a_failure_is_published_and_finishes_the_task(me, script, code, words):
    detail = answer(me, script)
    assert (detail.task.state, detail.response["result"]) == ("failed", None)
    assert detail.response["error"]["code"] == code
    assert words in detail.response["error"]["message"]
    assert (me.root / f"archive/{detail.task.id}.json").exists()


def test_a_handler_that_hangs_times_out(me):
    assert answer(me, "sleep 600", {"timeout": 0.3}).response["error"]["code"] == -31003


def test_a_child_left_in_the_background_does_not_hold_up_the_answer(me):
    assert answer(me, "sleep 600 & echo done").response["result"] == {"text": "done"}


def test_only_safe_and_named_variables_pass_and_the_handler_runs_outside_the_clone(me, monkeypatch):
    monkeypatch.setenv("SECRET", "s")
    monkeypatch.setenv("WANTED", "w")
    text = answer(me, "env", {"env": ["WANTED"]}).response["result"]["text"]
    env = dict(line.split("=", 1) for line in text.splitlines())
    assert env["WANTED"] == "w" and "SECRET" not in env and "A2A_CONTEXT_DIR" not in env
    assert not env["PWD"].startswith(f"{me.root}/")


def test_x4_attachments_arrive_byte_for_byte(world, me):
    data = bytes(range(256)) + b"\r\n"
    (world.root / "данные.bin").write_bytes(data)
    script = 'cp "$A2A_INPUT_DIR"/* "$A2A_OUTPUT_DIR"'
    (artifact,) = answer(me, script, attachments=[world.root / "данные.bin"]).artifacts
    assert (artifact.name, artifact.read()) == ("данные.bin", data)


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "a", "path": "../../etc/hostname"},
        {"name": "a", "path": "attachments/other/link"},
        {"name": "../a", "path": "attachments/other/file"},
        {"name": "a", "path": "attachments/other/file", "sha256": "0" * 64},
    ],
)
def test_x4_an_attachment_that_is_not_what_it_claims_fails_the_task(world, me, entry):
    me.add_agent(command=shell(f"touch {world.root}/ran"))
    me.write("attachments/other/file", "data")
    (me.root / "attachments/other/link").symlink_to("/etc/hostname")
    me.drop("bad", recipient_id="echo", params={"attachments": [entry]})
    me.commit()
    assert me.drain()
    assert me.show("bad").response["error"]["code"] == -32602
    assert not (world.root / "ran").exists()


def test_b17_b18_b20_an_iteration_gets_its_parent_and_says_what_it_replaced(me):
    parent = answer(me, 'cd "$A2A_OUTPUT_DIR"; echo 1 | tee a b').task.id
    before = me.git("rev-parse", "HEAD")
    script = 'cd "$A2A_CONTEXT_DIR"; echo 2 > "$A2A_OUTPUT_DIR/b"; cat files/a; grep -l {} *.json'
    me.add_agent(command=shell(script.format(parent)))
    child = me.cli("iterate", parent, "again").stdout.strip()
    assert me.drain()
    detail = me.show(child)
    assert detail.request["parent_id"] == parent
    assert detail.response["result"] == {"text": "1\nhistory.json\nrequest.json\nresponse.json"}
    iteration = detail.response["iteration"]
    assert (iteration["kept"], iteration["replaced"]) == (["a"], ["b"])
    assert me.git("diff", "--diff-filter=MD", before, "HEAD") == ""
