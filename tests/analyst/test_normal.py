"""A person's word that something is normal, from the alert to the edge's verdicts and back."""

import pytest

from tests.analyst.machine import Watched
from tests.cloud.rig import DAY, utc

LINE, OTHER = (2.6875, 8.0), (0.4375, 12.0)


def post(watched, path, expect=200, **body):
    watched.rig.now += 1
    response = watched.rig.api.post(path, json=body)
    assert response.status_code == expect, response.text
    watched.exchange()
    return watched.rig.get("machines/1/baseline")


def propose(watched, expect=200, **body):
    alert = watched.fault_alerts()[-1]
    return post(watched, f"alerts/{alert.id}/normal", expect, comment="The pump next door.", **body)


def approve(watched, baseline):
    path = f"machines/1/profiles/{baseline['candidate']['id']}/approve"
    post(watched, path, 422)
    return post(watched, path, comment="Seen with this one stopped.")


def faulty(watched, **shape):
    watched.run(10, **shape)
    return bool(watched.faults())


@pytest.mark.parametrize("shape", [{"lines": [LINE]}, {"one_x": 2.2}, {"lines": [LINE, OTHER], "rpm": 4800}])
def test_a_period_joins_the_baseline_once_approved_and_can_be_undone(watched, rig, shape):
    before = rig.get("machines/1/baseline")["profiles"][0]["id"]
    assert faulty(watched, **shape)
    watched.run(10, **shape)
    baseline = propose(watched)
    assert baseline["candidate"]["points"][0]["overall_change"] > 0.2
    propose(watched, 409)
    assert faulty(watched, **shape)

    assert approve(watched, baseline)["proposal"] is None
    watched.restart()
    assert not faulty(watched, **shape)
    watched.run(14, **shape)
    assert not watched.fault_alerts()[-1].active
    watched.run(4)
    assert not faulty(watched)
    assert faulty(watched, **shape | {"lines": [(3.40625, 9.0)]})

    post(watched, f"machines/1/profiles/{before}/restore")
    assert faulty(watched, **shape)
    assert [d["action"] for d in rig.items("machines/1/decisions")] == ["restore", "approve", "propose"]
    assert "proposed_normal" in [entry["action"] for entry in rig.items("alerts/1/audit")]


def test_one_line_joins_and_the_other_still_alerts_as_does_its_own_growth(watched):
    watched.run(20, lines=[LINE, OTHER])
    propose(watched, 422, order=7.3)
    approve(watched, propose(watched, order=OTHER[0]))
    assert not faulty(watched, lines=[OTHER])
    assert faulty(watched, lines=[LINE, OTHER])
    watched.run(10)
    assert faulty(watched, lines=[(OTHER[0], 3 * OTHER[1])])


@pytest.mark.parametrize("limits", [{"limits": {"alert": 60, "danger": 85}}, {}], ids=["setpoints", "zones"])
@pytest.mark.parametrize("rpm", [6000, 4800])
def test_it_never_lifts_a_limit(rig, tmp_path, webhook, limits, rpm):
    watched = Watched(rig, tmp_path, webhook, points=[{"name": name, **limits} for name in "XY"]).learn()
    rough = {"lines": [(LINE[0], 130.0)], "rpm": rpm}
    watched.run(20, **rough)
    grades = [verdict.grade for verdict in watched.verdicts()]
    approve(watched, propose(watched))
    watched.run(20, **rough)
    assert [verdict.grade for verdict in watched.verdicts()] == grades and min(grades) >= 3


def test_a_proposal_that_the_edge_cannot_meet_says_why_and_one_can_be_withdrawn(watched, rig):
    watched.run(20, lines=[LINE])
    long_ago = {"since": utc(rig.now - 9 * DAY).isoformat(), "until": utc(rig.now - 8 * DAY).isoformat()}
    assert "no recording" in propose(watched, **long_ago)["proposal"]["refusal"]
    candidate = propose(watched)["candidate"]["id"]
    baseline = post(watched, "machines/1/proposal/withdraw")
    assert (baseline["candidate"], baseline["proposal"]) == (None, None)
    post(watched, f"machines/1/profiles/{candidate}/approve", 409, comment="Too late.")
    assert faulty(watched, lines=[LINE])


def test_withdrawing_an_overhaul_takes_its_approved_baseline_back_too(watched, rig):
    before = rig.get("machines/1/baseline")["profiles"][0]["id"]
    post(watched, "machines/1/overhauls")
    watched.run(18, one_x=2.2)
    baseline = approve(watched, rig.get("machines/1/baseline"))
    assert not baseline["outlasts_overhaul"] and not faulty(watched, one_x=2.2)
    profiles = post(watched, "machines/1/overhauls/withdraw")["profiles"]
    assert [profile["id"] for profile in profiles if profile["status"] == "active"] == [before]
    assert faulty(watched, one_x=2.2)


def test_an_overhaul_older_than_the_baseline_says_that_no_candidate_follows(watched, rig):
    assert post(watched, "machines/1/overhauls", ended_at=utc(rig.now - DAY).isoformat())["outlasts_overhaul"]
    assert not post(watched, "machines/1/overhauls")["outlasts_overhaul"]
