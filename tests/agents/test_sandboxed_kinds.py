"""Each kind of agent does its job in the sandbox, and is stopped and recovered as without."""

import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from a2a_tui.escalations.decide import resolve
from a2a_tui.queries.live_logs import log_path
from a2a_tui.sandbox.choose import CHOICE_VARIABLE, MECHANISMS
from a2a_tui.system.processes import MARK
from a2a_tui.tasks import submit
from tests.support.model_server import ModelServer
from tests.support.sandbox import use_mechanism
from tests.support.world import eventually, shell

SCRIPTED = Path(__file__).parent / "acp" / "scripted_agent.py"


@pytest.fixture(params=[mechanism.name for mechanism in MECHANISMS])
def mechanism(request, monkeypatch):
    return use_mechanism(monkeypatch, request.param)


@pytest.fixture
def dev(world):
    return world.init_local("dev")


def answer(dev, task):
    response = dev.show(task).response
    return response["result"] or response["error"]


def processes_of(run):
    found = psutil.process_iter(["environ"])
    return [each for each in found if (each.info["environ"] or {}).get(MARK) == run.nonce]


def test_settings_are_checked_and_imply_the_sandbox(dev, tmp_path):
    add = ("agent", "add", "echo", "--command", "cat")
    for flags, words in {
        ("--memory", "512"): "with its unit",
        ("--allow-host", "https://pypi.org/simple"): "HOST",
        ("--allow-read", "absent"): "no file or folder",
        ("--allow-write", "dev/inbox"): "into the bus",
    }.items():
        assert words in dev.cli(*add, *flags, status=2).stderr
    assert "no process" in dev.cli("agent", "add", "me", "--person", "--sandbox", status=2).stderr
    (tmp_path / "data").mkdir()
    dev.cli(*add, "--allow-read", "data", "--memory", "1.5 GiB")
    agent = dev.bus.config().agents["echo"]
    assert (agent.sandbox, agent.allow_read) == (True, [str(tmp_path / "data")])


def test_a_task_stays_queued_until_its_sandbox_can_be_had(dev, mechanism, monkeypatch):
    dev.add_agent(command=shell("echo $A2A_SANDBOX"), sandbox=True)
    task = dev.send()
    monkeypatch.setenv(CHOICE_VARIABLE, "jail")
    said = dev.cli("work", "--drain").stderr
    assert "echo takes no task until" in said and "'jail'" in said and "1 task left" in said
    assert dev.show(task).task.wait_reason == "NoSandbox"
    assert "Claim" not in dev.git("log", "--format=%s")
    monkeypatch.setenv(CHOICE_VARIABLE, mechanism)
    dev.drain()
    assert answer(dev, task) == {"text": mechanism}


def test_a_model_agent_reaches_its_server_with_no_further_flag(dev, mechanism):
    with ModelServer("Here.\n````file:plan.md\n# Plan\n````") as server:
        dev.add_agent("bot", None, model="scripted", base_url=server.url, sandbox=True)
        task = dev.send("plan it", to="bot")
        dev.drain()
    assert answer(dev, task)["text"] == "Here."
    assert [file.read().strip() for file in dev.show(task).artifacts] == [b"# Plan"]


def test_a_program_comes_with_its_installation_and_nothing_else(
    dev, mechanism, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(home := tmp_path / "user"))
    venv, project = home / "tool/.venv", home / "project"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (project / "editable").mkdir(parents=True)
    (project / "editable/__init__.py").write_text("WORD = 'editable'")
    (next(venv.glob("lib/*/site-packages")) / "project.pth").write_text(f"{project}\n")
    (home / "tool/beside.py").write_text("WORD = 'beside'")
    secrets = [home / "secret.py", home / "tool/.env", project / ".env"]
    for secret in secrets:
        secret.write_text("hidden")
    (script := home / "tool/main.py").write_text(
        f"#!{venv}/bin/python\nimport beside, editable\nprint(beside.WORD, editable.WORD)"
    )
    reading = f"cat {shlex.join(map(str, secrets))}"
    (wrapper := home / "agent.sh").write_text(f"#!/bin/sh\n{reading}\nexec {script}")
    for program in script, wrapper:
        program.chmod(0o755)
    dev.add_agent(command=str(wrapper), sandbox=True)
    dev.add_agent("free", str(wrapper))
    confined, free = dev.send(), dev.send(to="free")
    dev.drain()
    assert answer(dev, free)["text"] == "hidden" * 3 + "beside editable"
    assert answer(dev, confined)["text"] == "beside editable"
    assert f"--allow-read {project}/.env allows it" in log_path(dev.bus, confined).read_text()


