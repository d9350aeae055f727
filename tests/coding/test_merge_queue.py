import json
import signal
import subprocess

import psutil
import pytest

from a2a_tui.admin import code_review
from a2a_tui.admin.plan_merges import queue_of, queue_of_all
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.coding.trial_merge import merge_commits
from a2a_tui.tasks.submit import iterate
from tests.support.world import eventually, shell

# It passes while each name that a file uses is defined.
NAMES = shell("cat *.uses 2>/dev/null | while read n; do grep -x $n names || exit 1; done")


class Heard:
    def __init__(self):
        self.news, self.output = [], b""

    def tell(self, news):
        self.news.append(news)

    def write(self, chunk):
        self.output += chunk

    def ended(self, queued):
        pass


def merged(project, *ids, squash=False):
    queue = queue_of(project.dev.bus, ids, checked=None)
    queue.squash = squash
    queue.run(Heard())
    return queue.branches


def worktrees(project):
    return project.git("worktree", "list", "--porcelain").count("worktree ")


def revise(project, task_id, script):
    sent = iterate(project.dev.bus, task_id, script)
    assert project.dev.drain()
    return sent.id


def test_two_branches_that_pass_alone_do_not_break_main_together(project):
    project.commit_file("names", "price\n")
    project.commit_file(".gitignore", "local\n")
    project.add_agent(check=NAMES, setup="touch made-by-set-up")
    project.send("echo cost > names", "rename")
    project.send("echo price > cart.uses", "use")
    project.send("echo amount > names", "clash")
    project.run("echo fine > fine", "fine")
    assert all(project.outcome(id)["check"]["passed"] for id in ("rename", "use", "clash"))
    for name in ("a.txt", "untracked", "local"):
        project.write(name, "mine\n")
    before = project.files()

    ids = ("rename", "use", "clash", "fine")
    done = project.dev.cli("code", "merge", *ids, "--checked", "--json", status=1)

    rename, use, clash, fine = json.loads(done.stdout)
    assert [(r["outcome"], r["checked"]) for r in (rename, fine)] == [("merged", True)] * 2
    assert (use["outcome"], use["failure"]["check"]) == ("skipped", NAMES)
    assert (clash["outcome"], clash["failure"]["conflicts"]) == ("skipped", ["names"])
    assert "merged 2 of 4" in done.stderr and "code fix use" in done.stderr
    assert project.files() == before | {"names": b"cost\n", "fine": b"fine\n"}
    assert worktrees(project) == 5
    failure = code_review.branch(project.dev.bus, "use").merge_failure
    assert failure.commit == project.outcome("use")["commit"]
    assert failure.target_commit == project.outcome("rename")["commit"]
    assert "exited with status 1" in failure.output

    mended = revise(project, "use", "git merge -q --no-edit main; echo cost > cart.uses")
    use, mend = merged(project, "use", mended)
    assert (use.state, use.failure, mend.has_passed) == ("merged", None, True)
    assert project.read("cart.uses") == "cost\n"


def test_it_checks_again_when_either_side_moves_and_lands_only_what_it_checked(project, tmp_path):
    project.add_agent()
    project.run("echo 1 > x")
    own = "env -u GIT_CONFIG_COUNT git -C"  # As the user, in another terminal.
    seen = tmp_path / "seen"
    check = (
        f"git rev-parse HEAD^{{tree}} >> {seen}; case $(wc -l < {seen}) in *1) at={project.root};; "
        f"*2) at={project.worktree()};; *) exit 0;; esac; name=$(basename $at); "
        f"echo > $at/$name; {own} $at add $name; {own} $at commit -qm More"
    )
    project.add_agent(check="false", merge_check=shell(check))
    project.hook("commit-msg", 'echo "Hooked: yes" >> "$1"')

    (queued,) = merged(project, "t")

    assert queued.has_passed, queued.reason
    trees = seen.read_text().split()
    assert len(set(trees)) == 3 and trees[-1] == project.git("rev-parse", "HEAD^{tree}")
    assert "Hooked: yes" in project.git("log", "-1", "--format=%B")

    project.run("echo 2 > y", "u")
    project.commit_file("z", "z")
    project.git("config", "branch.main.mergeOptions", "-s ours")
    before = project.state()
    (queued,) = merged(project, "u")
    assert "other files than were checked" in queued.reason and project.state() == before


def test_refusals_and_failures_change_nothing(project):
    project.add_agent()
    project.run("echo 1 > x")
    project.write("b.txt", "mine\n")
    before = project.state()
    refusal = project.dev.cli("code", "merge", "t", "--checked", status=2).stderr
    assert "coder has no check" in refusal and "--merge-check" in refusal
    for settings, said in (
        ({"merge_check": "sleep 600", "timeout": 0.3}, "timed out"),
        ({"check": "true", "setup": "false"}, "the set-up command exited"),
        ({"check": shell("echo 2 > x")}, "the check rewrote x"),
        ({"check": "git update-ref refs/heads/main HEAD"}, "shared with others"),
    ):
        project.add_agent(**settings)
        (queued,) = merged(project, "t")
        assert queued.state == "skipped" and said in queued.failure.output
        assert (project.state(), worktrees(project)) == (before, 2)

    project.add_agent(check=shell(f"echo mine > {project.root}/x"))
    (queued,) = merged(project, "t")
    assert "git has no copy" in queued.reason and project.read("x") == "mine\n"


