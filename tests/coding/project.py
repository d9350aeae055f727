"""A developer's code repository, with coding agents that are shell scripts."""

import sys

from tests.support.world import Plain, git, shell

# The agent does what the request says, so that each test can give its own script.
OBEYS = (
    f'{sys.executable} -S -c "import json, os, sys; '
    "os.execvp('sh', ['sh', '-ec', json.load(sys.stdin)['params']['raw_prompt']])\""
)
GIT = "git -c user.name=agent -c user.email=agent@example.invalid"
LINES = "".join(f"line {number}\n" for number in range(1, 21))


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
