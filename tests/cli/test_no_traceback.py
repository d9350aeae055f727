"""No state of the user's machine, and no input without end, gives a traceback."""

import os
import shlex
import subprocess
import threading
from pathlib import Path

import pytest

from a2a_tui.cli.main import main
from tests.support.world import PROGRAM, request


def in_shell(ann, line):
    """With too little memory to hold an endless input."""
    program = shlex.join([*PROGRAM, "--bus", str(ann.root)])
    script = f"ulimit -v 3000000; {line.replace('PROGRAM', program)}"
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True, cwd=ann.world.root)
    assert "Traceback" not in done.stderr and "unexpected" not in done.stderr, done.stderr
    return done


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("PROGRAM send --file /dev/zero", "longer than 8 MiB"),
        ("yes | PROGRAM send --file /dev/stdin", "longer than 8 MiB"),
        ("truncate -s 20G huge.json; PROGRAM send --file huge.json", "at most 8 MiB"),
        ("PROGRAM send x --attach /dev/zero", "not a regular file"),
        ("yes | PROGRAM work --once --runner -", "longer than 8 MiB"),
        ("PROGRAM key link /dev/zero", "key"),
        ("PROGRAM audit --checkpoint /dev/zero", "checkpoint"),
        ("PROGRAM send x --attach '~nobody-of-this-name/x'", "no such file"),
    ],
)
def test_input_that_cannot_be_used_is_refused_in_words(ann, line, words):
    done = in_shell(ann, line)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_a_pipe_beside_a_ready_made_request_is_not_read(ann, tmp_path):
    listed = {"name": "x", "path": "attachments/t/x", "sha256": "0" * 64}
    (tmp_path / "t.json").write_text(request("t", params={"attachments": [listed]}))
    (tmp_path / "attachments/t").mkdir(parents=True)
    os.mkfifo(tmp_path / "attachments/t/x")
    assert "not a regular file" in ann.cli("send", "--file", tmp_path / "t.json", status=2).stderr


def test_a_path_may_start_with_a_tilde_that_names_no_user(ann):
    done = in_shell(ann, "PROGRAM init '~no-such-user/bus'")
    assert done.returncode == 0, done.stderr
    assert (ann.world.root / "~no-such-user/bus/inbox").is_dir()


def test_closed_outputs_and_a_deleted_directory_do_no_harm(ann):
    assert in_shell(ann, "PROGRAM send hello --id t >&- 2>&-").returncode == 0
    assert '"t"' in in_shell(ann, "mkdir gone; cd gone; rmdir ../gone; PROGRAM list --json").stdout
    assert in_shell(ann, "PROGRAM list >/dev/full").returncode == 1


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_an_unforeseen_error_is_one_line_and_a_private_report(
    ann, monkeypatch, capsys, in_a_thread
):
    def fail(*_):
        raise ZeroDivisionError("two\nlines")

    def fail_elsewhere(_):
        (thread := threading.Thread(target=fail)).start()
        thread.join()
        return 1

    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(
        "a2a_tui.cli.commands.doctor.doctor", fail_elsewhere if in_a_thread else fail
    )
    assert main(["--bus", str(ann.root), "doctor"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    report = Path(line.split()[-1])
    assert "ZeroDivisionError: two lines" in line and "in fail" in report.read_text()
    assert report.stat().st_mode & 0o077 == 0
