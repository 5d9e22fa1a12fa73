import pytest
import sqlalchemy as sql

from rotorwatch.plant.schema import Plant
from rotorwatch_cloud.store import schema
from tests.cloud.rig import START, train


def declare(rig, version, at, *machines):
    rig.edge.plant = Plant(site="works", machines=machines)
    rig.send(rig.edge.manifest(START + at, version))


def test_the_trail_shows_each_change_once_and_for_good(rig):
    raised = train(points=3).model_dump()
    alert = raised["points"][0]["limits"]["alert"]
    raised["points"][0]["limits"]["alert"] = alert + 5
    declare(rig, "v2", 10, raised, train("K-2"))
    declare(rig, "v2", 10, raised, train("K-2"))
    declare(rig, "late", 5, train(points=1))
    declare(rig, "new baseline", 15, raised, train("K-2"))
    declare(rig, "v1", 20, train())
    trail = [(row.machine_id, row.at - START, row.summary) for row in rig.rows(schema.plant_changes)]
    assert trail == [
        (1, 10, f"point P0: limits.alert from {alert:g} to {alert + 5:g}"),
        (1, 10, "point P3 removed"),
        (2, 10, "machine K-2 added"),
        (1, 20, f"point P0: limits.alert from {alert + 5:g} to {alert:g}"),
        (1, 20, "point P3 added"),
        (2, 20, "machine K-2 removed"),
    ]
    with pytest.raises(sql.exc.DBAPIError), rig.cloud.write() as tx:
        tx.db.execute(schema.plant_changes.delete())


def test_rest_gives_the_values_as_fields(lite):
    changed = train().model_dump()
    changed["shafts"][0]["rpm"] = 2980
    declare(lite, "v2", 10, changed)
    (change,) = lite.items("machines/1/changes")
    assert [change[key] for key in ("part", "key", "before", "after")] == ["shaft main", "rpm", None, 2980]
