"""The user's hooks, message rules and signing apply, and none of our settings reach them."""

import shutil
import subprocess

import pytest

from a2a_tui.admin import code_review
from a2a_tui.errors import BusError
from tests.coding.project import GIT, in_both_places, warnings_of

COMMITLINT = """head -1 "$1" | grep -Eq "^((feat|fix|chore): .|Merge branch '.+')" """
LINT_STAGED = """set -e
backup=$(git stash create)
git stash store --quiet --message 'lint-staged automatic backup' "$backup"
echo formatted >> a.txt; git add a.txt
git stash drop --quiet "$(git stash list | grep 'lint-staged automatic' | cut -d: -f1)"
"""


def subject(project, ref="a2a/t"):
    return project.git("log", "-1", "--format=%s", ref)


def install_husky(project, name, script):
    """Tracked scripts in .husky, run by generated ones in the ignored .husky/_."""
    project.commit_file(f".husky/{name}", script)
    project.write(".husky/_/.gitignore", "*")
    project.write(".husky/_/h", 'sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")" "$@"\n')
    project.hook(name, '. "$(dirname "$0")/h"', folder=".husky/_")
    project.git("config", "core.hooksPath", ".husky/_")


@in_both_places
def test_hooks_in_a_relative_ignored_folder_run_for_the_agent(project, shared):
    install_husky(project, "pre-commit", "! grep -q bad a.txt || exit 1; echo ran > b.txt")
    project.add_agent(shared_checkout=shared)
    result = project.run(
        f"echo bad > a.txt; ! {GIT} commit -qam Bad || exit 1\n"
        f"echo good > a.txt; {GIT} commit -qam Good"
    )
    assert (warnings_of(result), result["changed_files"]) == ("", ["a.txt", "b.txt"])
    assert project.is_clean


def test_hooks_that_set_up_installs_run_for_the_agent(project):
    project.hook("pre-commit", "echo ran > b.txt", folder="scripts")
    project.commit()
    project.commit_file(".gitignore", ".hooks/\n")
    project.git("config", "core.hooksPath", ".hooks")
    project.add_agent(setup="sh -c 'git config core.hooksPath .hooks; cp -r scripts .hooks'")
    result = project.run(f"echo x >> a.txt; {GIT} commit -qam Mine")
    assert (warnings_of(result), result["changed_files"]) == ("", ["a.txt", "b.txt"])


@in_both_places
@pytest.mark.parametrize("stashed", [0, 1])
def test_a_hook_may_stash_and_the_users_stash_is_safe(project, shared, stashed):
    if stashed:
        project.write("b.txt", "stashed\n")
        project.git("stash")
    before = project.git("stash", "list", "--format=%H %gs")
    project.hook("pre-commit", LINT_STAGED)
    project.add_agent(shared_checkout=shared)
    assert warnings_of(project.run(f"echo x > a.txt; {GIT} commit -qam Mine")) == ""
    assert project.git("show", "a2a/t:a.txt") == "x\nformatted"
    assert project.git("stash", "list", "--format=%H %gs") == before


@in_both_places
def test_hooks_see_none_of_our_settings(project, world, shared):
    seen = world.root / "seen"
    seen.mkdir()
    hooks = ("pre-commit", "commit-msg", "post-checkout", "pre-merge-commit", "post-merge")
    project.add_agent(shared_checkout=shared)
    project.commit_file("later", "x\n")
    for name in hooks:
        look = "env | grep ^GIT_ | cut -d= -f1; git config core.hooksPath; git config gc.auto"
        project.hook(name, f"({look}) >> {seen}/{name}; true")
    project.run("echo x >> a.txt; git commit -qam Mine; echo y > y")
    project.git("-c", "core.hooksPath=/dev/null", "commit", "--allow-empty", "-m", "Move on")
    code_review.merge(project.dev.bus, "t")
    ours = {path.name: set(path.read_text().split()) for path in seen.iterdir()}
    assert set(ours) >= set(hooks) - {"post-checkout"}
    for path in seen.iterdir():
        path.unlink()
    by_hand = "git switch -c side @~; git commit --allow-empty -m x; git merge --no-edit main"
    subprocess.run(by_hand, shell=True, cwd=project.root, check=True, capture_output=True)
    usual = {word for path in seen.iterdir() for word in path.read_text().split()}
    usual |= {"GIT_DIR", "GIT_WORK_TREE"}  # Git itself sets them in a linked worktree.
    assert {name: words - usual for name, words in ours.items() if words - usual} == {}


