"""No step destroys the only copy of anything, whether the agent or the user made it."""

import pytest

from a2a_tui.admin import code_review
from a2a_tui.errors import StateChanged
from tests.coding.project import GIT, LINES, in_both_places, warnings_of
from tests.support.world import Plain, git


@in_both_places
def test_nested_repositories_are_committed_as_files_and_keep_their_history(project, shared):
    project.add_agent(shared_checkout=shared)
    before = project.state(), project.files()
    result = project.run(
        "git init -q empty; echo e > empty/e; git init -q empty/deep; echo d > empty/deep/d\n"
        f"git init -q app; cd app; echo first-draft > x; git add x; {GIT} commit -qm One\n"
        f"echo final > x; {GIT} commit -qam Two; git switch -qc idea; echo side-idea > y\n"
        f"git add y; {GIT} commit -qm Idea; git switch -q -; echo loose > z"
    )
    assert result["changed_files"] == ["app/x", "app/z", "empty/deep/d", "empty/e"]
    assert (project.state(), project.files()) == before
    code_review.merge(project.dev.bus, "t")
    code_review.clean_up(project.dev.bus)
    assert project.git("branch", "--list", "a2a/*") == ""
    assert project.read("app/x") == "final\n" and project.is_clean
    assert project.refs_holding("first-draft") and project.refs_holding("side-idea")


@in_both_places
def test_a_nested_repository_that_the_agent_committed_as_a_gitlink_becomes_files(project, shared):
    project.add_agent(shared_checkout=shared)
    result = project.run(
        f"git init -q app; echo x > app/x; git -C app add x; {GIT} -C app commit -qm One\n"
        f"git add -A; {GIT} commit -qm Generate"
    )
    assert result["changed_files"] == ["app/x"]


def test_a_nested_repository_of_the_users_is_not_the_agents_work(project):
    git(project.root, "clone", "--quiet", ".", "vendor")
    git(project.root, "init", "--quiet", "sketch")
    project.write("sketch/mine", "mine\n")
    before = project.files()
    project.add_agent(shared_checkout=True)
    assert project.run("echo x > x")["changed_files"] == ["x"]
    assert project.files() == before
    assert git(project.root / "vendor", "rev-parse", "--git-dir") == ".git"
    assert git(project.root / "sketch", "rev-parse", "--git-dir") == ".git"


@pytest.mark.parametrize("maker", ["agent", "agent's commit", "set-up"])
def test_a_link_to_the_users_node_modules_is_not_committed(project, maker):
    project.commit_file(".gitignore", "node_modules/\n")
    project.write("node_modules/pad/index.js", "patched by the user\n")
    link = f"ln -s {project.root}/node_modules node_modules"
    project.add_agent(setup=link if maker == "set-up" else None)
    script = {"agent": link, "agent's commit": f"{link}; git add -A; {GIT} commit -qm All"}
    result = project.run(f"echo x > x; {script.get(maker, '')}")
    assert result["changed_files"] == ["x"]
    assert maker == "set-up" or "node_modules" in warnings_of(result)
    code_review.merge(project.dev.bus, "t")
    code_review.clean_up(project.dev.bus)
    assert project.git("branch", "--list", "a2a/*") == ""
    assert project.read("node_modules/pad/index.js") == "patched by the user\n"


@in_both_places
def test_a_link_within_the_repository_is_committed_and_one_out_of_it_is_named(project, shared):
    data = Plain(project.root.parent / "data")
    data.write("rows", "1\n")
    project.add_agent(shared_checkout=shared)
    result = project.run(f"ln -s ../a.txt src/near; ln -s src sources; ln -s {data.root} far")
    assert result["changed_files"] == ["sources", "src/near"]
    assert "far" in warnings_of(result)
    code_review.discard(project.dev.bus, "t")
    assert (data.root / "rows").exists()


