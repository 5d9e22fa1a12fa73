import pytest

from rotorwatch.protocol.messages import MachineIntent, ProfileSummary
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Vector
from rotorwatch_cloud.baselines.commands import desired_states
from rotorwatch_cloud.store import schema
from tests.cloud.rig import HOUR, START, Edge, utc, verdict


def profile(name, status, overall=20.0, phase_deg=0.0, **more):
    levels = {"P0": PointLevels(overall=overall, one_x=Vector(15.0, phase_deg))}
    return ProfileSummary(
        id=name, status=status, origin="learned", created_at=utc(START), levels=levels, **more
    )


def intent(rig):
    with rig.cloud.read() as db:
        return desired_states(db)["edge-1"].machines["K-1"]


def post(rig, path, expect=200, **body):
    response = rig.api.post(f"machines/1/{path}", json=body)
    assert response.status_code == expect, response.text
    rig.settle()
    return response.json()


def edge_answers(rig, *profiles):
    rig.now += 1
    said = {"profiles": {"K-1": profiles}, "applied": {"K-1": intent(rig)}}
    rig.send(rig.edge.manifest(rig.now, f"v{rig.now}", **said))


def test_a_candidate_is_shown_beside_the_previous_baseline_and_a_doubt_needs_an_answer(rig):
    assert post(rig, "overhauls", comment="New rotor.")["pending"]
    rig.send(rig.edge.report(START, verdict("P0", "imbalance")))
    edge_answers(rig, profile("new", "candidate", 30.0, 180.0), profile("old", "active"))
    baseline = rig.get("machines/1/baseline")
    (point,) = baseline["candidate"]["points"]
    assert (point["previous"]["overall"], point["candidate"]["overall"], point["unit"]) == (20, 30, "um")
    assert (point["overall_change"], point["one_x_change"]) == pytest.approx((0.5, 30.0))
    assert not baseline["pending"]

    assert "mbalance" in post(rig, "profiles/new/approve", 422)["detail"]
    post(rig, "profiles/new/restore", 409)
    post(rig, "profiles/old/approve", 409)
    post(rig, "profiles/new/approve", comment="Balanced to the maker's limit.")
    assert (intent(rig).profile, intent(rig).overhauled_at) == ("new", utc(START))
    edge_answers(rig, profile("new", "active"), profile("old", "past"))
    post(rig, "profiles/old/restore")
    trail = [(d["action"], d["actor"], d["profile"]) for d in rig.items("machines/1/decisions")]
    assert trail == [("restore", "admin", "old"), ("approve", "admin", "new"), ("overhaul", "admin", None)]
    with pytest.raises(Exception, match="kept for good"), rig.cloud.write() as tx:
        tx.db.execute(schema.decisions.delete())


def test_a_candidate_from_before_a_further_overhaul_cannot_be_approved(lite):
    post(lite, "overhauls")
    edge_answers(lite, profile("new", "candidate"), profile("old", "active"))
    assert post(lite, "overhauls")["candidate"] is None
    post(lite, "profiles/new/approve", 409)


def test_overhauls_go_in_order_and_withdrawing_one_returns_to_the_one_before(lite):
    post(lite, "overhauls/withdraw", 409)
    post(lite, "overhauls", 422, ended_at=utc(START + HOUR).isoformat())
    post(lite, "overhauls", ended_at=utc(START - HOUR).isoformat())
    post(lite, "overhauls", 409, ended_at=utc(START - 2 * HOUR).isoformat())
    assert len(post(lite, "overhauls")["overhauls"]) == 2
    assert len(post(lite, "overhauls/withdraw")["overhauls"]) == 1
    assert intent(lite).overhauled_at == utc(START - HOUR)
    assert post(lite, "overhauls/withdraw")["overhauls"] == []


@pytest.mark.parametrize(("what", "step_s"), [("healthy", HOUR), ("rub", 60)])
def test_an_overhaul_restarts_the_trend_and_withdrawing_it_brings_the_trend_back(lite, what, step_s):
    lite.now = START + 50 * step_s
    lite.send(
        *(lite.edge.report(START + i * step_s, verdict("P2", what, level=20 + i / 2)) for i in range(51))
    )
    before = lite.health["trend"]
    assert before["direction"] == "rising"
    post(lite, "overhauls", ended_at=utc(lite.now - 3 * step_s).isoformat())
    assert lite.health["trend"] is None
    post(lite, "overhauls/withdraw")
    assert lite.health["trend"] == before


def test_a_decision_that_the_database_lost_is_taken_back_from_the_machines_own_edge_only(lite):
    lost = MachineIntent(overhauled_at=utc(START - HOUR), profile="new", decided_at=utc(START - 60))
    other = Edge("other")
    lite.send(other.manifest(applied={"K-1": lost}), edge=other)
    assert lite.rows(schema.decisions) == []
    lite.send(lite.edge.manifest(version="v2", applied={"K-1": lost}))
    assert intent(lite) == lost
    post(lite, "overhauls")
    lite.send(lite.edge.manifest(version="v3", applied={"K-1": lost}))
    assert [decision.action for decision in lite.rows(schema.decisions)] == ["recover", "overhaul"]
