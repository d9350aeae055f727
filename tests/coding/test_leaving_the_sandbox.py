"""Whatever a careless agent leaves, our worker treats it as data.

The agents here have the sandbox's setting but run without its walls, so they can also make the
hard links and rewrite the .git file that a mechanism might forbid. All that they point at is ours.
"""

import os
import shutil
import stat
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from a2a_tui.admin import code_review
from a2a_tui.admin.plan_merges import queue_of
from a2a_tui.admin.take_over import visit
from a2a_tui.agents.handler_process import Command, Interrupted
from a2a_tui.agents.sandbox_policy import why_unenforceable
from a2a_tui.coding import untrusted_checkout
from a2a_tui.coding.files_so_far import files_so_far
from a2a_tui.errors import StateChanged
from a2a_tui.local import progress_file
from a2a_tui.local.conversations import Conversation, Session, steered_files
from a2a_tui.worker.execution import Execution
from tests.coding.project import GIT, LINES, OBEYS, Project, warnings_of
from tests.coding.test_hooks import install_husky
from tests.support.world import Plain

CONFINED_RUN = Command.run
SECRET = "the combination of the safe"
HOOKS = "reference-transaction post-index-change post-checkout post-merge pre-merge-commit pre-push"


class Outside:
    """A private folder of the user's, and a note of each planted program that was run."""

    def __init__(self, root):
        self.folder, self.file, self.note = root, root / "private", root.parent / "ran"
        root.mkdir()
        self.file.write_text(SECRET)
        (root / "private-link").symlink_to("private")
        self.note.touch()

    def plant(self, *paths):
        """The agent's lines that write programs, each of which says that it ran."""
        program = f"#!/bin/sh\\necho %s >> {self.note}\\n[ $# != 0 ] || cat\\n"
        return "".join(
            f"mkdir -p $(dirname {p}); printf '{program}' {p} > {p}; chmod +x {p}\n" for p in paths
        )

    @property
    def ran(self):
        return sorted(set(self.note.read_text().split()))

    def state(self):
        return {
            path.name: (path.lstat().st_mode, path.lstat().st_mtime_ns)
            for path in self.folder.iterdir()
        }


class Quiet:
    def tell(self, news): ...
    def write(self, chunk): ...
    def ended(self, queued): ...


@pytest.fixture
def outside(world):
    return Outside(world.root / "outside")


@pytest.fixture(autouse=True)
def while_running(monkeypatch):
    """Take away the walls. What is put in the list is called as each command ends."""
    watchers = []

    def unconfined(command, *arguments):
        result = CONFINED_RUN(replace(command, policy=None), *arguments)
        for watch in watchers:
            watch(command)
        return result

    monkeypatch.setattr(Command, "run", unconfined)
    return watchers


def watch_files(project, while_running):
    """Look at the task as the board and the review do, before the worker has tidied up."""
    seen = []

    def look(command):
        scratch = os.path.dirname(command.environment["A2A_OUTPUT_DIR"])
        live = code_review.branches(project.dev.bus)[-1]
        seen.append((files_so_far(Path(scratch)), list(live.files)))

    while_running.append(look)
    return seen


def has_object_with(project, text):
    listing = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return text.encode() in subprocess.check_output(listing, cwd=project.root)


def merge_as_the_console_does(project, task_id):
    queue = queue_of(project.dev.bus, [task_id], checked=None)
    told, queue.is_confirmed = "\n".join(queue.branches[0].warnings), True
    queue.run(Quiet())
    assert queue.branches[0].state == "merged", queue.branches[0].reason
    return told


