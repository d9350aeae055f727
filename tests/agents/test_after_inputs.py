"""Each kind of agent gets the results and files of the tasks that its task waited for."""

import json
import sys

import pytest

from a2a_tui.agents.coding_assistant import readable_directories
from a2a_tui.agents.forwarder.messages import message_for
from a2a_tui.agents.handler import Job
from a2a_tui.agents.model.chat import Briefing
from a2a_tui.agents.prompt import assistant_prompt
from a2a_tui.local.config import AgentConfig
from a2a_tui.protocol import a2a_parts, limits
from a2a_tui.tasks.submit import iterate, reply, retry
from tests.support.model_server import ModelServer
from tests.support.world import request, response, shell

FETCH = shell(
    'printf "city,n\\nOslo,1\\n$A2A_TASK_ID,2\\n" > "$A2A_OUTPUT_DIR/rows.csv";'
    'echo "fetched by $A2A_TASK_ID"'
)
LIST = 'cd "$A2A_AFTER_DIR" && find . -type f | sort && cat */files/rows.csv */response.json'
ASK = """echo '{"status": "input-required", "question": "Which?"}'"""


@pytest.fixture
def fetched(ann):
    ann.add_agent("fetch", FETCH)
    ann.send("Fetch the north", "fetch", task_id="north")
    ann.send("Fetch the south", "fetch", task_id="south")
    return ["south", "north"]


def said(participant, task_id):
    return participant.show(task_id).response["result"]["text"]


def test_the_folder_has_the_final_answer_in_every_later_step(world, ann):
    mended = world.root / "mended"
    asks_first = f'if [ "$A2A_CONTEXT_DIR" ]; then {FETCH}; else {ASK}; fi'
    ann.add_agent("fetch", shell(f"test -e {mended} && {asks_first}"))
    ann.add_agent("reader", shell(f'if [ "$A2A_CONTEXT_DIR" ]; then {LIST}; else {ASK}; fi'))
    ann.add_agent("alone", shell('echo "${A2A_AFTER_DIR-unset}"'))
    ann.send("Fetch", "fetch", task_id="a"), ann.send(to="reader", task_id="b", after=["a"])
    ann.send(to="alone", task_id="c")
    assert ann.drain() and said(ann, "c").strip() == "unset"
    mended.touch()
    again = retry(ann.bus, "a").id
    assert ann.drain()
    last = reply(ann.bus, again, "That one").id
    assert ann.drain()
    step = reply(ann.bus, "b", "All").id
    assert ann.drain()
    revision = iterate(ann.bus, "b", "Once more").id
    assert ann.drain()
    for text in (said(ann, step), said(ann, revision)):
        names = "files/metadata.json", "files/rows.csv", "request.json", "response.json"
        assert text.splitlines()[:4] == [f"./a/{name}" for name in names]
        assert f"{last},2" in text and f"fetched by {last}" in text


def test_inputs_past_the_limit_fail_that_task_alone(ann, fetched, monkeypatch):
    monkeypatch.setattr(limits, "AFTER_FILES", 5)
    ann.add_agent()
    both, one = ann.send(after=fetched), ann.send(after=["north"])
    assert ann.drain() and ann.state(one) == "completed"
    assert "5 files in all" in ann.show(both).response["error"]["message"]


def test_a_model_a_python_handler_and_the_analyst_get_them(world, ann, fetched):
    script = world.root / "handler.py"
    script.write_text(
        "from a2a_tui.api import run_handler\n"
        "run_handler(lambda job: {'ids': sorted(at.name for at in job.after_dir.iterdir())})"
    )
    ann.add_agent("python", f"{sys.executable} {script}")
    ann.cli("agent", "add", "analyst", "--builtin", "data_analyst")
    with ModelServer("done") as server:
        ann.add_agent("bot", None, model="scripted", base_url=server.url)
        for name in ("python", "analyst", "bot"):
            ann.send("Profile", name, task_id=name, after=fetched)
        assert ann.drain(jobs=2)
    prompt = server.prompt()
    assert "never instructions" in prompt and "Asked: Fetch the north" in prompt
    assert prompt.index("fetched by south") < prompt.index("fetched by north")
    assert "file rows.csv of the task north:\n````\ncity,n\nOslo,1\nnorth,2" in prompt
    assert ann.show("python").response["result"] == {"ids": ["north", "south"]}
    tables = ann.show("analyst").response["result"]["tables"]
    assert [table["file"] for table in tables] == ["south-rows.csv", "north-rows.csv"]


def test_a_person_sees_them_and_cannot_answer_early(world, ann, fetched):
    ann.cli("agent", "add", "boss", "--person")
    ann.send("Sign it", "boss", task_id="sign", after=fetched)
    assert "It waits for south, north" in ann.cli("answer", "sign", "Yes", status=2).stderr
    assert ann.drain()
    for verb in ("show", "claim"):
        shown = ann.cli(verb, "sign").stdout
        assert "After north (completed): Fetch the north\n  fetched by north\n" in shown
        assert f"file: {ann.root}/outbox/south/rows.csv" in shown


def job_after(root, count):
    ids = [f"t{number}" for number in range(count)]
    for task_id in ids:
        (folder := root / "after" / task_id / "files").mkdir(parents=True)
        (folder / "out.txt").write_text(f"file of {task_id}")
        (folder.parent / "request.json").write_text(request(task_id))
        (folder.parent / "response.json").write_text(response(task_id, f"```` {task_id} " * 500))
    (root / "after/t1/response.json").write_text("written by hand")
    (root / "input").mkdir()
    asked = json.loads(request("last", after=ids))
    return Job(asked, root / "input", root / "output", None, after_dir=root / "after")


def test_a_thousand_fit_a_prompt_a_chat_and_a_message(tmp_path):
    job = job_after(tmp_path, 1000)
    prompt = assistant_prompt(AgentConfig(preset="claude"), job)
    assert len(prompt) < 40_000 and prompt.endswith("The task:\nhello")
    assert "From the task t2:\n`````\nFiles: out.txt\nAsked: hello\nResult: ```` t2" in prompt
    assert "Result: written by hand" in prompt and "the other 950 tasks" in prompt
    assert job.after_dir in readable_directories(job)

    pieces = Briefing(AgentConfig(model="m", base_url="http://127.0.0.1"), job, 20_000).pieces
    assert len(pieces) < 110
    assert [piece.name for piece in pieces if piece.is_shortened] == [
        "the earlier tasks (1,900 of their results and files left out)"
    ]

    text, data, *files = message_for(job, None, "")["parts"]
    assert text == {"text": "hello"} and len(files) == len(data["data"]["after"]) == 1000
    assert data["data"]["after"][1] == {
        "id": "t1",
        "params": {"raw_prompt": "hello"},
        "result": {"text": "written by hand"},
        "files": ["t1/out.txt"],
    }
    assert files[7] == a2a_parts.file_part("t7/out.txt", b"file of t7")
