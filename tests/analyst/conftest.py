import pytest

from tests.analyst.machine import Watched
from tests.cloud.dashboard.browser import Site
from tests.cloud.rig import Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(data_dir=tmp_path / "cloud") as running:
        yield running


@pytest.fixture
def watched(rig, tmp_path, webhook):
    """With a baseline, and an edge that shares nothing."""
    return Watched(rig, tmp_path, webhook).learn()


@pytest.fixture
def sharing(rig, tmp_path, webhook):
    """With a baseline, and an edge that uploads to a real server."""
    with Site(rig.cloud) as site:
        yield Watched(rig, tmp_path, webhook, site.url).learn()
