"""A developer's code repository, with coding agents that are shell scripts."""

import os
import sys

import pytest

from a2a_tui.admin import code_review
from tests.support.world import Plain, git, shell

# The agent does what the request says, so that each test can give its own script.
OBEYS = (
    f'{sys.executable} -S -c "import json, os, sys; '
    "os.execvp('sh', ['sh', '-ec', json.load(sys.stdin)['params']['raw_prompt']])\""
)
GIT = "git -c user.name=agent -c user.email=agent@example.invalid"
LINES = "".join(f"line {number}\n" for number in range(1, 21))

in_both_places = pytest.mark.parametrize("shared", [False, True], ids=["worktree", "shared"])


def warnings_of(result):
    """The warnings of a task that must have completed, as one text."""
    assert "changed_files" in result, result
    return "\n".join(result.get("warnings", []))


class Project(Plain):
    def __init__(self, root, dev):
        super().__init__(root)
        self.dev = dev
        git(root.parent, "init", "--quiet", "--initial-branch=main", root.name)
        self.git("config", "user.name", "dev")
        self.git("config", "user.email", "dev@example.invalid")
        for name in ("a.txt", "b.txt", "src/c.txt"):
            self.write(name, LINES)
        self.commit("Begin")
        self.base = self.git("rev-parse", "HEAD")

    def add_agent(self, name="coder", script=None, **settings):
        command = shell(script) if script else OBEYS
        self.dev.add_agent(name, command, repo=str(self.root), **settings)

    def send(self, script, task_id, scope=None, to="coder"):
        return self.dev.send(script, to, task_id=task_id, params={"scope": scope} if scope else {})

    def run(self, script, task_id="t"):
        self.send(script, task_id)
        assert self.dev.drain()
        return self.outcome(task_id)

    def outcome(self, task_id):
        response = self.dev.show(task_id).response
        return response["result"] or response["error"]

    def changes(self, branch):
        return self.git("diff", "--name-only", self.base, branch, "--").split()

    def state(self):
        """All that the developer would notice of their checkout."""
        commands = (
            "symbolic-ref HEAD",
            "rev-parse HEAD",
            "status --short",
            "diff",
            "diff --cached",
        )
        return [self.git(*command.split()) for command in commands]

    def files(self):
        """Each file and link in the checkout, whether or not git sees it."""
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (self.root / folder / name for name in (*folders, *names)):
                if path.is_symlink() or path.is_file():
                    content = os.readlink(path) if path.is_symlink() else path.read_bytes()
                    found[str(path.relative_to(self.root))] = content
        return found

    def read(self, path):
        return (self.root / path).read_text()

    def commit_file(self, path, content):
        self.write(path, content)
        self.git("add", "--", path)
        self.git("commit", "-m", f"Write {path}", "--", path)

    def worktree(self, task_id="t"):
        return next(b.worktree for b in code_review.branches(self.dev.bus) if b.task_id == task_id)

    def hook(self, name, script, folder=".git/hooks"):
        self.write(f"{folder}/{name}", f"#!/bin/sh\n{script}\n")
        (self.root / folder / name).chmod(0o755)

    def add_submodule(self, path="lib"):
        """Returns the repository that it comes from."""
        library = Project(self.root.parent / f"library-{path.replace('/', '-')}", self.dev)
        self.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), path)
        self.commit(f"Add {path}")
        return library

    def refs_holding(self, text):
        """The refs in whose history some file has this text."""
        refs = self.git("for-each-ref", "--format=%(refname)").split()
        search = ("log", "-m", "--format=%H", "-S", text)
        return [ref for ref in refs if self.git(*search, ref)]

    def add_remote(self, url, name="origin"):
        """Returns the folder that git is told to use in place of this address."""
        folder = self.root.parent / f"{name}-of-{self.root.name}.git"
        git(self.root.parent, "init", "--quiet", "--bare", "--initial-branch=main", folder.name)
        self.git("remote", "add", name, url)
        self.git("config", f"url.{folder}.insteadOf", url)
        return folder