def test_a_script_in_the_home_comes_with_what_it_imports_and_no_more(
    dev, mechanism, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(home := tmp_path / "user"))
    (home / "parts").mkdir(parents=True)
    looking = f"import os\ntry: print(len(os.listdir({str(dev.root)!r})))\nexcept OSError: print(0)"
    files = {
        home / "agent": f"#!{sys.executable}\nimport os, near as n; print(n.WORD, flush=True)\n"
        f"os.system('cat {home}/secret.py {home}/parts/.env')",
        home / "near.py": "from parts.far import WORD",
        home / "parts/far.py": "WORD = 'far'",
        home / "parts/.env": "hidden",
        home / "secret.py": "hidden",
        tmp_path / "alone.py": looking,
    }
    for path, text in files.items():
        path.write_text(text)
    (home / "agent").chmod(0o755)
    dev.add_agent(command=str(home / "agent"), sandbox=True)
    dev.add_agent("free", str(home / "agent"))
    dev.add_agent("alone", f"{sys.executable} {tmp_path}/alone.py", sandbox=True)
    tasks = [dev.send(to=name) for name in ("echo", "free", "alone")]
    dev.drain()
    assert [answer(dev, task)["text"] for task in tasks] == ["far", "far\nhiddenhidden", "0"]


def test_a_command_lets_in_the_script_that_it_names_but_not_the_data(dev, mechanism, tmp_path):
    (data := tmp_path / "data").write_text("hidden")
    (script := tmp_path / "script").write_text("echo ran")
    dev.add_agent(command=shell(f"cat {data}; sh -e {script}"), sandbox=True)
    task = dev.send()
    dev.drain()
    assert answer(dev, task) == {"text": "ran"}
    assert f"--allow-read {data} allows it" in log_path(dev.bus, task).read_text()


def test_a_readable_folder_takes_no_write_and_no_connection(dev, mechanism, tmp_path):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        server.listen()
        Path(folder, "data").touch()
        (script := tmp_path / "agent.sh").write_text(
            f"echo > {folder}/data\n"
            f'{sys.executable} -c \'open("{folder}/new", "w")\'\n'
            f'{sys.executable} -c \'open("{folder}.new", "w")\'; rm -f {folder}.new\n'
            f"{sys.executable} -c 'from socket import *; "
            f'print(socket(AF_UNIX).connect_ex("{folder}/socket") == 0)\''
        )
        dev.add_agent(command=f"sh {script} {sys.executable}", allow_read=[folder])
        dev.add_agent("writer", f"sh {script} {sys.executable}", allow_write=[folder])
        reader = dev.send()
        dev.drain()
        writer = dev.send(to="writer")
        dev.drain()
    assert (answer(dev, reader), answer(dev, writer)) == ({"text": "False"}, {"text": "True"})
    log = log_path(dev.bus, reader).read_text()
    advised = re.findall(r"--allow-write (\S+) allows it", log)
    assert advised == [f"{folder}/data", folder]
    assert ("its temporary folder is $TMPDIR" in log) == (mechanism == "landlock")


def test_the_analyst_tells_apart_earlier_files_of_one_name(dev, mechanism):
    making = 'printf "amount\\n21\\n" > "$A2A_OUTPUT_DIR/sales.csv"'
    dev.add_agent(command=shell(making))
    dev.add_agent("data_analyst", None, builtin="data_analyst", sandbox=True)
    first, second = dev.send(task_id="a"), dev.send(task_id="b")
    query = 'sql=select a.amount + b.amount from "a-sales" a, "b-sales" b'
    after = ("--after", first, "--after", second)
    dev.cli("send", "--to", "data_analyst", "--id", "sum", "--param", query, *after, "sum")
    dev.drain()
    assert answer(dev, "sum").get("rows") == [[42]], answer(dev, "sum")


def test_our_own_files_stay_out_of_an_allowed_folder(dev, mechanism, tmp_path):
    (tmp_path / "data.txt").write_text("data\n")
    ours = [dev.bus.clone.config_file, dev.root / ".git/HEAD"]
    script = f"cat {tmp_path}/data.txt {shlex.join(map(str, ours))}; mkdir {tmp_path}/new; :"
    dev.add_agent(command=shell(script), allow_read=[str(tmp_path)])
    task = dev.send()
    dev.drain()
    assert answer(dev, task) == {"text": "data"}
    log = log_path(dev.bus, task).read_text()
    assert f"{ours[1]}, which no flag allows" in log and f"--allow-write {tmp_path} " in log


def test_the_memory_cap_stops_the_greedy_and_spares_the_rest(dev, mechanism):
    python = f"{sys.executable} -c 'print(len(b\"x\" * (%d << 20)))'"
    dev.add_agent("modest", python % 50, memory="256M")
    dev.add_agent("greedy", python % 400, memory="256M")
    dev.add_agent("node", "node -p 6*7" if shutil.which("node") else "echo 42", memory="512M")
    modest, greedy, node = (dev.send(to=name) for name in ("modest", "greedy", "node"))
    dev.drain()
    assert (answer(dev, modest), answer(dev, node)) == ({"text": str(50 << 20)}, {"text": "42"})
    assert "out of memory: its sandbox allows 256 MiB" in answer(dev, greedy)["message"]