@pytest.mark.parametrize("sandbox", [True, False], ids=["sandbox", "control"])
def test_programs_that_the_users_settings_name_in_the_tree_are_not_the_agents(
    project, outside, while_running, sandbox
):
    programs = {"clean": "tr a-z A-Z", "monitor": "exit 1", "sign": "exit 1", "merge": "exit 1"}
    for name, script in programs.items():
        project.hook(name, script, folder="tools")
    project.commit()
    for key, value in {
        "core.hooksPath": ".hooks",
        "core.fsmonitor": "tools/monitor",
        "filter.loud.clean": "tools/clean",
        "filter.top.clean": '"$(git rev-parse --show-toplevel)/tools/top" || cat',
        "merge.ours.driver": "tools/merge %A",
        "gpg.program": "tools/sign",
        "commit.gpgSign": "true",
    }.items():
        project.git("config", key, value)
    project.add_agent(sandbox=sandbox, check="true")
    project.add_agent("plain")
    seen = watch_files(project, while_running)
    hooks = [f".hooks/{name}" for name in HOOKS.split()]
    result = project.run(
        outside.plant(*hooks, "tools/top", *(f"tools/{name}" for name in programs))
        + "printf 'a.txt filter=loud merge=ours\\nb.txt filter=top\\n' > .gitattributes\n"
        + "echo quiet > a.txt; echo more >> b.txt"
    )
    assert "a.txt" in result["changed_files"] and all("a.txt" in files for files in seen[0])
    if not sandbox:
        expected = {*hooks[:2], "tools/clean", "tools/monitor", "tools/sign", "tools/top"}
        assert expected <= set(outside.ran)
        return
    assert project.git("show", "a2a/t:a.txt") == "QUIET"
    with visit(project.dev.bus, "t", with_assistant=False) as opened:
        assert "outside the sandbox" in opened.greeting
        (opened.worktree / "by-hand").touch()
    project.dev.send("echo x > later", "plain", task_id="later", after=["t"])
    assert project.dev.drain() and project.outcome("later")["changed_files"] == ["later"]
    for task_id in ("later", "t"):
        code_review.discard(project.dev.bus, task_id)
    assert outside.ran == []


@pytest.mark.parametrize("how", ["link", "repository", "symlink", "another's"])
def test_a_replaced_git_file_is_not_believed(project, outside, while_running, how):
    project.add_agent(sandbox=True)
    project.run("echo other > other", "other")
    others = project.worktree("other")
    own = (
        f"git init -q $own; {GIT} -C $own commit -q --allow-empty -m Mine\n"
        "git -C $own config core.fsmonitor $PWD/monitor"
    )
    replacing = {
        "link": f"rm .git; own=node_modules/own; {own}; echo gitdir: $own/.git > .git",
        "repository": f"rm .git; own=.; {own}",
        "symlink": f"ln -sf {outside.file} .git",
        "another's": f"cp {others}/.git .git; mkdir -p node_modules in; cp .git in/.git",
    }[how]
    before, seen = outside.state(), watch_files(project, while_running)
    result = project.run(outside.plant("monitor") + replacing)
    assert result["changed_files"] == ["monitor"] and all("monitor" in files for files in seen[0])
    code_review.discard(project.dev.bus, "t")
    assert (outside.ran, outside.state()) == ([], before)
    assert Plain(others).git("status", "--short", "--branch") == "## a2a/other"


def test_the_settings_of_a_repository_within_the_worktree_are_not_obeyed(
    project, outside, while_running, world
):
    project.add_submodule()
    private = Project(world.root / "private", project.dev)
    private.commit_file("secret", SECRET)
    project.add_agent(sandbox=True, check="true")
    seen = watch_files(project, while_running)
    result = project.run(
        'test -z "$(find lib -type f -links +1)"\n'
        + outside.plant("filter", "monitor")
        + "git init -q own; echo mine > own/a.txt; git -C own add .\n"
        + f"{GIT} -C own commit -qm Mine\n"
        "for r in lib own; do echo '* filter=own' > $r/.gitattributes\n"
        "  touch -d 2001-01-01 $r/a.txt\n"
        "  git -C $r config filter.own.clean $PWD/filter\n"
        "  git -C $r config core.fsmonitor $PWD/monitor; done\n"
        f"mkdir far; echo gitdir: {private.root}/.git > far/.git"
    )
    assert "own/a.txt" in result["changed_files"] and "submodule lib" in warnings_of(result)
    assert all("own/a.txt" in files or "own/" in files for files in seen[0])
    (project.worktree() / "lib/.gitattributes").unlink()
    assert "the commits of own are kept" in code_review.discard(project.dev.bus, "t")
    assert outside.ran == [] and not has_object_with(project, SECRET)


