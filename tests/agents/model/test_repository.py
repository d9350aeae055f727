import pytest

from a2a_tui.agents.handler import Job, TaskFailed
from a2a_tui.agents.model.__main__ import answer
from a2a_tui.local.config import AgentConfig
from tests.support.model_server import Reply
from tests.support.world import Plain, git


@pytest.fixture
def code(tmp_path, monkeypatch):
    git(tmp_path, "init", "--quiet", "code")
    code = Plain(tmp_path / "code")
    code.write("src/app.py", "\ufeffold = 1\r\n")
    code.write("src/large.py", "x = 1\n" * 5000)
    code.write("src/.env", "PRIVATE")
    code.write(".gitignore", ".env\n")
    code.write("README.md", "mentioned")
    code.write("other.py", "ELSEWHERE")
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/file").write_text("OUTSIDE")
    (code.root / "src/folder").symlink_to(tmp_path / "outside")
    (code.root / "src/link").symlink_to(tmp_path / "outside/file")
    code.commit()
    monkeypatch.chdir(code.root)
    return code


@pytest.fixture
def edited(code, server, tmp_path):
    def edited(step):
        server.script = [step]
        agent = AgentConfig(model="m", base_url=server.url, options={"context_characters": "9000"})
        params = {"raw_prompt": "See README.md.", "scope": ["./src/", "../outside", ".git"]}
        empty = tmp_path / "none"
        return answer(agent, Job({"params": params}, empty, empty, None, in_repository=True))

    return edited


def blocks(*names):
    return "".join(f"````file:{name}\nnew = 2\n````\n" for name in names)


def test_the_scope_is_shown_and_returned_files_are_written(code, server, edited):
    assert edited(blocks("src/app.py", "tests/new.py"))["text"].startswith("Wrote src/app.py, t")
    assert (code.root / "src/app.py").read_bytes() == "\ufeffnew = 2\r\n".encode()
    assert (code.root / "tests/new.py").read_bytes() == b"new = 2\n"
    prompt = server.prompt()
    assert all(part in prompt for part in ("old = 1", "mentioned", "other.py"))
    assert not any(part in prompt for part in ("PRIVATE", "ELSEWHERE", "OUTSIDE", "[core]"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (".git/config", "no usable file name"),
        ("src/link", "is a link"),
        ("src/folder/new", "is a link"),
        ("src/app.py/new", "needs a directory"),
        ("src/large.py", "not shown all of it"),
        ("src/.env", "not shown all of it"),
    ],
)
def test_one_refused_file_leaves_everything_unchanged(code, edited, name, cause):
    with pytest.raises(TaskFailed, match=cause):
        edited(blocks("src/app.py", name))
    assert code.is_clean


def test_half_a_change_is_not_written(code, edited):
    with pytest.raises(TaskFailed, match="cut off"):
        edited(Reply(blocks("src/app.py"), finish="length"))
    assert code.is_clean