def test_an_included_file_that_is_a_relative_link_can_be_read(project):
    project.commit_file(".worktreeinclude", ".env\n.env.local\n")
    project.commit_file(".gitignore", ".env*\nprivate/\n")
    project.write("../secrets/env", "KEY=outside\n")
    project.write("private/env", "KEY=inside\n")
    (project.root / ".env").symlink_to("../secrets/env")
    (project.root / ".env.local").symlink_to("private/env")
    project.add_agent()
    result = project.run("grep -q outside .env; grep -q inside .env.local; echo x > x")
    assert (result["changed_files"], warnings_of(result)) == (["x"], "")
    code_review.discard(project.dev.bus, "t")
    assert project.read(".env") == "KEY=outside\n"
    assert not project.refs_holding("KEY=")


@pytest.mark.parametrize("verb", ["clean", "discard"])
def test_files_that_git_ignores_for_any_reason_are_named_and_kept(project, verb):
    project.commit_file(".gitignore", "*.local\nnode_modules/\n__pycache__/\n")
    project.write(".git/info/exclude", "PLAN.md\n")
    project.write("../ignore", "notes/\n")
    project.git("config", "--global", "core.excludesFile", str(project.root.parent / "ignore"))
    project.add_agent(setup="sh -c 'echo made > prepared.local'")
    names = ["é x.local", "PLAN.md", "notes/why", "drafts/hidden"]
    result = project.run(
        "mkdir -p notes drafts node_modules/pad __pycache__; echo '*' > drafts/.gitignore\n"
        "touch node_modules/pad/index.js __pycache__/a.pyc; echo x > x\n"
        + "\n".join(f"echo 'only {name}' > '{name}'" for name in names)
    )
    said = warnings_of(result)
    assert all(name in said for name in ("é x.local", "PLAN.md", "notes", "drafts")), said
    assert not any(name in said for name in ("node_modules", "__pycache__", "prepared")), said
    worktree = project.worktree()
    assert "PLAN.md" in project.dev.cli("code", "merge", "t").stderr
    done = project.dev.cli("code", verb, *["t"] * (verb == "discard"))
    assert not worktree.exists()
    for name in names:
        assert any(ref in done.stdout + done.stderr for ref in project.refs_holding(f"only {name}"))


@in_both_places
def test_a_task_whose_only_output_is_ignored_does_not_lose_it(project, shared):
    project.commit_file(".gitignore", "*.csv\n")
    project.write("mine.csv", "mine\n")
    project.add_agent(shared_checkout=shared)
    said = warnings_of(project.run("echo findings > report.csv"))
    assert "report.csv" in said and "mine.csv" not in said
    code_review.clean_up(project.dev.bus)
    assert project.refs_holding("findings") or project.read("report.csv") == "findings\n"
    assert project.read("mine.csv") == "mine\n"


def test_ignored_output_that_is_too_large_to_keep_stays_on_disk(project):
    project.commit_file(".gitignore", "*.bin\n")
    project.add_agent()
    project.run("truncate -s 51M weights.bin")
    worktree = project.worktree()
    assert "weights.bin" in project.dev.cli("code", "clean").stdout
    with pytest.raises(StateChanged, match=r"weights\.bin"):
        code_review.discard(project.dev.bus, "t")
    assert (worktree / "weights.bin").exists()


@pytest.mark.parametrize(
    "edit",
    [
        "echo by-hand >> a.txt",
        "echo by-hand > new; git config status.showUntrackedFiles no",
        "git update-index --assume-unchanged a.txt; echo by-hand >> a.txt",
        "git update-index --skip-worktree a.txt; echo by-hand >> a.txt",
        "echo by-hand >> a.txt; git add a.txt; git show HEAD:a.txt > a.txt",
        "git switch -q --detach; echo by-hand >> a.txt; git commit -qam Mine",
    ],
    ids=["edit", "hidden", "assume-unchanged", "skip-worktree", "only staged", "detached"],
)
def test_what_a_person_did_in_the_worktree_outlives_clean_and_discard(project, edit):
    project.add_agent()
    project.run("echo x > x")
    code_review.merge(project.dev.bus, "t")
    worktree = project.worktree()
    git(worktree, "-c", f"alias.edit=!{edit}", "edit")
    code_review.clean_up(project.dev.bus)
    if worktree.exists():
        code_review.discard(project.dev.bus, "t")
    else:
        assert "commit" in edit, "clean removed a worktree with uncommitted edits"
    assert project.refs_holding("by-hand") and not worktree.exists()