def test_a_squashed_branch_stays_merged_and_its_iterations_still_merge(project, tmp_path):
    project.add_agent(check="true")
    project.run("echo one > x")
    second = revise(project, "t", "echo two > x")
    third = revise(project, second, "echo three > x")
    project.hook("commit-msg", 'grep -Eq "^(chore:|Merge) " "$1"')
    subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", tmp_path / "key"], check=True)
    project.git("config", "gpg.format", "ssh")
    project.git("config", "user.signingKey", str(tmp_path / "key"))
    project.git("config", "commit.gpgSign", "true")
    project.write("staged", "mine\n")
    project.git("add", "staged")

    assert all(each.has_passed for each in merged(project, "t", second, squash=True))

    subjects = project.git("log", "--format=%s").splitlines()
    assert subjects == ["chore: echo two > x", "chore: echo one > x", "Begin"]
    assert project.git("status", "--short") == "A  staged"
    assert "gpgsig" in project.git("cat-file", "commit", "HEAD")
    sides = project.outcome(third)["commit"], project.git("rev-parse", "HEAD")
    assert not merge_commits(GitCheckout(project.root), *sides).conflicts  # As `code fix` merges.
    found = code_review.branches(project.dev.bus)
    assert [(b.state, b.base_conflicts) for b in found] == [("merged", ())] * 2 + [("open", ())]
    assert merged(project, "t")[0].state == "already-merged"
    cleaned = code_review.clean_up(project.dev.bus)
    assert [bool(each.spared) for each in cleaned.values()] == [False, False, True]
    code_review.merge(project.dev.bus, third)
    assert project.read("x") == "three\n"


def test_all_takes_each_finished_line_once_and_dependencies_first(project):
    dev = project.dev
    project.add_agent()
    project.run("echo 1 > money", "money")
    dev.send("cp money cart", "coder", task_id="cart", after=["money"])
    project.run("echo 1 > later", "later")
    better = revise(project, "money", "echo 2 > money")
    iterate(dev.bus, "later", "echo 2 > later")

    queue = queue_of_all(dev.bus, checked=False)

    assert [each.branch.task_id for each in queue.branches] == [better, "cart"]
    assert [(b.task_id, "not completed" in why) for b, why in queue.left_out] == [("later", True)]
    assert "merged 2 of 2" in dev.cli("code", "merge", "--all", "--squash").stderr
    assert (project.read("money"), project.read("cart")) == ("2\n", "1\n")
    assert not (project.root / "later").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_second_queue_waits_and_an_ended_one_leaves_nothing(project, tmp_path, ending):
    project.add_agent()
    project.run("echo 1 > x")
    pid = tmp_path / "pid"
    hangs_once = f"[ -e {pid} ] && exit; echo $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 600"
    project.add_agent(merge_check=shell(hangs_once))
    first = project.dev.start("code", "merge", "t", "--checked")
    eventually(pid.exists)
    check, before = psutil.Process(int(pid.read_text())), project.state()
    folder = check.cwd()

    class EndsTheFirst(Heard):
        def tell(self, news):
            if "waiting for another merge queue" in news:
                first.send_signal(ending)
                assert first.wait() == (130 if ending == signal.SIGINT else -ending)
                assert project.state() == before
                assert ending == signal.SIGKILL or worktrees(project) == 2

    queue = queue_of(project.dev.bus, ["t"], checked=True)
    queue.run(EndsTheFirst())

    assert first.poll() is not None and queue.branches[0].has_passed
    eventually(lambda: not check.is_running())
    assert worktrees(project) == 2 and not (tmp_path / folder).parent.exists()


def test_every_commit_of_the_first_parent_history_has_passed(project):
    project.add_agent(script="rm -f BAD; echo $A2A_TASK_ID > x", check="test ! -e BAD")
    project.add_agent("obeys", check="test ! -e BAD")
    project.send("touch BAD", "bad", to="obeys")
    project.run("Write x", "late")
    dev, history = project.dev, [project.base]

    def goes_in(task_id, *flags):
        assert dev.drain()
        dev.cli("code", "merge", task_id, *flags)
        history.insert(0, project.git("rev-parse", "main"))
        assert project.git("rev-list", "--first-parent", "main").split() == history

    goes_in(dev.cli("iterate", "bad", "rm BAD; echo other > x").stdout.strip(), "--checked")
    goes_in(dev.cli("code", "fix", "late").stdout.strip())
    assert project.git("log", "-1", "--format=%s") == "Merge branch 'Write x'"
