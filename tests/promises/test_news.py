"""An acknowledgement, shelf or closing covers what that person saw, and no more."""

import pytest

from rotorwatch_cloud.store import schema
from tests.cloud.rig import verdict

ANSWERS = {
    "acknowledge": {},
    "shelve": {"duration_s": 28_800},
    "close": {"finding": "false_alarm"},
}


@pytest.mark.parametrize("answer", ANSWERS)
def test_another_fault_of_the_same_grade_alarms_afresh_and_is_named(cloud, answer):
    misalignment = verdict("P0", "misalignment")
    cloud.run(2, misalignment)
    cloud.act(answer, **ANSWERS[answer])
    cloud.run(5, misalignment)
    assert len(cloud.pages()) == 1
    cloud.run(2, misalignment, verdict("P1", "surge"))
    latest = cloud.alerts()[-1]
    assert (len(cloud.pages()), latest.state, latest.detail["news"]) == (2, "unacknowledged", "New: surge.")


@pytest.mark.parametrize("answer", ANSWERS)
def test_a_marked_worsening_within_one_grade_alarms_afresh(works, answer):
    works.run(14, pp=14)
    works.run(10, pp=26)
    works.rig.act(answer, **ANSWERS[answer])
    works.run(20, pp=28)
    before = len(works.told)
    works.run(10, pp=45)
    assert len(works.told) == before + 1 and works.fault_alerts()[-1].state == "unacknowledged"


def test_danger_that_eases_unacknowledged_keeps_its_grade_and_its_evidence(cloud):
    cloud.run(1, verdict("P1", "oil_whirl", 4, level=95))
    cloud.run(30, verdict("P1", "oil_whirl", 1, level=24), step=5)
    (alert,) = cloud.items("alerts")
    assert (alert["grade"], alert["peak_grade"]) == (4, 4)
    assert cloud.get("alerts/1")["peak"]["evidence"][0]["level"] == 95
    cloud.act("acknowledge")
    cloud.run(1, verdict("P1", "oil_whirl", 1, level=24))
    header, row = (line.split(",") for line in cloud.api.get("alerts.csv").text.splitlines())
    assert (cloud.alert.grade, row[header.index("peak_grade")]) == (1, "4")


def test_unshelving_acknowledges_nothing(cloud):
    cloud.run(1, verdict("P1", "rub"))
    cloud.act("shelve", duration_s=3600)
    assert cloud.act("unshelve")["state"] == "unacknowledged"
    assert "acknowledged" not in {entry.action for entry in cloud.rows(schema.audit)}


@pytest.mark.parametrize(
    ("fault", "urgency"),
    [("surge", "Correct the flow"), ("imbalance", "Plan a repair"), ("rub", "Investigate")],
)
def test_urgency_fits_the_action(cloud, fault, urgency):
    cloud.run(1, verdict("P1", fault, 2))
    assert cloud.alert.detail["advice"].startswith(urgency)


def test_a_machine_whose_every_signal_is_bad_pages_and_has_no_health_index(works):
    works.learn().run(5, flat=True)
    assert [(alert.condition, alert.grade) for alert in works.rig.alerts()] == [("bad_signal", 2)]
    assert len(works.told) == 1 and works.rig.items("machines")[0]["index"] is None