def test_a_persons_edit_to_an_included_file_is_not_lost(project):
    project.commit_file(".worktreeinclude", ".env\n")
    project.commit_file(".gitignore", ".env\n")
    project.write(".env", "KEY=1\n")
    project.add_agent()
    project.run("true")
    (env := project.worktree() / ".env").write_text("KEY=rotated\n")
    code_review.clean_up(project.dev.bus)
    assert env.exists() or project.refs_holding("KEY=rotated")


@pytest.mark.parametrize(
    "work",
    [
        "echo new > new",
        f"echo x >> a.txt; {GIT} commit -qam Mine",
        f"git switch -qc fix; echo x >> a.txt; {GIT} commit -qam Mine; git switch -q --detach @~",
        f"echo x >> a.txt; {GIT} stash -q",
    ],
    ids=["untracked", "commit", "branch", "stash"],
)
def test_work_inside_a_submodule_keeps_the_worktree(project, work):
    project.add_submodule()
    project.add_agent()
    result = project.run(f"echo x > x; cd lib; {work}")
    worktree = project.worktree()
    assert "lib" in warnings_of(result)
    project.git("merge", "a2a/t")
    code_review.clean_up(project.dev.bus)
    with pytest.raises(StateChanged, match="submodule"):
        code_review.discard(project.dev.bus, "t")
    assert (worktree / "lib/a.txt").exists()


def test_a_file_written_into_an_empty_submodule_is_named_and_not_lost(project):
    project.add_submodule()
    project.git("submodule", "deinit", "lib")
    project.add_agent()
    assert "lib" in warnings_of(project.run("echo stranded > lib/new"))
    worktree = project.worktree()
    code_review.clean_up(project.dev.bus)
    assert (worktree / "lib/new").exists() or project.refs_holding("stranded")


def test_a_shared_checkout_keeps_the_edits_in_a_submodule(project):
    project.add_submodule()
    project.write("lib/b.txt", "mine\n")
    project.add_agent(shared_checkout=True)
    result = project.run("echo x > x; echo agent >> lib/a.txt")
    assert result["changed_files"] == ["x"] and "lib" in warnings_of(result)
    assert (project.read("lib/a.txt"), project.read("lib/b.txt")) == (LINES + "agent\n", "mine\n")


@pytest.mark.parametrize(
    ("script", "path"),
    [
        ("echo agent > notes", "notes"),
        ("echo agent > my.local; git add -f my.local", "my.local"),
        ("echo agent > build", "build/mine"),
        ("ln -s src build", "build/mine"),
        ("mkdir my.local; echo agent > my.local/x; git add -f my.local", "my.local"),
        ("git rm -qr src; echo agent > src", "src/my.local"),
        ("echo agent >> a.txt", "a.txt"),
    ],
    ids=["untracked", "ignored", "folder", "link", "file", "inside a tracked folder", "edited"],
)
def test_a_merge_never_replaces_a_file_of_the_users(project, script, path):
    project.commit_file(".gitignore", "*.local\nbuild/\n")
    project.git("config", "merge.autoStash", "true")
    project.add_agent()
    project.run(f"echo x > x\n{script}")
    project.write(path, "mine\n")
    before = project.state(), project.files()
    with pytest.raises(StateChanged, match=path.split("/")[0]):
        code_review.merge(project.dev.bus, "t")
    assert (project.state(), project.files()) == before


def test_a_merge_never_puts_an_ignored_file_under_a_renamed_folder_at_risk(project):
    project.add_agent()
    project.run("echo agent > src/new")
    project.git("mv", "src", "lib")
    project.commit("Rename the folder")
    project.git("config", "merge.directoryRenames", "true")
    project.write(".git/info/exclude", "lib/new\n")
    project.write("lib/new", "mine\n")
    assert "lib/new" in project.dev.cli("code", "merge", "t", status=1).stderr
    assert project.read("lib/new") == "mine\n"


