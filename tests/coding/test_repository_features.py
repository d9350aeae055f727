"""What the user's own git can do works in a task too."""

import shutil

import pytest

from a2a_tui.admin import code_review
from tests.coding.project import GIT, LINES, in_both_places, warnings_of
from tests.support.world import Plain, git

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")


def replace_with_clone(project, *options):
    origin = project.root.rename(project.root.with_name("origin"))
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(origin.parent, "clone", "--quiet", *options, origin.as_uri(), project.root.name)
    project.git("config", "user.name", "dev")
    project.git("config", "user.email", "dev@example.invalid")


def goes_all_the_way(project, shared=False):
    """Two tasks and main edit one file: it is listed, shown, merged and cleaned up."""
    project.add_agent(shared_checkout=shared)
    before = project.state(), project.files()
    for task_id in ("t", "u"):
        result = project.run(f"echo {task_id} >> a.txt; mkdir new; echo x > new/x", task_id)
        assert (warnings_of(result), result["changed_files"]) == ("", ["a.txt", "new/x"])
    assert (project.state(), project.files()) == before
    project.commit_file("a.txt", "main\n" + LINES)
    first, _ = code_review.branches(project.dev.bus)
    assert (first.state, list(first.base_conflicts)) == ("open", [])
    assert [list(met.conflicts) for met in first.collisions] == [["a.txt"]]
    assert b"\n+t\n" in code_review.diff(project.dev.bus, "t")
    code_review.merge(project.dev.bus, "t")
    assert project.read("a.txt") == f"main\n{LINES}t\n" and project.is_clean
    assert project.git("ls-tree", "HEAD", "src/c.txt")
    code_review.clean_up(project.dev.bus)
    (left,) = code_review.branches(project.dev.bus)
    assert (left.task_id, list(left.base_conflicts)) == ("u", ["a.txt"])
    code_review.discard(project.dev.bus, "u")
    assert len(project.git("worktree", "list").splitlines()) == 1


@in_both_places
def test_a_blobless_clone_with_a_sparse_index(project, shared):
    replace_with_clone(project, "--filter=blob:none", "--sparse")
    project.git("sparse-checkout", "set", "--sparse-index", "other")
    goes_all_the_way(project, shared)
    assert not (project.root / "src").exists()


@pytest.mark.parametrize("option", ["--depth=1", "--filter=tree:0"])
def test_a_clone_that_lacks_its_history(project, option):
    project.commit_file("b.txt", "later\n")
    replace_with_clone(project, option)
    goes_all_the_way(project)


@in_both_places
def test_a_split_index_of_version_4(project, shared):
    project.git("config", "index.version", "4")
    project.git("config", "core.splitIndex", "true")
    project.git("update-index", "--index-version=4", "--split-index", "--untracked-cache")
    goes_all_the_way(project, shared)


@in_both_places
@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_newer_formats(project, option, shared):
    shutil.rmtree(project.root / ".git")
    if not project.git("init", "--initial-branch=main", option, check=False):
        pytest.skip(f"this git has no {option}")
    project.git("config", "user.name", "dev")
    project.git("config", "user.email", "dev@example.invalid")
    project.commit("Begin")
    goes_all_the_way(project, shared)


def test_a_checkout_that_is_a_worktree_of_a_bare_repository(project, world):
    git(world.root, "clone", "--quiet", "--bare", "code", "bare.git")
    shutil.rmtree(project.root)
    git(world.root / "bare.git", "worktree", "add", "--quiet", str(project.root), "main")
    project.git("config", "user.name", "dev")
    project.git("config", "user.email", "dev@example.invalid")
    project.add_agent()
    project.run("echo x > x")
    code_review.merge(project.dev.bus, "t")
    code_review.clean_up(project.dev.bus)
    assert project.read("x") == "x\n" and project.git("branch", "--list", "a2a/*") == ""


def test_settings_that_change_what_git_prints(project):
    for setting in (
        "color.ui=always",
        "diff.noprefix=true",
        "diff.external=false",
        "status.branch=true",
        "status.short=true",
        "merge.conflictStyle=diff3",
        "merge.log=true",
        "grep.lineNumber=true",
        "core.abbrev=5",
    ):
        project.git("config", *setting.split("="))
    project.state = lambda: project.git("status", "--porcelain")
    goes_all_the_way(project)


@in_both_places
def test_line_endings_that_git_converts_are_no_change(project, shared):
    project.commit_file(".gitattributes", "* text=auto\n*.bat eol=crlf\n")
    project.commit_file("run.bat", "one\r\n")
    project.write("notes", "mine\r\n")
    before = project.files()
    project.add_agent(shared_checkout=shared)
    result = project.run(r"printf 'two\r\n' >> run.bat")
    assert (warnings_of(result), result["changed_files"]) == ("", ["run.bat"])
    assert project.files() == before
    code_review.merge(project.dev.bus, "t")
    assert (project.root / "run.bat").read_bytes() == b"one\r\ntwo\r\n"


