import pytest

from tests.cloud.rig import Rig


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """Settings for an empty database of each kind."""
    if request.param == "sqlite":
        return {"data_dir": tmp_path}
    return {"database_url": request.getfixturevalue("postgres").url}


def _with_one_machine(settings):
    with Rig(**settings) as rig:
        rig.send(rig.edge.status(rig.now), rig.edge.manifest())
        yield rig


@pytest.fixture
def rig(database):
    """On each database, with one edge online and its one machine declared."""
    yield from _with_one_machine(database)


@pytest.fixture
def lite(tmp_path):
    """The same on SQLite alone, for behaviour that no SQL decides."""
    yield from _with_one_machine({"data_dir": tmp_path})
