"""No step of a coding task loses a file, whatever the agent does and whatever the user has.

Each seed is one story, told through the command line. Every file holds a mark of its own, by which
it is looked for after each step. A failure prints its story and keeps its repositories.

`A2A_TUI_LOSS_RUNS=300 pytest -s tests/coding/test_nothing_lost.py` is a long run, and
`A2A_TUI_LOSS_SEED` is its first seed.
"""

import hashlib
import io
import itertools
import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from shlex import quote

import pytest

from a2a_tui.cli.main import main
from tests.support.world import run_program

RUNS = int(os.environ.get("A2A_TUI_LOSS_RUNS", 8))
FIRST_SEED = int(os.environ.get("A2A_TUI_LOSS_SEED", 0))

# Everybody draws on the same few paths, so that they often meet.
TRACKED = ["a.txt", "b.txt", "src-dir/c.txt", "doc-dir/d.txt"]
NEW = ["new.txt", "src-dir/new.txt", "new-dir/deep/e.txt"]
ODD = ["two words.txt", "-rf.txt", "naïve ☃.txt", "st*r[1].txt", ":(top)x.txt", 'new\nli"ne.txt']
IGNORED = [".env", "out-dir/report.txt", "src-dir/run.log", "my.excluded", "src-dir/my.global"]
CACHED = ["node_modules/pkg/index.js", "src-dir/__pycache__/c.pyc"]
ANY = TRACKED + NEW + IGNORED
FOLDERS = ["src-dir", "doc-dir", "new-dir", "out-dir"]
NESTED = ["app-repo", "vendor-dir/lib-repo", "logs.log/inner-repo"]
SUBMODULE = "sub-module"
MARK = re.compile(rb"^mark-\d+$", re.MULTILINE)

# `room` replaces a link on the way, so nobody writes through one into another checkout.
FUNCTIONS = """
room() (
  rest=$1 above=.
  while [ "${rest#*/}" != "$rest" ]; do
    above=$above/${rest%%/*} rest=${rest#*/}
    if [ -L "$above" ] || [ ! -d "$above" ]; then rm -f "$above"; mkdir "$above"; fi
  done
)
drop() { room "$1"; rm -rf "./$1"; }
put() { drop "$1"; echo "$2" > "./$1"; }
append() { room "$1"; [ -f "./$1" ] && [ ! -L "./$1" ] || drop "$1"; echo "$2" >> "./$1"; }
move() { room "$1"; if [ -e "./$1" ]; then drop "$2"; mv "./$1" "./$2"; fi; }
link() { drop "$1"; ln -s "$2" "./$1"; }
save() { git add -A; git commit -qm Save; }
"""
SETTINGS = """
[user]
name = dev
email = dev@example.invalid
[init]
defaultBranch = main
templateDir =
[protocol "file"]
allow = always
[core]
excludesFile = {ignore}
"""


class Fault(AssertionError):
    def __init__(self, kind, detail):
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


def git(root, *arguments, stdin=b""):
    environment = os.environ | {"GIT_OPTIONAL_LOCKS": "0"}
    command = ["git", *arguments]
    done = subprocess.run(command, cwd=root, input=stdin, capture_output=True, env=environment)
    return done.stdout


def listed(root, *arguments):
    return {os.fsdecode(row) for row in git(root, *arguments).split(b"\0") if row}


