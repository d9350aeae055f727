"""Comments, conflicts and failed merge checks go back as one iteration, which can mend them."""

import pytest

from a2a_tui.admin import code_review
from a2a_tui.admin.review import add_comment, read_review
from a2a_tui.admin.send_back import send_back
from a2a_tui.coding import trial_merge
from a2a_tui.coding.branch_ledger import Ledger, MergeFailure
from a2a_tui.coding.git_checkout import GitCheckout
from a2a_tui.errors import InputError
from a2a_tui.escalations.find_damaged_files import damaged_records
from a2a_tui.local.irreplaceable_files import Damaged
from a2a_tui.local.review_comments import ReviewComments
from a2a_tui.tasks.submit import retry
from tests.coding.project import GIT, LINES, Project, in_both_places, warnings_of

KEEP_BOTH = "sed -i '/^[<=>]\\{7\\}/d' a.txt"


class Coder:
    """An agent that runs the script that it was last given, whatever the request says."""

    def __init__(self, project, **settings):
        self.project, self.script = project, project.root.parent / "script"
        project.add_agent(script=f"sh -e {self.script}", **settings)

    def first(self, script):
        self.script.write_text(script)
        return self.project.run("Do it")

    def fix(self, task_id, script):
        self.script.write_text(script)
        child = send_back(self.project.dev.bus, task_id).sent.id
        assert self.project.dev.drain()
        return child, self.project.outcome(child)


def asked(project, task_id):
    return project.dev.show(task_id).request["params"]["raw_prompt"]


def test_comments_go_back_once_with_their_lines_and_the_failed_check(project):
    dev, coder = project.dev, Coder(project, check="sh -c 'echo too bad; false'")
    coder.first("sed -i 's/^line 2$/second/' a.txt; rm b.txt; printf '\\0' > bin")
    for place, cause in {
        "nope.txt:1": "has no file nope.txt.*a.txt, b.txt",
        "src:1": "has no file src",
        "a.txt:21": "no line 21: it has 20 lines",
        "a.txt:1-999999999": "it has 20 lines",
        "b.txt:21": "nothing was removed there",
        "bin:1": "is binary",
        "a.txt:0": "count from 1",
        "a.txt": "is not FILE:LINE",
    }.items():
        with pytest.raises(InputError, match=cause):
            add_comment(dev.bus, "t", place, "Why?")
    dev.cli("code", "comment", "t", "./a.txt:1-2", "Use a number")
    add_comment(dev.bus, "t", "a.txt:2", "I liked this", removed=True)
    assert add_comment(dev.bus, "t", f"{project.worktree()}/src/c.txt:15", "Here too") == 3

    child, _ = coder.fix("t", "echo more >> a.txt")
    text = asked(project, child)
    assert text.startswith("Mend the failed check and 3 review comments\n") and "too bad" in text
    assert dev.show(child).task.title == "Mend the failed check and 3 review comments"
    assert dev.show(retry(dev.bus, child, text="Start over").id).task.title == "Start over"
    assert "a.txt:1-2\n\n     line 1\n    +second\n\nUse a number" in text
    assert "before the change)\n\n    -line 2\n\nI liked this" in text
    assert "src/c.txt:15\n\n     line 15\n\nHere too" in text
    assert not ReviewComments(dev.bus.clone.state).on(["t"])
    whole, step = (read_review(dev.bus, child, whole=whole) for whole in (True, False))
    assert (whole.title, [file.path for file in whole.files]) == (
        "Do it",
        ["a.txt", "b.txt", "bin"],
    )
    assert [(file.path, file.added) for file in step.files] == [("a.txt", 1)]