def test_the_analyst_and_a_plugin(dev, mechanism, tmp_path, monkeypatch):
    (info := tmp_path / "site/loud-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: loud\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[a2a_tui.kinds]\nshout = loud:shout\n")
    (info.parent / "loud.py").write_text("def shout(job, _): return {'text': job.text.upper()}")
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    monkeypatch.syspath_prepend(info.parent)
    dev.add_agent("crier", None, plugin="shout", env=["PYTHONPATH"], sandbox=True)
    dev.add_agent("data_analyst", None, builtin="data_analyst", memory="1G")
    (table := tmp_path / "sales.csv").write_text("amount\n20\n22\n")
    query = ("--param", "sql=select sum(amount) as total from sales", "--attach", table)
    asked = dev.cli("send", "--to", "data_analyst", *query, "sum").stdout.strip()
    shouted = dev.send("hi", "crier")
    dev.drain()
    assert answer(dev, shouted) == {"text": "HI"}
    assert answer(dev, asked).get("rows") == [[42]], answer(dev, asked)


def test_a_cancel_a_timeout_and_a_killed_worker_leave_nothing_running(dev, mechanism, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    script = (
        f"[ -e {shared}/again ] && exit; trap 'sleep 0.2; touch {shared}/told; exit' TERM; "
        f"(setsid sleep 600 &); touch {shared}/$A2A_TASK_ID; sleep 600 & wait"
    )
    dev.add_agent(command=shell(script), allow_write=[str(shared)])
    dev.add_agent("slow", "sleep 600", sandbox=True, timeout=0.3)

    def started(task):
        dev.send(task_id=task)
        eventually((shared / task).exists)
        (run,) = (run for run in dev.bus.runs.all() if run.task_id == task)
        assert processes_of(run)
        return run

    worker = dev.start("work")
    canceled = started("canceled")
    dev.cli("cancel", "canceled")
    eventually(lambda: dev.state("canceled") == "canceled")
    assert (shared / "told").exists() and not processes_of(canceled)

    orphaned = started("orphaned")
    worker.kill()
    worker.wait()
    (shared / "again").touch()
    slow = dev.send(to="slow")
    dev.drain()
    assert dev.state("orphaned") == "completed" and not processes_of(orphaned)
    assert "timed out" in answer(dev, slow)["message"]


def test_an_acp_agent_asks_the_operator_and_is_told_of_a_cancel(dev, mechanism, tmp_path):
    pytest.importorskip("acp")
    (shared := tmp_path / "shared").mkdir()
    agent = shlex.join([sys.executable, str(SCRIPTED), str(shared / "told")])
    dev.add_agent(command=None, acp=agent, allow_write=[str(shared)])
    task = dev.send(json.dumps([("edit", name) for name in ("yes.txt", "no.txt", "last.txt")]))
    worker = dev.start("work", "--once")

    def asked(title):
        return eventually(lambda: [e for e in dev.escalations() if title in e.detail])[0]

    resolve(dev.bus, asked("yes.txt").id, "allow-once", "")
    second = asked("no.txt")
    scratch = dev.bus.runs.scratch(dev.bus.runs.all()[0].nonce)
    (request,) = scratch.glob("requests/*.open")
    request.with_suffix(".allow-once").touch()  # As the agent could, in the folder that it writes.
    resolve(dev.bus, second.id, "deny", "")
    assert asked("last.txt").task_id == task
    assert [path.name for path in (scratch / "output").iterdir()] == ["yes.txt"]
    dev.cli("cancel", task)
    worker.wait(60)
    assert ((shared / "told").read_text(), dev.state(task)) == ("s", "canceled")
    assert dev.escalations() == []


def test_a_forwarder_keeps_its_journal_across_steps_and_a_killed_worker(dev, mechanism):
    pytest.importorskip("a2a")
    from tests.support.a2a_agent import stock_agent

    with stock_agent() as remote:
        dev.add_agent(command=None, a2a=remote.url, sandbox=True)
        first = dev.send("one")
        dev.drain()
        assert answer(dev, first) == {"text": "ONE"}
        submit.iterate(dev.bus, first, "two")
        dev.drain()
        assert list(remote.messages[1].reference_task_ids) == [remote.messages[0].task_id]

        held, worker = dev.send("hold"), dev.start("work")
        lent = "forwarded/*/lent/*/journal/*/*.json"
        (entry,) = eventually(lambda: list(dev.bus.clone.state.glob(lent)))
        assert json.loads(entry.read_bytes())["task_id"] == held
        worker.kill()
        worker.wait()
        dev.start("work")
        eventually(lambda: "resuming the remote" in log_path(dev.bus, held).read_text())
        dev.cli("cancel", held)
        eventually(lambda: remote.canceled == [remote.messages[2].task_id])
        assert len(remote.messages) == 3
