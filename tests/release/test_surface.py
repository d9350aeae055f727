from a2a_tui import __version__
from tests.release.restoring import STORED
from tests.release.surface import surface


def test_this_release_is_stored():
    assert (STORED / __version__).is_dir(), "Run python -m scripts.store_release"


def test_nothing_that_a_release_promised_is_gone(restored):
    promised = (restored.release / "surface.txt").read_text().splitlines()
    assert promised
    assert sorted(set(promised) - surface(restored)) == []