def files_in(root, *, skipping=".git"):
    """Whether each file is a link, and what it holds, by its path."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != skipping]
        for path in (Path(folder, name) for name in folders + names if name != skipping):
            if path.is_symlink():
                found[str(path.relative_to(root))] = True, os.fsencode(os.readlink(path))
            elif path.is_file():
                found[str(path.relative_to(root))] = False, path.read_bytes()
    return found


def marks_in(files):
    return {mark: path for path, (_, data) in files.items() for mark in MARK.findall(data)}


def marks_in_refs(git_dir):
    # The work tree is given since that of a submodule may be gone.
    where = f"--git-dir={git_dir}", "--work-tree=."
    objects = git(git_dir, *where, "rev-list", "--objects", "--no-object-names", "--glob=refs/*")
    contents = git(git_dir, *where, "cat-file", "--batch", stdin=objects)
    return set(MARK.findall(contents))


def blob_id(data):
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


def is_cache(path):
    return not {"node_modules", "__pycache__"}.isdisjoint(path.split("/"))


def is_named(path, output):
    """Whether the output names the file, or a folder above it. Odd letters may be escaped."""
    for name in [path, *map(str, Path(path).parents[:-1])]:
        pattern = ".{1,12}".join(map(re.escape, re.split(r'[^ -~]|"', name)))
        if re.search(rf"(?<![\w.-]){pattern}/?(?![\w/-]|\.\w)", output, re.DOTALL):
            return True
    return False


def differences(before, after):
    return sorted(key for key in {*before, *after} if before.get(key) != after.get(key))


class Moves:
    """Random shell lines for the agent, the user, and a person in a worktree."""

    def __init__(self, chance, has_submodule):
        self.chance, self.has_submodule = chance, has_submodule
        self._numbers = itertools.count(1)

    def mark(self):
        return f"mark-{next(self._numbers)}"

    def path(self, paths):
        return quote(self.chance.choice(paths))

    def put(self, paths, how="put"):
        return f"{how} {self.path(paths)} {self.mark()}"

    def then(self, line, more):
        return f"{line}; {more}" if self.chance.random() < 0.5 else line

    def nested_repository(self):
        root = self.chance.choice(NESTED)
        line = f"{self.put([f'{root}/main.txt'])}; git init -q {root}"
        line = self.then(line, f"(cd {root} && save)")
        return self.then(line, self.put([f"{root}/later.txt", f"{root}/debug.log"]))

    def in_submodule(self):
        line = self.put([f"{SUBMODULE}/{name}" for name in ("s.txt", "t.txt", "u.global")])
        return self.then(line, f"[ -e {SUBMODULE}/.git ] && (cd {SUBMODULE} && save)")

    def hidden_edit(self):
        path = self.chance.choice(TRACKED)
        flag = self.chance.choice(["--assume-unchanged", "--skip-worktree"])
        return f"git update-index {flag} {path}; {self.put([path])}"

    def forced(self):
        path = self.chance.choice(IGNORED)
        return f"{self.put([path])}; git add -f {path}"

    def staged(self):
        path = self.chance.choice(TRACKED + NEW)
        return self.then(f"{self.put([path])}; git add {path}", self.put([path]))

    def committed(self):
        path = self.chance.choice(TRACKED + NEW)
        return f"{self.put([path])}; git add {path}; git commit -qm Mine {path}"

    def edits(self):
        return [
            lambda: self.put(TRACKED),
            lambda: self.put(TRACKED, "append"),
            lambda: self.put(NEW),
            lambda: self.put(ODD),
            lambda: self.put(IGNORED),
            lambda: self.put(IGNORED),
            lambda: self.put(CACHED),
            lambda: f"drop {self.path(TRACKED)}",
            lambda: self.put([f"{path}/inside.txt" for path in ANY]),
            lambda: self.put(ANY, "link"),
            self.nested_repository,
            self.hidden_edit,
            self.staged,
            *[self.in_submodule] * self.has_submodule,
        ]

    def some(self, kinds, least, most):
        return [self.chance.choice(kinds)() for _ in range(self.chance.randint(least, most))]

    def of_user(self, least, most):
        own = [
            self.committed,
            lambda: self.put(IGNORED),
            lambda: self.put(CACHED[:1]),
            lambda: f"{self.put(TRACKED)}; git stash -q",
        ]
        return self.some(self.edits() + own * 2, least, most)

    def of_person(self):
        return self.some([*self.edits(), lambda: "save"], 1, 2)

    def of_agent(self, is_shared):
        own = [
            lambda: "save",
            self.committed,
            self.forced,
            self.forced,
            lambda: f"drop {self.path(ANY + FOLDERS)}",
            lambda: f"move {self.path(ANY)} {self.path(['moved.txt', 'moved.log', *ODD])}",
            lambda: self.put(FOLDERS),
            lambda: self.put([".gitignore"]),
            lambda: f"append .gitignore {self.path(['new.txt', 'new-dir/', '*.txt'])}",
            lambda: f"git merge {self.chance.choice(['--no-edit', '--no-commit --no-ff'])} main",
        ]
        if not is_shared:
            own.append(lambda: 'link node_modules "$CODE/node_modules"')
        lines = self.some(self.edits() + own, 1, 6)
        if self.chance.random() < 0.1:
            lines.append('touch "$(git rev-parse --git-path index.lock)"')
        return lines


class Story:
    def __init__(self, root, seed, totals):
        self.root, self.totals = root, totals
        self.code, self.home, self.agent = root / "code", root / "home", root / "agent"
        self.chance = random.Random(seed)
        self.is_shared = self.chance.random() < 0.4
        self.moves = Moves(self.chance, has_submodule=self.chance.random() < 0.25)
        self.told = []
        self.tasks = {}
        """Where the agent worked on each."""
        self.written = {}
        """The path of each mark that the agent or the person wrote and left."""

    def play(self):
        self.begin()
        self.user_works(0, 6)
        self.run_task()
        steps = [self.merge, self.discard, self.clean, self.iterate]
        steps = self.chance.sample(steps, 4)
        if self.chance.random() < 0.5:  # Or most merges would come after a discard.
            steps.insert(0, self.merge)
        for step in [*steps, self.clean]:
            if self.chance.random() < 0.3:
                self.user_works(1, 2)
            if self.chance.random() < 0.25 and not self.is_shared:
                self.person_works()
            step()

    def begin(self):
        self.code.mkdir(parents=True)
        self.agent.mkdir()
        lines = ["git init -q", *(self.moves.put([path]) for path in TRACKED)]
        lines += [
            "printf '%s\\n' .env out-dir/ '*.log' node_modules/ __pycache__/ > .gitignore",
            "mkdir -p .git/info; echo '*.excluded' > .git/info/exclude",
        ]
        if self.moves.has_submodule:
            lines += [
                f"git init -q ../library; (cd ../library; {self.moves.put(['s.txt'])}; save)",
                f'git submodule -q add "$CODE/../library" {SUBMODULE}',
            ]
        self.shell("set-up", self.code, ["set -e", *lines, "save"], check=True)
        assert self.cli("init", self.root / "bus", "--as", "dev", on_bus=False)[0] == 0
        adding = ["--command", f"sh {quote(str(self.agent / 'script'))}", "--repo", self.code]
        adding += ["--shared-checkout"] * self.is_shared
        status, output = self.cli("agent", "add", "coder", *adding)
        assert status == 0, output

    # What people and the agent do

    def script(self, who, lines):
        self.told += [f"{who}: {line}" for line in lines]
        return "\n".join([FUNCTIONS, f"CODE={quote(str(self.code))}", *lines, ""])

    def shell(self, who, where, lines, check=False):
        command = ["sh", "-c", self.script(who, lines)]
        subprocess.run(command, cwd=where, capture_output=True, check=check)
        for mark in self.missing(self.written):  # People may destroy what they like.
            del self.written[mark]

    def user_works(self, least, most):
        self.shell("user", self.code, self.moves.of_user(least, most))

    def person_works(self):
        task, lines = self.any_task(), self.moves.of_person()
        if (worktree := self.tasks[task]) and (worktree / ".git").exists():
            self.shell(f"person in {task}", worktree, lines)
            self.note_written(files_in(worktree), lines)

    def note_written(self, files, lines):
        own = set(re.findall(rb"mark-\d+", "\n".join(lines).encode()))
        left = marks_in({path: file for path, file in files.items() if not is_cache(path)})
        self.written |= {mark: path for mark, path in left.items() if mark in own}

    def any_task(self):
        return self.chance.choice(list(self.tasks))

    # The product's steps

    def cli(self, *arguments, on_bus=True):
        words = [*map(str, ["--bus", self.root / "bus"] * on_bus + list(arguments))]
        if arguments[0] == "work":  # A worker takes over its process's signals.
            done = run_program(words, Path.cwd())
            status, output = done.returncode, done.stdout + done.stderr
        else:
            with redirect_stdout(io.StringIO()) as stream, redirect_stderr(stream):
                status = main(words)
            output = stream.getvalue()
        if arguments[0] not in ("init", "show", "logs", "work"):
            command = " ".join(map(str, arguments))
            self.told.append(f"$ a2a-tui {command} -> {status} {output.strip()}")
        return status, output

    def iterate(self):
        status, output = self.cli("iterate", self.any_task(), "Go on")
        assert status == 0, output
        self.work(output.split()[0])

    def run_task(self):
        status, output = self.cli("send", "Do it", "--to", "coder", "--id", "first")
        assert status == 0, output
        self.work("first")

    def work(self, task):
        lines, record = self.moves.of_agent(self.is_shared), self.agent / task
        ending = f"exit {int(self.chance.random() < 0.15)}"
        place = quote(str(record))
        # Only the product may name a file, so the agent says nothing.
        start = f"echo done; mkdir {place}; pwd > {place}/pwd; exec > {place}/said 2>&1"
        script = self.script("agent", lines) + f"cp -RP . {place}/left\n{ending}\n"
        (self.agent / "script").write_text(f"{start}\n{script}")
        self.told.append(f"agent: {ending}")
        before = self.checkout()
        seen_by_git = listed(self.code, "ls-files", "-z", "-co", "--exclude-standard")

        status, output = self.cli("work", "--drain")
        response = json.loads(self.cli("show", "--json", "--step", task)[1])["response"]
        if status or not response or "Traceback" in output:
            raise Fault("the task got no answer", output)
        result, error = response.get("result") or {}, response.get("error") or {}
        # Not `changed_files`, which says that a file is in the commit.
        said = [result.get("summary", ""), *result.get("warnings", []), error.get("message", "")]
        output = "\n".join(filter(None, [*said, self.cli("logs", task)[1]]))
        self.told.append(f"$ a2a-tui work --drain -> {output.strip()}")
        self.totals["tasks completed" if result else "tasks failed"] += 1

        has_run = record.exists()
        self.tasks[task] = Path((record / "pwd").read_text().strip()) if has_run else None
        left = files_in(record / "left")
        self.note_written(left, lines)
        after, excused = self.checkout(), set()
        if self.is_shared and has_run:
            overwritten = set(differences(before["files"], left)) - seen_by_git
            not_restored = set(differences(before["files"], after["files"]))
            excused = overwritten & not_restored & set(before["files"])
            self.check_overwritten({path: before["files"][path] for path in excused}, output)
        self.check_checkout("run", before, after, excused)
        self.check_written("run", output)

    def merge(self):
        before = self.everything()
        edited = self.uncommitted(before["files"])
        status, output = self.cli("code", "merge", self.any_task())
        self.totals["merges refused" if status else "merges"] += 1
        after = self.everything()
        if status:
            self.check_unchanged("merge", before, after)
        else:
            old, new = before["HEAD"].decode().strip(), after["HEAD"].decode().strip()
            if git(self.code, "rev-list", old, f"^{new}"):
                raise Fault("merge dropped the user's commits", old)
            merged = listed(self.code, "diff-tree", "-r", "-z", "--name-only", old, new)
            self.check_checkout("merge", before, after, merged - edited, merged)
        self.check_written("merge", output)

    def discard(self):
        before = self.everything()
        status, output = self.cli("code", "discard", self.any_task())
        self.totals["discards refused" if status else "discards"] += 1
        after = self.everything()
        if status:
            self.check_unchanged("discard", before, after)
        self.check_checkout("discard", before, after)
        self.check_written("discard", output)

    def clean(self):
        before = self.everything()
        _, output = self.cli("code", "clean")
        after = self.everything()
        self.totals["cleaned"] += len(removed := re.findall(r"^removed a2a/", output, re.MULTILINE))
        if not removed:
            self.check_unchanged("clean", before, after)
        for task in re.findall(r"^kept a2a/([\w-]+)", output, re.MULTILINE):
            self.totals["spared by clean"] += 1
            if before.get(task) != after.get(task):
                raise Fault("clean changed a worktree that it kept", task)
        self.check_checkout("clean", before, after)
        self.check_written("clean", output)

    # What is there

    def checkout(self):
        """All that is the user's."""
        rows = (row.split("\t", 1) for row in listed(self.code, "ls-files", "-z", "-s", "-v"))
        git_dir = self.code / ".git"
        return {
            "files": files_in(self.code),
            "index": {path: entry for entry, path in rows},
            "HEAD": git(self.code, "rev-parse", "HEAD"),
            "branch": (git_dir / "HEAD").read_text(),
            "stash": git(self.code, "stash", "list", "--format=%H"),
            "leftovers": [n for n in ("MERGE_HEAD", "index.lock") if (git_dir / n).exists()],
            "repositories": {
                root: marks_in_refs(self.code / root / ".git")
                for root in NESTED
                if (self.code / root / ".git").is_dir()
            },
        }

    def everything(self):
        worktrees = {task: files_in(root) for task, root in self.tasks.items() if root}
        worktrees = {} if self.is_shared else worktrees
        return self.checkout() | worktrees | {"refs": git(self.code, "for-each-ref")}

    def uncommitted(self, files):
        """The paths whose files differ from those of HEAD, whatever the index says of them."""
        rows = (row.split("\t", 1) for row in listed(self.code, "ls-tree", "-r", "-z", "HEAD"))
        blobs = {path: entry.split()[2] for entry, path in rows}
        return {path for path, (_, data) in files.items() if blobs.get(path) != blob_id(data)}

    def not_in_refs(self, marks):
        marks = set(marks)
        heads = itertools.chain(self.code.rglob("HEAD"), self.home.rglob("HEAD"))
        for git_dir in (head.parent for head in heads if (head.parent / "objects").is_dir()):
            if not marks:
                break
            marks -= marks_in_refs(git_dir)
        return marks

    def missing(self, marks):
        marks = set(marks)
        for root in (self.code, self.home):
            marks -= marks_in(files_in(root, skipping="objects")).keys() if marks else set()
        return self.not_in_refs(marks)

    # The properties

    def check_checkout(self, step, before, after, excused=(), merged=None):
        changed = differences(before["files"], after["files"])
        if lost := [path for path in changed if path in before["files"] and path not in excused]:
            raise Fault(f"{step} changed a file of the user's", lost)
        if not (step == "run" and self.is_shared) and (added := set(changed) - set(excused)):
            raise Fault(f"{step} put a file in the user's checkout", sorted(added))
        if staged := set(differences(before["index"], after["index"])) - set(merged or ()):
            raise Fault(f"{step} changed the user's index", sorted(staged))
        for part in ["branch", "stash", "leftovers"] + ["HEAD"] * (merged is None):
            if before[part] != after[part]:
                raise Fault(f"{step} changed the user's {part}", (before[part], after[part]))
        for root, marks in before["repositories"].items():
            if root not in after["repositories"] or marks - after["repositories"][root]:
                raise Fault(f"{step} damaged a repository of the user's", root)

    def check_overwritten(self, files, output):
        """Files of the user's that git does not see, and that the agent itself changed."""
        files = {path: file for path, file in files.items() if not is_cache(path)}
        marks = marks_in(files)
        if lost := sorted(marks[mark] for mark in self.not_in_refs(marks)):
            raise Fault("a file of the user's that the agent overwrote is in no ref", lost)
        if unnamed := [path for path in files if not is_named(path, output)]:
            raise Fault("a file of the user's that the agent overwrote is not named", unnamed)

    def check_written(self, step, output):
        gone = {mark: self.written.pop(mark) for mark in self.missing(self.written)}
        if lost := {mark: path for mark, path in gone.items() if not is_named(path, output)}:
            raise Fault(f"{step} lost a file that the agent or the person wrote", lost)
        self.totals["files only named"] += len(gone)

    def check_unchanged(self, step, before, after):
        if parts := differences(before, after):
            detail = {
                part: differences(before[part], after[part])
                if isinstance(before[part], dict)
                else (before[part], after[part])
                for part in parts
            }
            raise Fault(f"{step} refused, yet changed something", detail)


