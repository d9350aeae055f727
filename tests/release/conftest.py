import pytest

from tests.release.restoring import RELEASES, Restored


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def restored(world, request):
    return Restored(world, request.param)