@pytest.mark.parametrize(
    ("driver", "merged"), [("sorted", "main\nt\n"), ("union", "main\nt\n"), ("binary", None)]
)
def test_a_merge_driver_decides_as_it_does_for_git(project, driver, merged):
    project.git("config", "merge.sorted.driver", "sort -o %A %A %B")
    project.commit_file(".gitattributes", f"a.txt merge={driver}\n")
    project.add_agent()
    project.run("echo t > a.txt" if merged else "echo t >> a.txt")
    project.commit_file("a.txt", "main\n" if merged else "main\n" + LINES)
    assert list(code_review.branches(project.dev.bus)[0].base_conflicts) == (
        [] if merged else ["a.txt"]
    )
    project.dev.cli("code", "merge", "t", status=0 if merged else 1)
    assert project.read("a.txt") == (merged or "main\n" + LINES) and project.is_clean


@pytest.fixture
def lfs(project):
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.write("old.bin", "old weights\n")
    project.commit()


@needs_lfs
@in_both_places
def test_an_lfs_file_is_read_committed_uploaded_and_merged(project, world, lfs, shared):
    project.git("remote", "add", "origin", world.remote.as_uri())
    project.git("push", "origin", "main")
    project.hook("pre-push", "exit 1")
    project.add_agent(push="origin", shared_checkout=shared)
    result = project.run("sed s/old/new/ old.bin > new.bin")
    assert (warnings_of(result), result["changed_files"]) == ("", ["new.bin"])
    assert "oid sha256:" in project.git("show", "a2a/t:new.bin")
    git(world.root, "clone", "--quiet", "--branch=a2a/t", world.remote.as_uri(), "partner")
    partner = Plain(world.root / "partner")
    partner.git("lfs", "install", "--local")
    partner.git("lfs", "pull")
    assert (partner.root / "new.bin").read_text() == "new weights\n"
    code_review.merge(project.dev.bus, "t")
    code_review.clean_up(project.dev.bus)
    assert project.read("new.bin") == "new weights\n"
    assert project.git("branch", "--list", "a2a/*") == ""


@needs_lfs
def test_a_branch_whose_lfs_objects_were_not_uploaded_is_not_pushed(project, world, lfs):
    project.git("remote", "add", "origin", world.remote.as_uri())
    project.git("config", "lfs.url", (world.root / "gone").as_uri())
    project.add_agent(push="origin")
    assert "not pushed" in warnings_of(project.run("echo new > new.bin"))
    assert git(world.remote, "branch", "--list", "a2a/*") == ""


@in_both_places
def test_a_submodule_that_was_never_initialised_stays_empty(project, shared):
    library = project.add_submodule("private")
    project.add_submodule("lib")
    replace_with_clone(project)
    shutil.rmtree(library.root)
    project.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "lib")
    project.git("config", "submodule.recurse", "true")
    before = project.read(".git/config")
    project.add_agent(shared_checkout=shared)
    result = project.run('test -z "$(ls -A private)"; cp lib/a.txt x')
    assert (warnings_of(result), result["changed_files"]) == ("", ["x"])
    code_review.merge(project.dev.bus, "t")
    code_review.clean_up(project.dev.bus)
    assert project.git("branch", "--list", "a2a/*") == ""
    assert project.read(".git/config") == before and project.is_clean


def test_submodules_that_are_nested_or_hold_their_own_git_folder_are_filled(project, world):
    library = project.add_submodule()
    inner = library.add_submodule("inner")
    project.git("-C", "lib", "pull")
    project.git("clone", str(inner.root), "vendor")
    project.git("submodule", "add", str(inner.root), "vendor")
    project.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")
    for origin in (library, inner):
        shutil.rmtree(origin.root)
    project.add_agent()
    result = project.run("cat lib/inner/a.txt vendor/a.txt > x")
    assert (warnings_of(result), result["changed_files"]) == ("", ["x"])
    code_review.discard(project.dev.bus, "t")
    assert project.is_clean and project.read("lib/inner/a.txt") == LINES


@in_both_places
def test_a_submodule_that_is_behind_or_ahead_is_not_the_tasks_change(project, shared):
    project.add_submodule()
    project.git("-C", "lib", "commit", "--allow-empty", "-m", "Mine")
    project.git("update-index", "--add", "--cacheinfo", f"160000,{project.base},stray")
    project.git("commit", "-m", "A gitlink that .gitmodules lacks")
    (project.root / "stray").mkdir()
    before = project.state()
    project.add_agent(shared_checkout=shared)
    result = project.run("echo x > x")
    assert (warnings_of(result), result["changed_files"]) == ("", ["x"])
    assert project.state() == before


def test_a_submodule_whose_commit_the_user_has_not_fetched_does_not_stop_the_task(project):
    library = project.add_submodule()
    library.commit_file("later", "x\n")
    project.git("update-index", "--cacheinfo", f"160000,{library.git('rev-parse', '@')},lib")
    project.git("commit", "-m", "As a pull leaves it")
    shutil.rmtree(library.root)
    project.add_agent()
    assert project.run("echo x > x").get("changed_files") == ["x"]
    code_review.discard(project.dev.bus, "t")


def test_a_submodule_that_the_agent_adds_stays_a_submodule(project, world):
    git(world.root, "clone", "--quiet", "code", "library")
    project.add_agent()
    result = project.run(f"{GIT} -c protocol.file.allow=always submodule add {world.root}/library")
    assert result["changed_files"] == [".gitmodules", "library"]
