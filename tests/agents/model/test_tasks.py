from a2a_tui.protocol.error_codes import ErrorCode
from a2a_tui.queries.live_logs import log_path
from a2a_tui.tasks.submit import iterate, reply
from tests.support.model_server import Refusal, Reply, prompt_of
from tests.support.world import git

KEY = "sk-test-0123456789abcdef"


def envelope(world, who, task_id):
    return {a["name"]: world.read(a["path"]) for a in who.json("show", task_id)["artifacts"]}


def test_a_task_and_its_iteration(world, ann, server, answered, tmp_path):
    (notes := tmp_path / "notes.txt").write_bytes("\ufeffкафе\r\nopens".encode())
    (logo := tmp_path / "logo.png").write_bytes(b"\x89PNG\0")
    server.script = ["Here.\n````file:docs/plan.md\n# Plan A\n````", "Kept the plan."]
    settings = {"instructions": "Be terse.", "options": {"temperature": "0.5"}}
    response = answered("plan it", [notes, logo], **settings)
    unread = "Not shown to the model, which reads only UTF-8 text: attachment logo.png."
    assert response["result"]["text"] == f"Here.\n\n{unread}"
    assert response["result"]["usage"] == {"input_tokens": 1000, "output_tokens": 50}
    assert envelope(world, ann, response["id"])["docs/plan.md"] == "# Plan A"
    assert "# Plan A" in log_path(ann.bus, response["id"]).read_text()
    assert server.requests[0]["temperature"] == 0.5
    for part in ("Be terse.", "plan it", "````\nкафе\nopens\n", "logo.png (5 B)"):
        assert part in server.prompt()

    child = iterate(ann.bus, response["id"], "shorter").id
    ann.drain()
    system, asked, said, last = server.requests[1]["messages"]
    assert "what you kept" in system["content"]
    assert (asked["content"], said["role"]) == ("plan it", "assistant")
    assert all(part in last["content"] for part in ("# Plan A", "кафе", "shorter"))
    assert ann.show(child).response["iteration"]["kept"] == ["docs/plan.md"]


def test_an_echoed_key_reaches_neither_bus_nor_log(world, ann, server, answered, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", KEY)
    server.script = [f"It is {KEY}.\n````file:key.txt\n{KEY}\n````", Refusal(400, f"bad {KEY}")]
    said, refused = answered(key_env="MODEL_KEY"), answered(key_env="MODEL_KEY")
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert said["result"]["text"] == "It is [key]."
    assert "bad [key]" in refused["error"]["message"]
    assert KEY not in git(world.remote, "log", "--all", "-p")
    assert KEY not in log_path(ann.bus, said["id"]).read_text()


def test_what_is_too_long_is_shortened_and_a_cut_reply_says_so(server, answered, tmp_path):
    (large := tmp_path / "large.txt").write_text("row\n" * 10_000)
    (small := tmp_path / "small.txt").write_text("the small one, whole")
    too_long = Refusal(400, "request exceeds the available context size")
    cut = Reply("Begun.\n````file:a.md\nhalf", finish="length")
    server.script = [lambda body: too_long if len(prompt_of(body)) > 8000 else cut]
    result = answered("sum it up", [large, small])["result"]
    assert result["text"].split("\n\n")[1:] == [
        "The reply was cut off at the model's length limit.",
        "a.md is unfinished, and was not saved.",
        "Shortened to fit the model's context: attachment large.txt.",
    ]
    assert "the small one, whole" in server.prompt()
    assert answered("word " * 2000)["error"]["code"] == ErrorCode.LIMIT_REACHED


def test_an_unsafe_file_name_fails_the_task_and_keeps_the_reply(server, answered):
    server.script = ["````file:../plan.md\nthe work\n````"]
    error = answered()["error"]
    assert error["code"] == ErrorCode.OUTPUT_REFUSED
    assert "no usable file name" in error["message"] and "the work" in error["message"]


def test_a_product_manager_delegates_asks_and_delivers(world, ann, bob, server, tmp_path):
    ann.cli("agent", "add", "data_analyst", "--builtin", "data_analyst")
    bob.cli("agent", "add", "product_manager", "--model", "scripted", "--base-url", server.url)
    bob.cli("agent", "trust", "product_manager", "ann")
    server.script = [
        '```a2a\n{"delegate": [{"to": "data_analyst", "method": "data_profiling"}]}\n```',
        'Profiled.\n```a2a\n{"ask": "For whom?"}\n```',
        "Written.\n````file:prd.md\n# For the board\n````",
    ]
    (orders := tmp_path / "orders.csv").write_text("item,price\ntea,1001\ncake,1003\n")
    task_id = ann.send("outline it", None, method="prd_outline_and_scope", attachments=[orders])

    for clone in (bob, ann, bob):
        clone.cli("work", "--once")
    assert "product_manager asks: For whom?" in ann.cli("wait", task_id).stdout
    reply(ann.bus, task_id, "The board")
    bob.cli("work", "--once")

    assert ann.json("wait", task_id)["state"] == "completed"
    assert envelope(world, ann, task_id)["prd.md"] == "# For the board"
    first, continued, replied = map(prompt_of, server.requests)
    assert "non-goals" in first and "- data_analyst (" in first
    for prompt in (continued, replied):
        assert '"row_count": 2' in prompt and "file profile.md of subtask 1" in prompt
        assert "non-goals" in prompt
    assert '{"ask": "For whom?"}' in replied and "The board" in replied
