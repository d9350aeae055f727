"""Starting in a code repository."""

import json
import os
import shutil
import venv

import pytest

from a2a_tui.admin.code_project import project_around
from a2a_tui.agents.describe_reach import why_no_sandbox
from a2a_tui.coding.suggest_commands import suggest_commands
from a2a_tui.queries.task_list import all_tasks
from tests.coding.project import Project
from tests.tui.driving import console

OFFER = "to have claude or aider work on shop"
RESULT = json.dumps({"type": "result", "subtype": "success", "is_error": False, "result": "Done"})


@pytest.fixture
def shop(world, tmp_path, monkeypatch):
    """A repository, on a machine whose PATH has only git, a shell's tools and these stand-ins."""
    (programs := tmp_path / "bin").mkdir()
    for name in ("git", "sh", "cat", "env", "ssh-keygen", "bwrap"):
        if found := shutil.which(name):
            os.symlink(found, programs / name)
    scripts = {"claude": f"cat > made; echo '{RESULT}'", "make": "test -s made"}
    for name in ("claude", "aider", "make", "npm", "pnpm", "go", "uv"):
        (programs / name).write_text(f"#!/bin/sh\n{scripts.get(name, 'exit 1')}\n")
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    return Project(world.root / "shop", world.init_local("dev"))


async def test_two_keys_and_a_prompt_start_a_task_and_later_sends_go_to_that_agent(shop, tmp_path):
    shop.commit_file("Makefile", "test:\n\ttest -s made\n")
    bus = shop.dev.bus
    async with console(bus, (80, 24), opened_in=shop.root / "src") as me:
        await me.sees(OFFER, "No tasks")
        await me.press("n")
        await me.sees("● claude", "● edit files", "in the sandbox: make test")
        me.do_without_a_missing_sandbox()
        await me.press("shift+tab", "right")
        await me.sees("● aider", "● do anything")
        await me.press("tab", *"Go", "escape", "n")
        await me.sees_on_one_line("Task", "Go")
        await me.press("shift+tab", "2")
        await me.sees("● aider")
        await me.press("1", "enter")
        await me.sees("✓ completed")
        assert OFFER not in me.screen()
    agent, (task,) = bus.config().agents["claude"], all_tasks(bus)
    assert (agent.repo, agent.kind.permissions, agent.jobs) == (str(shop.root), "edits", 4)
    assert shop.outcome(task.id)["check"]["passed"]
    assert "($A2A_PORT)" in shop.git("show", f"a2a/{task.id}:made")

    shop.git("worktree", "add", str(linked := tmp_path / "linked"))
    async with console(bus, opened_in=linked, once_read=False) as me:
        await me.press("s")
        await me.sees_on_one_line("To", "claude", "the code of shop")
        await me.press("escape", "n")
        await me.sees("● aider", "make test", "What do you want done?")
    assert project_around(shop.worktree(task.id), bus).root == shop.root
    assert project_around(bus.root / "inbox", bus) is None


async def test_git_crypt_gets_an_agent_only_if_the_person_gives_up_the_sandbox(shop):
    (shop.root / ".git/git-crypt/keys").mkdir(parents=True)
    async with console(shop.dev.bus, (80, 24), opened_in=shop.root) as me:
        await me.sees(OFFER)
        await me.press("n")
        await me.sees("● claude")
        await me.press("enter")
        await me.sees("with no sandbox?", "unlocked with git-crypt")
        await me.press("n")
        await me.sees("● on")
        assert "claude" not in shop.dev.bus.config().agents
        await me.press("enter")
        await me.sees("with no sandbox?")
        await me.press("y")
        await me.sees("claude is added")
    agent = shop.dev.bus.config().agents["claude"]
    assert (agent.sandbox, agent.coding.shared_checkout) == (False, True)