def test_comments_stay_until_they_are_safely_sent(world, ann):
    dev, kept = ann, ReviewComments(ann.bus.clone.state)
    Coder(Project(world.root / "code", ann)).first("echo new >> a.txt")
    add_comment(
        dev.bus, "t", "a.txt:21", "Sign in with ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zC3"
    )
    [path] = (dev.bus.clone.state / "comments").iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:-9])
    with pytest.raises(Damaged):
        send_back(dev.bus, "t")
    assert [damage.path for damage in damaged_records(dev.bus)] == [path]
    path.write_bytes(whole)
    sent, news = send_back(dev.bus, "t")
    assert sent.refused and "comments are kept" in news and len(kept.on(["t"])) == 1


@in_both_places
def test_an_agent_that_only_edits_mends_a_conflict(project, shared):
    bus, coder = project.dev.bus, Coder(project, shared_checkout=shared)
    coder.first("sed -i 's/^line 2$/ours/' a.txt; echo own > own.txt")
    project.commit_file("a.txt", LINES.replace("line 2\n", "theirs\n") + "far away\n")
    project.commit_file("b.txt", "theirs\n")
    project.git("switch", "-c", "elsewhere")
    project.commit_file("unrelated.txt", "not to be merged\n")

    lazy, error = coder.fix("t", "echo tried >> own.txt")
    assert "conflicts in: a.txt" in asked(project, lazy)
    assert "left conflicts with main in a.txt:2" in error["message"]
    child, result = coder.fix(lazy, KEEP_BOTH)
    assert result["changed_files"] == ["a.txt", "own.txt"] and not warnings_of(result)
    for name in ("changes.patch", "all-changes.patch"):
        patch = (project.dev.root / f"outbox/{child}/{name}").read_text()
        assert "+ours" in patch and "+theirs" not in patch and "far away" not in patch
    project.git("switch", "main")
    assert not code_review.branch(bus, child).base_conflicts
    code_review.merge(bus, child)
    assert project.read("a.txt") == LINES.replace("line 2\n", "ours\ntheirs\n") + "far away\n"
    assert sorted(project.files()) == ["a.txt", "b.txt", "own.txt", "src/c.txt"]
    assert (project.read("own.txt"), project.read("b.txt")) == ("own\ntried\n", "theirs\n")


def test_a_conflict_without_markers_and_an_aborted_merge_are_told(project):
    coder = Coder(project)
    coder.first("echo ours >> b.txt")
    project.git("rm", "b.txt")
    project.commit_file("new.txt", "theirs\n")
    project.git("commit", "-m", "Remove b")
    _, result = coder.fix("t", "true")
    assert "in b.txt had no markers" in warnings_of(result)
    _, result = coder.fix("t", f"{GIT} merge --abort; echo x > x")
    assert "undid the merge" in warnings_of(result) and result["changed_files"] == ["x"]


def test_a_failed_merge_check_is_mended_on_the_merged_files(project):
    coder = Coder(project)
    commit = coder.first("echo old_name > use.txt")["commit"]
    project.commit_file("names.txt", "new_name\n")
    ledger, main = Ledger(GitCheckout(project.root)), project.git("rev-parse", "main")
    [entry] = ledger.entries()
    entry.merge_failure = MergeFailure(
        commit, "main", main, check="make test", output="no old_name"
    )
    ledger.save(entry)
    child, result = coder.fix("t", "cp names.txt use.txt")
    assert "fail `make test`" in asked(project, child) and "no old_name" in asked(project, child)
    assert result["changed_files"] == ["use.txt"] and not warnings_of(result)
    assert project.git("rev-parse", f"{result['commit']}^@").split() == [commit, main]


def test_a_git_without_merge_tree_leaves_markers_too(project, monkeypatch):
    project.commit_file("a.txt", "ours\n")
    project.git("switch", "-c", "other", project.base)
    project.commit_file("a.txt", "theirs\n")
    monkeypatch.setattr(trial_merge, "_has_merge_tree", lambda: False)
    merged = trial_merge.merge_commits(GitCheckout(project.root), "main", "other")
    assert "ours\n=======\ntheirs" in project.git("show", f"{merged.tree}:a.txt")