@pytest.mark.timeout(max(300, RUNS * 30))
def test_no_step_loses_a_file(tmp_path, monkeypatch):
    (tmp_path / "ignore").write_text("*.global\n")
    (tmp_path / "gitconfig").write_text(SETTINGS.format(ignore=tmp_path / "ignore"))
    # An agent gets few variables, so its git finds the same settings in its home.
    (tmp_path / ".gitconfig").symlink_to("gitconfig")
    monkeypatch.setenv("HOME", str(tmp_path))
    totals, kinds, failures = Counter(), Counter(), []
    for seed in range(FIRST_SEED, FIRST_SEED + RUNS):
        story = Story(tmp_path / f"seed-{seed}", seed, totals)
        monkeypatch.setenv("A2A_TUI_HOME", str(story.home))
        try:
            story.play()
        except Fault as fault:
            kinds[fault.kind] += 1
            failures.append(seed)
            print(f"\nSeed {seed}: {fault}", *story.told, sep="\n    ", flush=True)
        else:
            shutil.rmtree(story.root)
    print(f"\n{RUNS} seeds: {dict(totals)}")
    assert not failures, f"{len(failures)} of {RUNS} seeds failed, {failures}: {dict(kinds)}"
    if RUNS >= 8:  # A product that refused everything would lose nothing.
        assert all(totals[done] for done in ("tasks completed", "merges", "discards", "cleaned"))