@pytest.mark.skipif(bool(why_no_sandbox()), reason="this machine cannot confine")
async def test_a_suggested_check_gets_what_it_needs_and_passes_in_the_sandbox(shop, tmp_path):
    shop.commit_file("pytest.ini", "")
    venv.create(own := shop.root / ".venv", symlinks=True)
    (own / "data").write_text("of the tool")
    (secret := tmp_path / "secret").write_text("")
    script = (
        f"open({str(own / 'data')!r})\ntry: open({str(secret)!r})\nexcept OSError: exit()\nexit(1)"
    )
    (own / "bin/pytest").write_text(f"#!{own}/bin/python\n{script}\n")
    (own / "bin/pytest").chmod(0o755)
    async with console(bus := shop.dev.bus, (80, 24), opened_in=shop.root) as me:
        await me.sees(OFFER)
        await me.press("n")
        await me.sees("● on ", "Reads", "in the sandbox: env")
        field = me.app.screen.query_one
        field("#setup").value = "npm ci"
        await me.sees_on_one_line("Hosts", "registry.npmjs.org")
        field("#allow_host").value += " example.com"
        field("#setup").value = ""
        await me.no_longer_sees("registry.npmjs.org")
        await me.press(*"Go", "enter")
        await me.sees("completed")
    agent, (task,) = bus.config().agents["claude"], all_tasks(bus)
    assert (agent.allow_read, agent.allow_host) == ([str(own)], ["example.com"])
    assert shop.outcome(task.id)["check"]["passed"]


async def test_declining_is_remembered(shop):
    async with console(shop.dev.bus, opened_in=shop.root) as me:
        await me.sees(OFFER)
        await me.press("n", "escape")
        await me.no_longer_sees(OFFER)
    async with console(shop.dev.bus, opened_in=shop.root / "src") as me:
        await me.sees("No tasks on this bus")
        assert OFFER not in me.screen()
        await me.press("n")
        await me.sees("● claude")


async def test_permissions_that_change_nothing_are_no_default_and_are_warned_of(shop):
    adding = ("agent", "add", "coder", "--preset", "aider", "--repo", str(shop.root))
    assert "with --permissions allow" in shop.dev.cli(*adding).stderr
    assert "warning" not in shop.dev.cli(*adding, "--permissions", "allow").stderr
    async with console(shop.dev.bus) as me:
        await me.press("N")
        field = me.app.screen.query_one
        field("#kind").value, field("#repo").value = "preset", str(shop.root)
        await me.sees_on_one_line("Permissions", "edits")
        field("#permissions").value, field("#preset").value = "deny", "aider"
        await me.sees_on_one_line("Assistant", "aider")
        assert field("#permissions").value == "deny"


def test_commands_are_suggested_from_committed_files_and_installed_programs(shop):
    def package(**scripts):
        return "\ufeff" + json.dumps({"scripts": scripts})

    unset = 'echo "Error: no test specified" && exit 1'
    for files, expected in (
        ({"package.json": "[", "Cargo.toml": "", "Makefile": "test := 1"}, ("", "")),
        (
            {"package.json": package(test=unset, lint="x"), "package-lock.json": ""},
            ("npm ci", "npm run lint"),
        ),
        (
            {"package.json": package(test="jest --watch"), "pnpm-lock.yaml": ""},
            ("pnpm install --frozen-lockfile", ""),
        ),
        ({"go.mod": "", "Makefile": "check: all\r\n"}, ("", "go test ./...")),
        ({"Cargo.toml": "", "Makefile": "check: all\r\n"}, ("", "make check")),
        (
            {"pytest.ini": "", ".venv/bin/pytest": ""},
            ("", f"env PYTHONPATH=src:. {shop.root}/.venv/bin/pytest -q"),
        ),
    ):
        shop.git("reset", "--hard", shop.base)
        for name, text in files.items():
            shop.write(name, text)
        assert suggest_commands(shop.root) == ("", "")
        shop.commit()
        assert suggest_commands(shop.root) == expected
