"""Only a person makes a fault normal."""

import shutil

import pytest

from rotorwatch_cloud.ingest import manifests
from rotorwatch_cloud.ingest.storing import replay
from rotorwatch_cloud.store import schema
from tests.promises.works import compressor

IMBALANCE = {"pp": 50}


def post(works, path, expect=200, **body):
    response = works.rig.api.post(path, json=body)
    assert response.status_code == expect, response.text
    works.rig.settle()
    works.exchange()
    return response.json()


def damage(works, pattern):
    for path in (works.config.data_dir / "profiles").glob(f"*/{pattern}"):
        path.write_text("{")
    works.restart()


def rename_machine(works):
    with works.rig.cloud.write() as tx:
        manifests.rename(tx, schema.machines, 1, "K2")
    works.restart(compressor("K2"))


def rename_point(works):
    with works.rig.cloud.write() as tx:
        manifests.rename(tx, schema.points, 1, "X2")
    works.restart(compressor(points=("X2", "Y")))


def change_unit(works):
    machine = compressor()
    machine["points"][0] = {"name": "X", "unit": "mil", "limits": {"alert": 2.4, "danger": 3.3}}
    works.restart(machine)


def replace_edge(works):
    shutil.rmtree(works.config.data_dir)
    works.restart()


MISHAPS = {
    "restart": lambda works: works.restart(),
    "renamed machine": rename_machine,
    "renamed point": rename_point,
    "changed unit": change_unit,
    "damaged index": lambda works: damage(works, "index.json"),
    "everything damaged": lambda works: damage(works, "*.json"),
    "replacement edge": replace_edge,
}


@pytest.fixture
def faulty(works):
    works.learn().run(10, **IMBALANCE)
    assert [(alert.fault, alert.active) for alert in works.fault_alerts()] == [("imbalance", True)]
    return works


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_standing_imbalance_outlasts_any_mishap(faulty, mishap):
    MISHAPS[mishap](faulty)
    faulty.run(45, 60, **IMBALANCE)
    assert [(alert.fault, alert.active) for alert in faulty.fault_alerts()] == [("imbalance", True)]
    assert [verdict.state for verdict in faulty.verdicts()] == ["fault", "fault"]
    assert faulty.rig.items("machines")[0]["grade"] >= 2


def test_a_machine_moved_to_another_edge_keeps_its_fault(faulty):
    faulty.hand_over("edge-2")
    edge_id = faulty.rig.rows(schema.edges)[-1].id
    with faulty.rig.cloud.write() as tx:
        manifests.move_machine(tx, 1, edge_id)
    replay(faulty.rig.cloud, schema.dead_letters.c.edge_id == edge_id)
    faulty.run(45, 60, **IMBALANCE)
    assert [(alert.machine_id, alert.active) for alert in faulty.fault_alerts()] == [(1, True)]
    assert [verdict.state for verdict in faulty.verdicts()] == ["fault", "fault"]


def test_a_baseline_that_replaces_a_lost_one_ends_the_fault_only_once_approved(faulty):
    replace_edge(faulty)
    faulty.run(30, 60, **IMBALANCE)
    candidate = faulty.rig.get("machines/1/baseline")["candidate"]
    assert all(0.7 < point["overall_change"] < 1.2 for point in candidate["points"])
    post(faulty, f"machines/1/profiles/{candidate['id']}/approve", 422)
    post(faulty, f"machines/1/profiles/{candidate['id']}/approve", comment="The maker accepts this level.")
    assert faulty.fault_alerts()[0].active
    faulty.run(15, 60, **IMBALANCE)
    assert not faulty.fault_alerts()[0].active


def test_restoring_a_candidate_that_nobody_approved_needs_the_comparison_and_a_comment(faulty):
    post(faulty, "machines/1/overhauls")
    faulty.run(20, **IMBALANCE)
    candidate = faulty.rig.get("machines/1/baseline")["candidate"]["id"]
    post(faulty, "machines/1/overhauls/withdraw")
    (offered,) = faulty.rig.get("machines/1/baseline")["unapproved"]
    assert offered["id"] == candidate and offered["points"][0]["overall_change"] > 0.7
    assert "mbalance" in post(faulty, f"machines/1/profiles/{candidate}/restore", 422)["detail"]
    faulty.run(20, 60, **IMBALANCE)
    assert faulty.fault_alerts()[0].active
    post(faulty, f"machines/1/profiles/{candidate}/restore", comment="Accepted until the next stop.")
    faulty.run(15, 60, **IMBALANCE)
    assert not faulty.fault_alerts()[0].active


def test_one_x_that_doubles_during_first_learning_alerts_and_is_not_learned(works):
    works.run(7)
    works.run(40, pp=48)
    assert [(alert.fault, alert.active) for alert in works.fault_alerts()] == [("imbalance", True)]
    assert len(works.told) == 1 and works.pipeline.diagnosis.baselines["K"].profile is None
    works.run(40)
    assert works.pipeline.diagnosis.monitor.levels("K")["X"].one_x.amplitude == pytest.approx(24, rel=0.05)
