import json
import os

import pytest


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    def install(program, script, *events):
        (path := tmp_path / "bin" / program).parent.mkdir(exist_ok=True)
        lines = "\n".join(map(json.dumps, events))
        path.write_text(f"#!/bin/sh\n{script}\ncat <<'END'\n{lines}\nEND\n")
        path.chmod(0o755)

    return install
