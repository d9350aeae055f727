import shlex

import pytest

from a2a_tui.errors import InputError
from a2a_tui.protocol import limits
from a2a_tui.tui.forms.path_completion import (
    NamedFiles,
    attachment_paths,
    complete_path,
    named_files,
)


@pytest.mark.parametrize("typed", ["{}", " {} ", "'{}'", '"{}"'])
def test_a_path_with_a_space_is_found_however_it_is_quoted(orders, typed):
    assert attachment_paths(typed.format(orders)) == [orders]


def test_several_paths_an_apostrophe_and_the_home_directory(orders, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    other = tmp_path / "it's.csv"
    other.touch()
    assert attachment_paths("~/it's.csv") == [other]
    assert attachment_paths(r"~/my\ orders.csv " + shlex.quote(str(other))) == [orders, other]
    assert attachment_paths("  ") == []


def test_a_wrong_path_is_named_whole(tmp_path):
    with pytest.raises(InputError, match=r"no file .*/no such\.csv$"):
        attachment_paths(f"{tmp_path}/no such.csv")
    (tmp_path / "empty").mkdir()
    for typed, cause in [
        (f"{tmp_path}/empty", "has no files of its own"),
        (f"{tmp_path}/*.tsv", r"No file matches .*\*\.tsv"),
        ("file://elsewhere/a.csv", "on another machine"),
        ("~\0*", "No file matches"),
    ]:
        with pytest.raises(InputError, match=cause):
            attachment_paths(typed)


def test_globs_folders_and_urls(tmp_path, monkeypatch):
    (folder := tmp_path / "my data" / "[2026]").mkdir(parents=True)
    (folder / "below").mkdir()
    a, b, _ = files = [folder / name for name in ("a é.csv", "b%20.csv", ".DS_Store")]
    for file in files:
        file.touch()
    monkeypatch.chdir(tmp_path)
    for typed in (str(folder), f"{tmp_path}/my data/*/*.csv", f"{tmp_path}/**/*.csv '{a}'"):
        assert named_files(typed) == NamedFiles([a, b], is_pattern=True)
    on_localhost = b.as_uri().replace("//", "//localhost")
    assert named_files(f"{a.as_uri()} {on_localhost}") == NamedFiles([a, b])
    monkeypatch.setattr(limits, "BATCH_TASKS", 1)
    with pytest.raises(InputError, match="more than 1 files"):
        named_files(str(folder))


def test_completion(orders, tmp_path):
    (tmp_path / "data").mkdir()
    assert complete_path(f"{tmp_path}/my") == str(orders)
    assert complete_path(f"{tmp_path}/da") == f"{tmp_path}/data/"
    assert complete_path(f"{tmp_path}/nowhere/x") is None
    assert complete_path(f"a.csv {tmp_path}/da") == f"a.csv {tmp_path}/data/"
