import pytest

from tests.cloud.rig import Rig
from tests.promises.works import Works


@pytest.fixture
def works(tmp_path, webhook):
    with Rig(data_dir=tmp_path / "cloud") as rig:
        yield Works(rig, tmp_path, webhook)


@pytest.fixture
def cloud(tmp_path):
    """With no edge but one that says what it is told."""
    with Rig(data_dir=tmp_path) as rig:
        rig.send(rig.edge.status(rig.now), rig.edge.manifest())
        yield rig
