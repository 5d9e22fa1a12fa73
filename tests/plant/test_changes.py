from rotorwatch.plant.changes import changes
from rotorwatch.plant.schema import Plant
from tests.edge.examples import MACHINE, PLANT


def test_changes_are_worded_by_part_and_key():
    points = [MACHINE["points"][0] | {"limits": {"alert": 50, "danger": 70}}, MACHINE["points"][1]]
    after = Plant(site="north", machines=[MACHINE | {"points": points[::-1], "pairs": []}])
    assert list(map(str, changes(PLANT, after))) == [
        "point X: limits.alert from none to 50",
        "point X: limits.danger from none to 70",
        "pairs from X/Y to none",
        "plant: site from plant to north",
    ]
    assert list(changes(after, after)) == []