def test_a_later_task_gets_only_the_submodules_that_the_user_has(project):
    private = Project(project.root / "private", project.dev)
    project.add_agent(sandbox=True)
    project.run(
        f"git clone -q --no-hardlinks {private.root} private\n"
        "git config -f .gitmodules submodule.p.path private"
    )
    assert project.git("rev-parse", "a2a/t:private") == private.base
    project.dev.send("ls -A private > seen", "coder", task_id="later", after=["t"])
    assert project.dev.drain() and project.git("show", "a2a/later:seen") == ""


def test_links_and_pipes_in_the_worktree_lead_nowhere(project, outside, while_running, monkeypatch):
    monkeypatch.setattr(untrusted_checkout, "_LIVE_SECONDS", 1)
    project.commit_file(".gitignore", "*.log\n")
    project.hook("commit-msg", f'ln -sf {outside.file} "$1"')
    (locked := outside.folder / "locked").touch(mode=0)
    (outside.folder / "c.txt").write_text(SECRET)
    project.add_agent(sandbox=True, setup=f"ln -sf {outside.file} .git")
    before, seen = outside.state(), watch_files(project, while_running)
    result = project.run(
        f"ln {outside.file} hard; ln {outside.file} hard.log; ln -f {outside.file} a.txt\n"
        f"ln {locked} locked; ln -s {outside.file} soft; rm -r src; ln -s {outside.folder} src\n"
        "echo x > one; chmod +x one; ln one two; rm b.txt; touch shut.log; chmod 0 shut.log\n"
        "mkdir deep; mkfifo deep/.gitignore .gitattributes $A2A_INPUT_DIR/pipe\n"
        "ln -s $A2A_INPUT_DIR/pipe .lfsconfig\n"
        f"rmdir $A2A_OUTPUT_DIR; ln -s {outside.folder} $A2A_OUTPUT_DIR"
    )
    assert seen and result["changed_files"] == ["b.txt", "one", "soft", "two"]
    assert project.git("ls-tree", "a2a/t", "one").startswith("100755")
    assert "a.txt, hard" in warnings_of(result) and "private-link" not in warnings_of(result)
    code_review.discard(project.dev.bus, "t")
    assert outside.state() == before and stat.S_IMODE(locked.stat().st_mode) == 0
    assert not has_object_with(project, SECRET)


def test_a_hard_link_in_the_output_is_refused_only_from_a_sandbox(dev, outside):
    for name, sandbox in (("confined", True), ("free", False)):
        dev.add_agent(name, OBEYS, sandbox=sandbox)
        dev.send(f"ln {outside.file} $A2A_OUTPUT_DIR/hard", name, task_id=name)
    linking = f"cd $A2A_OUTPUT_DIR; touch a; ln a b; mkfifo pipe; ln -s {outside.file} soft"
    dev.send(linking, "confined", task_id="within")
    assert dev.drain()
    assert "hard is a hard link" in dev.show("confined").response["error"]["message"]
    assert dev.show("free").response["error"] is None
    assert dev.show("within").response["error"] is None


def test_a_hard_link_is_not_passed_on_to_the_step_after_a_steer(dev, outside, monkeypatch):
    def steered(execution, command, log):
        output = Path(command.environment["A2A_OUTPUT_DIR"])
        (output / "own").touch()
        os.link(outside.file, output / "hard")
        execution.cancel("dev", for_steer=True)
        raise Interrupted

    monkeypatch.setattr(Execution, "_run", steered)
    dev.add_agent(sandbox=True)
    dev.send(task_id="t")
    dev.drain()
    assert os.listdir(steered_files(dev.bus.clone.state, "echo", "t")) == ["own"]


def test_an_agents_notes_are_read_only_from_plain_files(tmp_path):
    conversation, real = Conversation(tmp_path / "talk"), tmp_path / "real"
    conversation.save("t", Session("aider", "id", "t"))
    progress = tmp_path / progress_file.NAME
    progress.parent.mkdir(exist_ok=True)
    progress.write_text('{"action": "reading"}')
    for file, read in (
        (conversation.file("t", "json"), lambda: conversation.session_of("t")),
        (progress, lambda: progress_file.read_report(tmp_path)),
    ):
        assert read()
        file.rename(real)
        for make in (os.symlink, os.link, lambda _, path: os.mkfifo(path)):
            make(real, file)
            assert read() is None
            file.unlink()


