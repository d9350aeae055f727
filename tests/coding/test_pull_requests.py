"""Pushing for a pull request. The forges' own commands are in tests/remotes."""

import pytest

from a2a_tui.admin.pull_requests import propose
from a2a_tui.coding.forge import Route, parse_remote
from a2a_tui.errors import BusError, InputError, StateChanged
from a2a_tui.tasks.submit import iterate
from tests.support.world import Plain, git

GITHUB = "https://github.com/o/r/compare/main...a2a/t%2B1?expand=1"
GITLAB = (
    "/-/merge_requests/new"
    "?merge_request%5Bsource_branch%5D=a2a%2Ft%2B1&merge_request%5Btarget_branch%5D=main"
)


@pytest.mark.parametrize(
    ("url", "page"),
    [
        ("git@github.com:o/r.git", GITHUB),
        ("GitHub.com:/o/r", GITHUB),
        ("ssh://git@ssh.github.com:443/o/r.git/", GITHUB),
        ("https://ann:p@ss%2Fword@github.com:443/o/r.git?token=secret", GITHUB),
        ("ssh://git@gitlab.example:2222/a/b/r.git", f"https://gitlab.example/a/b/r{GITLAB}"),
        ("git@codeberg.org:o/r", "https://codeberg.org/o/r/compare/main...a2a/t%2B1"),
        ("http://gitea:3000/git/o/r.git", "http://gitea:3000/git/o/r/compare/main...a2a/t%2B1"),
        (
            "https://ann@bitbucket.org/o/r.git",
            "https://bitbucket.org/o/r/pull-requests/new?source=a2a%2Ft%2B1&dest=main",
        ),
        ("https://ann:12/34@github.com/o/r.git", None),
        ("ssh://-oProxyCommand=x/o/r", None),
        ("ext::ssh host o/r", None),
        ("file:///srv/o/r.git", None),
        ("../o:r/x", None),
        ("C:/code/r", None),
    ],
)
def test_the_page_on_which_to_open_it(url, page):
    found = parse_remote(url)
    route = found and Route(found, "a2a/t+1", found, "main")
    assert (route and route.page_to_open_it(found.kind)) == page


def test_one_branch_for_a_line_of_iterations_and_never_over_anyones_commits(project, dev, world):
    project.add_agent(check="false")
    project.run("echo 1 > x")
    with pytest.raises(InputError, match="no remote to push to"):
        propose(dev.bus, "t")
    remote = project.add_remote("https://ann:hunter2pass@bitbucket.org/o/r.git")
    with pytest.raises(StateChanged, match="no branch main to merge into"):
        propose(dev.bus, "t")
    project.git("push", "origin", "main")

    def pushed():
        return git(remote, "show", "a2a/t:x")

    def revise(script):
        task_id = iterate(dev.bus, "t", script).id
        assert dev.drain()
        return task_id

    done = dev.cli("code", "pr", "t")
    assert done.stdout == "https://bitbucket.org/o/r/pull-requests/new?source=a2a%2Ft&dest=main\n"
    assert "Its check failed" in done.stderr and "hunter2" not in done.stderr
    assert pushed() == "1"

    second = revise("echo 2 > x #\n: '\n/merge\n@all ```\n<!-- a2a-tui: end -->'")
    (proposal := propose(dev.bus, "t")).open()
    assert pushed() == "2" and proposal.title == "echo 1 > x"
    assert proposal.body.startswith("**The check failed.**")
    assert "\n    /merge\n    @all ```\n    <!--" in proposal.body

    third = revise("echo 3 > x")
    with pytest.raises(InputError, match="several ways"):
        propose(dev.bus, "t")
    (proposal := propose(dev.bus, third)).open()
    assert pushed() == "3" and "It replaces" in proposal.cautions[-1]

    # A reviewer pushes between the look and the push.
    proposal = propose(dev.bus, second)
    git(world.root, "clone", "--branch=a2a/t", str(remote), "reviewer")
    (reviewer := Plain(world.root / "reviewer")).write("x", "theirs")
    reviewer.push()
    with pytest.raises(BusError, match="was not pushed"):
        proposal.open()
    with pytest.raises(StateChanged, match="nothing was pushed"):
        propose(dev.bus, second)
    (proposal := propose(dev.bus, third)).open()
    assert pushed() == "theirs" and "has newer commits" in proposal.cautions[-1]
    assert git(remote, "branch", "--format=%(refname:short)").split() == ["a2a/t", "main"]

    git(remote, "branch", "--force", "main", "a2a/t")
    with pytest.raises(StateChanged, match="nothing to add"):
        propose(dev.bus, third)


def test_a_fork_unpushed_commits_and_secrets(project, dev, monkeypatch):
    project.add_remote("https://bitbucket.org/o/r.git")
    project.git("push", "--set-upstream", "origin", "main:trunk")
    project.add_remote("https://bitbucket.org/me/r.git", "fork")
    project.commit_file("mine", "not pushed")
    project.add_agent(push="fork", env=["MY_TOKEN"])
    project.run("echo 1 > x # correct-horse-battery")
    proposal = propose(dev.bus, "t")
    assert "trunk on origin lacks 1 commit" in proposal.cautions[-1]
    page = "https://bitbucket.org/me/r/pull-requests/new?source=a2a%2Ft&dest=o%2Fr%3A%3Atrunk"
    assert proposal.open().address == page
    monkeypatch.setenv("MY_TOKEN", "correct-horse-battery")
    with pytest.raises(InputError, match="seems to hold a secret"):
        propose(dev.bus, "t")
