import socket
import sys

from a2a_tui.coding.ports import worktree_port
from tests.coding.project import Project
from tests.tui.driving import console


async def test_set_up_agent_check_and_shell_share_the_worktrees_port(
    project, tmp_path, monkeypatch
):
    seen = tmp_path / "seen"
    (note := tmp_path / "note").write_text(f'#!/bin/sh\necho "$A2A_PORT" >> {seen}\n')
    note.chmod(0o755)
    project.add_agent(setup=str(note), check=str(note))
    serve = "import os, socket; socket.create_server(('127.0.0.1', int(os.environ['A2A_PORT'])))"
    assert project.run(f'{note}; {sys.executable} -S -c "{serve}"; touch x')["changed_files"] == [
        "x"
    ]
    port = seen.read_text().split()[0]
    monkeypatch.setenv("SHELL", str(note))
    with socket.create_server(("127.0.0.1", int(port))):
        async with console(project.dev.bus) as me:
            await me.press("B")
            await me.sees("passed")
            await me.press("t")
            await me.until(lambda: seen.read_text().split() == [port] * 4)


def test_a_port_that_is_reserved_or_in_use_is_passed_over(project, world):
    other = Project(world.root / "other", project.dev)
    with worktree_port(project.root) as first:
        (other.root / ".git/a2a-port").write_text(first["A2A_PORT"])
        with worktree_port(other.root) as second:
            assert second["A2A_PORT"] != first["A2A_PORT"]
    with worktree_port(project.root) as again:
        assert again == first
    listener = socket.create_server(("127.0.0.1", int(first["A2A_PORT"])))
    with listener, worktree_port(project.root) as moved:
        assert moved["A2A_PORT"] != first["A2A_PORT"]
