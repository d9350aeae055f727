import json
import shutil
import time

import pytest

from a2a_tui.admin.doctor import examine
from tests.support.world import git


def failures(participant):
    return {check.name: check.mend for check in examine(participant.bus) if not check.ok}


def test_a_sound_set_up_passes_and_the_remote_is_untouched(world, ann):
    before = git(world.remote, "for-each-ref")
    report = ann.json("doctor")
    assert report["ok"]
    assert {"git", "read", "write", "key", "clock", "agent echo"} <= {
        check["name"] for check in report["checks"]
    }
    assert git(world.remote, "for-each-ref") == before


def test_each_fault_is_named_with_its_remedy(world, ann, monkeypatch):
    ann.add_agent("gone", "no-such-program")
    plain = world.plain_clone()
    plain.write("note", "")
    with monkeypatch.context() as fast:
        fast.setenv("GIT_COMMITTER_DATE", f"{time.time() + 86400:.0f} +0000")
        plain.push()
    ann.git("config", "remote.origin.receivepack", "false")
    ann.bus.key().path.chmod(0o644)
    found = failures(ann)
    assert found.keys() == {"write", "clock", "key", "agent gone"}
    assert "chmod 600" in found["key"]
    world.go_down()
    assert "git ls-remote" in failures(ann)["read"]
    assert not json.loads(ann.cli("doctor", "--json", status=1).stdout)["ok"]


def test_a_lost_key_stops_neither_doctor_nor_reading(ann):
    task = ann.send()
    key = ann.bus.key().path
    key.with_suffix(".pub").unlink()
    key.unlink()
    assert "key rotate" in ann.cli("doctor", status=1).stdout
    assert "verified, ann" in ann.cli("show", task).stdout


@pytest.mark.parametrize(("version", "ok"), [("2.33.8", False), ("2.34.1", True), ("3.0.0", True)])
def test_the_version_of_git(world, ann, monkeypatch, version, ok):
    (program := world.root / "bin" / "git").parent.mkdir()
    said = f'[ "$1" = --version ] && exec echo git version {version}'
    program.write_text(f'#!/bin/sh\n{said}\nexec {shutil.which("git")} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    assert failures(ann) == ({} if ok else {"git": "Install git 2.34 or newer."})
