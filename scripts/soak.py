"""Kill real workers at random while they drain one bus, then check the result with plain git."""

import argparse
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

PROGRAM = [sys.executable, "-m", "a2a_tui"]
BATCH = 100
STALL_SECONDS = 300
# Every run answers differently, so a second answer could not pass for the first.
HANDLER = 'echo "$A2A_TASK_ID $A2A_RUN" | tee -a "$0" "$A2A_OUTPUT_DIR/run.txt"; sleep 0.2'


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


class Clone:
    def __init__(self, root: Path, jobs: int) -> None:
        self.root, self.log = root, root.with_suffix(".log")
        self.command = [*PROGRAM, "--bus", str(root)]
        self._jobs = jobs

    def start(self) -> None:
        with self.log.open("a") as log:
            self._log_start = log.tell()
            work = [*self.command, "work", "--jobs", str(self._jobs)]
            self.worker = subprocess.Popen(work, stdout=log, stderr=log)

    def has_said(self, words: str) -> bool:
        if self.worker.poll() is not None:
            sys.exit(f"a worker ended by itself; see {self.log}")
        return words.encode() in self.log.read_bytes()[self._log_start :]


class Soak:
    def __init__(self, root: Path, options: argparse.Namespace) -> None:
        self.root, self.options, self.random = root, options, random.Random(options.seed)
        self.remote, self.runs = root / "remote.git", root / "runs.txt"
        self.clones = [Clone(root / f"clone-{n}", options.jobs) for n in range(options.clones)]
        self.sent: dict[str, str] = {}
        self.kills = 0

    def git(self, *arguments: str) -> list[str]:
        return run("git", "-C", self.remote, *arguments).splitlines()

    def set_up(self) -> None:
        run("git", "init", "--bare", "--initial-branch=main", self.remote)
        run(*PROGRAM, "init", self.root / "founder", "--remote", self.remote)
        self.runs.touch()
        handler = shlex.join(["sh", "-c", HANDLER, str(self.runs)])
        for clone in self.clones:
            name = clone.root.name
            run(*PROGRAM, "join", self.remote, clone.root, "--as", name)
            agent = ("--capability", "soak", "--trust", "anyone", "--command", handler)
            run(*clone.command, "agent", "add", f"agent-{name}", *agent)

    def send_batch(self) -> subprocess.Popen[bytes]:
        """From a clone whose worker is at work, and may be killed, meanwhile."""
        files = []
        for number in range(len(self.sent), min(len(self.sent) + BATCH, self.options.tasks)):
            task_id = f"task-{number:05d}"
            request = {"jsonrpc": "2.0", "method": "soak", "params": {}, "id": task_id}
            request |= {"sender_id": "soak", "timestamp": "2026-01-01T00:00:00Z"}
            self.sent[task_id] = json.dumps(request)
            files.append(self.root / "founder.out" / f"{task_id}.json")
            files[-1].parent.mkdir(exist_ok=True)
            files[-1].write_text(self.sent[task_id])
        send = [*self.random.choice(self.clones).command, "send", "--file", *files]
        return subprocess.Popen(send, stdout=subprocess.DEVNULL)

    def kill_one(self) -> None:
        """Half the kills go to a worker that has run something, as the rest may only be idle."""
        words = self.random.choice(("working as", " started "))
        if ready := [clone for clone in self.clones if clone.has_said(words)]:
            clone = self.random.choice(ready)
            clone.worker.kill()
            clone.worker.wait()
            self.kills += 1
            clone.start()

    def churn(self) -> None:
        tasks, kills = self.options.tasks, self.options.kills
        sender, answered, progress_at = self.send_batch(), 0, time.monotonic()
        while answered < tasks or self.kills < kills or sender.poll() is None:
            time.sleep(self.random.uniform(0.05, 0.4))
            now = sum("/res_" in path for path in self.git("ls-tree", "main", "outbox/"))
            if now > answered:
                if now // BATCH > answered // BATCH:
                    print(f"{now} answered, {self.kills} kills", file=sys.stderr)
                answered, progress_at = now, time.monotonic()
            if time.monotonic() - progress_at > STALL_SECONDS or sender.poll():
                sys.exit(f"stalled at {answered} answers, or a send failed; see {self.root}")
            # Spread over the work, and ahead of it, so that none falls on a finished bus.
            if self.kills < min(kills, kills * (answered / tasks + 0.02) / 0.9):
                self.kill_one()
            if sender.poll() == 0 and len(self.sent) < min(tasks, answered + 3 * BATCH):
                sender = self.send_batch()

    def work(self) -> None:
        for clone in self.clones:
            clone.start()
        try:
            self.churn()
        finally:
            for clone in self.clones:
                clone.worker.terminate()
            for clone in self.clones:
                clone.worker.wait()

    def problems(self) -> list[str]:
        self.git("fsck", "--strict")
        final = self.root / "final"
        run("git", "clone", self.remote, final)
        log = self.git("log", "-m", "--no-renames", "--format=", "--name-only", "--", "outbox")
        writes, ran = Counter(log), set(self.runs.read_text().splitlines())
        found = []
        for task_id, request in self.sent.items():
            answer, archived = f"outbox/res_{task_id}.json", final / f"archive/{task_id}.json"
            if writes[answer] != 1:
                found.append(f"{task_id} was answered {writes[answer]} times")
            elif not archived.exists() or archived.read_text() != request:
                found.append(f"{task_id} is not archived as it was sent")
            else:
                text = (json.loads((final / answer).read_text())["result"] or {}).get("text", "")
                is_real = text in ran and text.startswith(task_id)
                if not is_real or (final / f"outbox/{task_id}/run.txt").read_text() != f"{text}\n":
                    found.append(f"{task_id} lacks the whole output of one of its runs")
        places = ("inbox", "processing", ".a2a", ":!.a2a/keys")
        unfinished = run("git", "-C", final, "ls-files", *places).split()
        found += [f"left on the bus: {p}" for p in unfinished if not p.endswith(".gitkeep")]
        for clone in self.clones:
            run(*clone.command, "work", "--drain")
            git = ("git", "-C", clone.root)
            if run(*git, "status", "--porcelain") or run(
                *git, "diff", self.git("rev-parse", "main")[0]
            ):
                found.append(f"{clone.root.name} does not show the bus")
            if "Traceback" in clone.log.read_text():
                found.append(f"{clone.log} holds a traceback")
        return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"clones": 10, "tasks": 2000, "kills": 200, "jobs": 8, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    root = Path(tempfile.mkdtemp(prefix="a2a-soak-"))
    os.environ["A2A_TUI_HOME"] = str(root / "home")
    soak = Soak(root, parser.parse_args())
    soak.set_up()
    began = time.monotonic()
    soak.work()
    seconds, problems = time.monotonic() - began, soak.problems()
    runs = len(soak.runs.read_text().splitlines())
    print(f"{len(soak.clones)} clones, {len(soak.sent)} tasks, {soak.kills} kills, {seconds:.0f} s")
    print(f"{runs} handler runs, {runs - len(soak.sent)} of them repeats")
    print("\n".join(problems) or "nothing lost, nothing answered twice")
    if problems:
        print(f"the clones and their logs are in {root}")
    else:
        shutil.rmtree(root)
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