def test_a_merge_leaves_the_users_other_edits_alone(project):
    project.add_agent()
    project.run("echo agent >> a.txt; git rm -q src/c.txt")
    project.commit_file("later", "x\n")
    project.write("b.txt", "mine\n")
    project.write("src/notes", "mine\n")
    code_review.merge(project.dev.bus, "t")
    assert project.read("a.txt") == LINES + "agent\n"
    assert project.read("b.txt") == project.read("src/notes") == "mine\n"


@pytest.mark.parametrize("verb", ["merge", "rebase", "cherry-pick"])
def test_the_users_unfinished_merge_is_left_as_it_is(project, verb):
    project.add_agent()
    project.run("echo x > x")
    project.git("switch", "-c", "side")
    project.commit_file("a.txt", "side\n")
    project.git("switch", "main")
    project.commit_file("a.txt", "main\n")
    project.git(verb, "side", check=False)
    project.write("a.txt", "settled with care\n")
    project.git("add", "a.txt")
    before = project.git("status"), project.files()
    with pytest.raises(StateChanged, match=verb):
        code_review.merge(project.dev.bus, "t")
    project.add_agent(shared_checkout=True)
    assert "code" in project.run("echo y > y", "u")
    assert (project.git("status"), project.files()) == before


@pytest.mark.parametrize(
    "script",
    [
        "git clean -fdq; git reset -q --hard",
        "echo > .gitignore",
        "echo notes >> .gitignore",
        f"git add -A; {GIT} commit -qm Everything",
    ],
    ids=["resets", "stops ignoring", "starts ignoring", "commits all"],
)
def test_a_shared_checkout_is_given_back_whatever_the_agent_does_with_git(project, script):
    project.commit_file(".gitignore", ".env\n")
    for path in (".env", "notes", "b.txt", "planned"):
        project.write(path, "mine\n")
    project.git("add", "b.txt")
    project.git("add", "--intent-to-add", "planned")
    project.write("b.txt", "mine, again\n")
    before = project.state(), project.files()
    project.add_agent(shared_checkout=True)
    result = project.run(f"{script}; echo x > x")
    assert (project.state(), project.files()) == before
    assert set(result.get("changed_files", [])) <= {"x", ".gitignore"}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_shared_checkout_keeps_an_edit_that_the_user_hid_from_git(project, flag):
    project.git("update-index", flag, "b.txt")
    project.write("b.txt", "mine\n")
    before = project.git("ls-files", "-v"), project.files()
    project.add_agent(shared_checkout=True)
    assert project.run("echo x > x")["changed_files"] == ["x"]
    assert (project.git("ls-files", "-v"), project.files()) == before


def test_a_shared_checkout_does_not_put_a_branch_over_an_ignored_file(project):
    project.git("switch", "-c", "old")
    project.commit_file("settings", "as committed\n")
    project.git("switch", "main")
    project.commit_file(".gitignore", "settings\n")
    project.write("settings", "mine\n")
    project.add_agent(shared_checkout=True, base="old")
    project.run("echo x > x")
    assert project.read("settings") == "mine\n"


def test_a_merge_that_git_gives_up_on_resets_none_of_the_users_files(project):
    project.add_agent()
    project.run("echo '*.bin filter=broken' > .gitattributes; echo 1 > x.bin")
    project.write("later", "1\n")
    project.commit()
    project.git("config", "filter.broken.smudge", "false")
    project.git("config", "filter.broken.clean", "cat")
    project.git("config", "filter.broken.required", "true")
    project.git("update-index", "--assume-unchanged", "a.txt")
    project.write("a.txt", "hidden\n")
    (project.root / "b.txt").unlink()
    project.write("b.txt/inside", "mine\n")
    project.dev.cli("code", "merge", "t", status=1)
    assert (project.root / "a.txt").read_text() == "hidden\n"
    assert (project.root / "b.txt/inside").read_text() == "mine\n"
