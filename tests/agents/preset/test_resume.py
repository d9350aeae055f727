"""Which session a step is given. A shell script stands where the assistant's program would."""

import os

from a2a_tui.admin.take_over import visit
from a2a_tui.queries.live_logs import log_path
from a2a_tui.tasks.submit import iterate
from tests.coding.project import Project

CLAUDE = """#!/bin/sh
notes=$(dirname $0)
cat > $notes/$A2A_TASK_ID.prompt; echo "$@" > $notes/$A2A_TASK_ID.arguments
case "$*" in *--resume*) if [ -e $notes/lost ]; then echo No conversation >&2; exit 1; fi;; esac
echo '{"type": "system", "session_id": "of-'$A2A_TASK_ID'"}'
echo '{"type": "assistant", "message": {"content": [{"type": "text", "text": "done"}]}}'
"""


def test_forks_share_their_parents_session_and_nobody_else_does(
    world, ann, bob, tmp_path, monkeypatch
):
    (notes := tmp_path / "bin").mkdir()
    (notes / "claude").write_text(CLAUDE)
    (notes / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{notes}:{os.environ['PATH']}")
    project = Project(world.root / "code", ann)
    ann.add_agent("coder", None, preset="claude", permissions="edits", repo=str(project.root))

    def run(task):
        assert ann.drain()
        assert ann.state(task) == "completed"
        texts = ((notes / f"{task}.{part}").read_text() for part in ("arguments", "prompt"))
        return *texts, log_path(ann.bus, task).read_text()

    run(first := ann.send("the first wish", to="coder"))
    for wish in ("left", "right"):
        arguments, prompt, log = run(iterate(ann.bus, first, wish).id)
        assert f"--resume=of-{first} --fork-session" in arguments
        assert "the first wish" not in prompt
        assert "claude resumes the conversation" in log

    bob.sync()
    arguments, prompt, log = run(theirs := iterate(bob.bus, first, "bob's wish").id)
    assert "--resume" not in arguments
    assert "the first wish" in prompt
    assert "none from this sender" in log

    arguments, prompt, _ = run(last := iterate(ann.bus, theirs, "mine again").id)
    assert f"--resume=of-{first}" in arguments
    assert ("bob's wish" in prompt, "the first wish" in prompt) == (True, False)
    with visit(ann.bus, last, with_assistant=True) as opened:
        assert opened.command == ["claude", f"--resume=of-{last}"]

    (notes / "lost").touch()
    arguments, prompt, log = run(iterate(ann.bus, first, "once more").id)
    assert "--resume" not in arguments
    assert "the first wish" in prompt
    assert "the resume failed" in log
