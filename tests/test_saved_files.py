"""Files as people, Notepad and PowerShell save them, by each way onto the bus."""

import json
import os
import subprocess

import pytest

from a2a_tui.agents.manifests import list_agents
from a2a_tui.errors import InputError
from a2a_tui.local.config import read_config
from a2a_tui.local.preferences import preferences_file, read_preferences
from a2a_tui.protocol.layout import ENVIRONMENT, Layout
from a2a_tui.tasks.submit import send_files
from tests.support.world import PROGRAM, request, response

WORDS = "Zürich, Київ"
SAVERS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
}


def written(task_id, **fields):
    fields = {"params": {"text": WORDS}, "recipient_id": "echo"} | fields
    return json.dumps(json.loads(request(task_id, **fields)), indent=2, ensure_ascii=False)


REQUESTS = {f"{name}.json": save(written(name)) for name, save in SAVERS.items()} | {
    "upper.JSON": written("upper").encode(),
    "17.json": written(17).encode(),
    "spaced.json": written("spaced", timestamp="2026-05-20 12:00").encode(),
    "dotnet.json": written("dotnet", timestamp="2026-05-20T14:00:00.0000000+02:00").encode(),
    "nulls.json": written("nulls", parent_id=None, relation=None).encode(),
}


@pytest.mark.parametrize("way", ["dropped", "pushed", "sent"])
def test_each_request_reaches_the_handler_as_plain_utf_8(world, tmp_path, way):
    me, seen = world.init("me"), tmp_path / "seen"
    seen.mkdir()
    me.add_agent(command=f"sh -c 'cat > $(mktemp -p {seen}); echo done'")
    author = me if way == "dropped" else world.plain_clone()
    for name, data in REQUESTS.items():
        author.write(f"inbox/{name}", data)
    if way == "pushed":
        author.push()
    elif way == "sent":
        send_files(me.bus, [author.root / "inbox" / name for name in REQUESTS])
    me.drain()
    assert me.states() == {name[:-5]: "completed" for name in REQUESTS}
    texts = [json.loads(file.read_bytes().decode())["params"]["text"] for file in seen.iterdir()]
    assert texts == [WORDS] * len(REQUESTS)
    assert WORDS in me.show("notepad").request_text
    assert len(me.json("list", "--search", "київ")) == len(REQUESTS)
    assert me.is_clean


def test_answers_manifests_and_the_environment_read_alike(world):
    me, plain = world.init("me"), world.plain_clone()
    for name, save in SAVERS.items():
        plain.write(f"outbox/res_{name}.JSON", save(response(name, WORDS)))
        plain.write(f"outbox/res_{name}-text.txt", save(WORDS))
        manifest = {"agent_id": name, "capabilities": ["count"], "description": None}
        plain.write(f".well-known/agents/{name}.JSON", save(json.dumps(manifest, indent=2)))
    plain.write(ENVIRONMENT, SAVERS["notepad"]((plain.root / ENVIRONMENT).read_text()))
    plain.push()
    me.sync()
    results = [me.show(task_id).response["result"] for task_id in me.states()]
    assert results == [{"text": WORDS}] * 2 * len(SAVERS)
    assert {a.id for a in list_agents(me.bus) if a.capabilities == ("count",)} == set(SAVERS)


def test_an_invalid_answer_or_manifest_is_named_with_its_cause(world):
    me, plain = world.init("me"), world.plain_clone()
    plain.write("outbox/res_comma.json", '{"id": "comma", "result": {},}')
    plain.write("outbox/res_legacy.txt", WORDS[:6].encode("cp1252"))
    plain.write("outbox/res_notepad.json.txt", response("notepad"))
    plain.write(".well-known/agents/a.json", '{"agent_id": "a", "capabilities": "count"}')
    plain.write(".well-known/agents/b.json.txt", '{"agent_id": "b"}')
    plain.push()
    me.sync()
    assert "trailing comma" in me.show("comma").task.problem
    assert "not UTF-8" in me.show("legacy").task.problem
    assert "rename it to res_notepad.json" in me.show("notepad.json").task.problem
    said = me.cli("agent", "list").stderr
    assert 'a.json is ignored: line 1: "capabilities" should be a valid list' in said
    assert "rename it to b.json" in said


def test_an_invalid_answer_in_the_checkout_waits_until_it_is_mended(world):
    me = world.init("me")
    task_id = me.send(to="someone")
    me.answer(task_id)
    me.write(f"outbox/res_{task_id}.json", response(task_id)[:-1] + ",}")
    me.sync()
    assert any("trailing comma" in case.detail for case in me.escalations())
    assert f"inbox/{task_id}.json" in world.paths()
    me.write(f"outbox/res_{task_id}.json", response(task_id))
    me.sync()
    assert me.state(task_id) == "completed"


def test_a_slip_in_the_environment_is_named_and_stops_nothing(world):
    me, plain = world.init("me"), world.plain_clone()
    good = Layout(inbox="in").dump().decode()
    plain.write(ENVIRONMENT, good)
    plain.push()
    plain.write(ENVIRONMENT, "{\n// ours\n" + good[1:])
    plain.write("in/x.json", written("x"))
    plain.push()
    me.add_agent()
    me.drain()
    assert me.states() == {"x": "completed"}
    said = me.cli("agent", "list").stderr
    assert f"{ENVIRONMENT}: line 2, column 1: not valid JSON: a comment" in said


def test_an_ascii_terminal_stops_no_listing(world):
    me = world.init("me")
    me.send(WORDS)
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*PROGRAM, "list"], cwd=me.root, env=ascii_only, capture_output=True)
    assert (done.returncode, WORDS.encode() in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)
def test_settings_read_alike(tmp_path, save):
    (path := tmp_path / "config.toml").write_bytes(save('name = "Zoë"\n[agents.a]\nperson = true'))
    assert (read_config(path).name, read_config(path).agents["a"].kind.name) == ("Zoë", "person")
    preferences_file().parent.mkdir(parents=True, exist_ok=True)
    preferences_file().write_bytes(save('# Zoë\nnotify = "none"\n'))
    assert read_preferences().notify == "none"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ('\nname = "Zoë"'.encode("cp1252"), "line 2: the text is not UTF-8"),
        (rb'key = "C:\Users\zoe"', "single quotes"),
        (rb'key = "D:\keys"', "single quotes"),
        (b'nmae = "zoe"', "nmae: there is no such setting"),
        (b"a = " + b"[" * 5000, "nested too deep"),
    ],
    ids=["legacy", "hex", "escape", "misspelt", "deep"],
)
def test_bad_settings_name_their_cause(tmp_path, data, cause):
    (path := tmp_path / "config.toml").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_config(path)