def test_a_merge_runs_no_hook_on_the_agents_files_and_tells_of_changed_ones(project, outside):
    project.hook("post-merge", "./build", folder=".hooks")
    project.hook("build", "./step", folder=".")
    project.hook("commit-msg", 'echo "Seen-by: hook" >> "$1"', folder=".hooks")
    project.commit()
    project.git("config", "core.hooksPath", ".hooks")
    project.git("config", "include.path", "../shared.gitconfig")
    project.add_agent(sandbox=True, merge_check="true")
    project.run(outside.plant("step"), "step")
    project.run(outside.plant(".hooks/post-merge", "build") + "touch shared.gitconfig", "hooks")
    project.commit_file("moved", "on\n")
    assert "does not run your post-merge" in code_review.merge_cautions(project.dev.bus, "step")[0]
    code_review.merge(project.dev.bus, "step")
    assert "Seen-by: hook" in project.git("log", "-1", "--format=%B")
    named = ".hooks/post-merge, build, shared.gitconfig"
    with pytest.raises(StateChanged, match=f"changes {named}"):
        code_review.merge(project.dev.bus, "hooks")
    (unasked := queue_of(project.dev.bus, ["hooks"], checked=False)).run(Quiet())
    assert unasked.branches[0].state == "skipped"
    assert named in merge_as_the_console_does(project, "hooks")
    assert outside.ran == [] and project.is_clean


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_behind_real_walls_a_hook_manager_lfs_and_a_submodule_still_work(project, monkeypatch):
    monkeypatch.setattr(Command, "run", CONFINED_RUN)
    project.add_submodule()
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.write("old.bin", "weights\n")
    project.commit()
    install_husky(project, "commit-msg", 'echo "Seen-by: hook" >> "$1"')
    # Touched, so that git always runs the LFS filter on it.
    check = """sh -c 'touch new.bin && git diff --quiet HEAD -- "$@"' sh {files}"""
    project.add_agent(sandbox=True, check=check)
    if problem := why_unenforceable(project.dev.bus, project.dev.bus.config().agents["coder"]):
        pytest.skip(problem)
    result = project.run("cat old.bin lib/a.txt > new.bin; echo x >> a.txt")
    assert result["changed_files"] == ["a.txt", "new.bin"] and result["check"]["passed"], result
    assert "Seen-by: hook" in project.git("log", "-1", "--format=%B", "a2a/t")
    project.commit_file("moved", "on\n")
    merge_as_the_console_does(project, "t")
    assert code_review.clean_up(project.dev.bus)["a2a/t"].spared is None
    assert project.read("new.bin") == f"weights\n{LINES}" and project.is_clean
    with pytest.raises(ValueError, match="a sandbox needs a worktree"):
        project.add_agent("sharing", sandbox=True, shared_checkout=True)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_works_and_downloads_from_no_address_of_the_agents(project, world):
    other = Project(world.root / "other", project.dev)
    for repository, text in ((project, "small\n"), (other, SECRET)):
        repository.git("lfs", "install", "--local")
        repository.git("lfs", "track", "*.bin")
        repository.write("old.bin", text)
        repository.commit()
    project.add_agent(sandbox=True)
    pointer = other.git("show", "HEAD:old.bin")
    result = project.run(
        f"seq 9999 >> old.bin; echo '{pointer}' > far.bin\n"
        f"git config -f .lfsconfig lfs.url {other.root.as_uri()}/.git"
    )
    assert "old.bin" in result["changed_files"] and "oid sha256:" in project.git(
        "show", "a2a/t:old.bin"
    )
    project.dev.send("tail -n1 old.bin | cat - far.bin > seen", "coder", task_id="u", after=["t"])
    assert project.dev.drain() and project.git("show", "a2a/u:seen") == f"9999\n{pointer}"
    with pytest.raises(StateChanged, match=r"changes \.lfsconfig"):
        code_review.merge(project.dev.bus, "u")