@in_both_places
@pytest.mark.parametrize(
    ("title", "expected"), [("fix: round prices",) * 2, ("round prices", "chore: round prices")]
)
def test_the_commit_and_the_merge_pass_a_rule_on_messages(project, shared, title, expected):
    install_husky(project, "commit-msg", COMMITLINT)
    project.add_agent(script="echo x > x", shared_checkout=shared)
    assert warnings_of(project.run(title)) == ""
    assert subject(project) == expected
    project.git("commit", "--allow-empty", "-m", "feat: move on")
    code_review.merge(project.dev.bus, "t")
    assert subject(project, "main") == f"Merge branch '{title}'"


@in_both_places
def test_no_hook_can_cost_the_agent_its_work(project, shared):
    project.hook("commit-msg", "echo name a ticket >&2; exit 1")
    project.hook("pre-commit", "exit 1")
    project.hook("post-checkout", "exit 1")
    before = project.state()
    project.add_agent(script="echo x > x", shared_checkout=shared)
    result = project.run("Round prices")
    assert "commit-msg" in warnings_of(result)
    assert "name a ticket" in project.dev.cli("logs", "t").stdout
    assert (result["changed_files"], subject(project)) == (["x"], "Round prices")
    assert project.state() == before


def test_adding_an_agent_tells_of_a_pre_commit_hook_that_its_check_does_not_run(project):
    def is_told(check):
        add = ("agent", "add", "coder", "--command", "true", "--repo", str(project.root))
        return "pre-commit hook will not judge" in project.dev.cli(*add, "--check", check).stderr

    assert not is_told("true")
    project.hook("pre-commit", "exit 1")
    assert is_told("true")
    assert not is_told("pre-commit run --files {files}")


def test_a_trailer_that_a_hook_adds_is_in_the_commit(project):
    project.hook("commit-msg", 'echo "Change-Id: I123" >> "$1"')
    project.add_agent()
    project.run("echo x > x")
    assert "Change-Id: I123" in project.git("log", "-1", "--format=%(trailers)", "a2a/t")


@pytest.mark.parametrize("hook", ["pre-merge-commit", "commit-msg"])
def test_a_merge_that_a_hook_refuses_changes_nothing(project, hook):
    project.add_agent()
    project.run("echo x > x; echo x >> a.txt")
    project.commit_file("later", "x\n")
    project.write("b.txt", "mine\n")
    project.hook(hook, "echo not on a Friday >&2; exit 1")
    before = project.git("status"), project.files()
    with pytest.raises(BusError, match="not on a Friday"):
        code_review.merge(project.dev.bus, "t")
    assert (project.git("status"), project.files()) == before


@pytest.fixture
def signing_key(project, world):
    if not shutil.which("ssh-keygen"):
        pytest.skip("OpenSSH is not installed")
    key = world.root / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (world.root / "signers").write_text(f"* {key.with_suffix('.pub').read_text()}")
    project.git("config", "gpg.ssh.allowedSignersFile", str(world.root / "signers"))
    project.git("config", "gpg.format", "ssh")
    project.git("config", "user.signingKey", str(key))
    project.git("config", "commit.gpgSign", "true")
    return key


@in_both_places
def test_commits_follow_the_users_signing_settings(project, signing_key, shared):
    project.git("config", "merge.verifySignatures", "true")
    project.git("config", "log.showSignature", "true")
    project.add_agent(shared_checkout=shared)
    assert project.run("echo x > x")["changed_files"] == ["x"]
    project.commit_file("later", "x\n")
    code_review.merge(project.dev.bus, "t")
    project.git("verify-commit", "a2a/t", "main")


@in_both_places
def test_a_key_that_cannot_sign_is_reported_and_loses_nothing(project, signing_key, shared):
    signing_key.unlink()
    before = project.state()
    project.add_agent(shared_checkout=shared)
    outcome = project.run("echo precious > x")
    assert "sign" in (outcome.get("message") or warnings_of(outcome))
    assert project.state() == before
    code_review.discard(project.dev.bus, "t")
    assert project.refs_holding("precious")
