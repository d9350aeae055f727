import pytest

from scripts.generate_reference import PAGES


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_generated_page_is_current(path):
    written = path.read_text(encoding="utf-8")
    assert written == PAGES[path](), "Run python -m scripts.generate_reference"
