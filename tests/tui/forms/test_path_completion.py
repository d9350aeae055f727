import shlex

import pytest

from a2a_tui.errors import InputError
from a2a_tui.tui.forms.path_completion import attachment_paths, complete_path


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
    with pytest.raises(InputError, match="is a directory"):
        attachment_paths(str(tmp_path))


def test_completion(orders, tmp_path):
    (tmp_path / "data").mkdir()
    assert complete_path(f"{tmp_path}/my") == str(orders)
    assert complete_path(f"{tmp_path}/da") == f"{tmp_path}/data/"
    assert complete_path(f"{tmp_path}/nowhere/x") is None
    assert complete_path(f"a.csv {tmp_path}/da") == f"a.csv {tmp_path}/data/"
