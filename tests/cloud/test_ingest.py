import json
import subprocess
import uuid
import zlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rotorwatch.plant.schema import Machine, Point
from rotorwatch.protocol.inbox import Delivery
from rotorwatch.verdicts.reading import Fault
from rotorwatch_cloud.detection.service import detect
from rotorwatch_cloud.ingest import decoding, reports, service, storing
from rotorwatch_cloud.ingest.manifests import move_machine, rename
from rotorwatch_cloud.runtime.cloud import renew_epoch
from rotorwatch_cloud.runtime.work import work_once
from rotorwatch_cloud.store import schema
from tests.cloud.rig import DAY, START, Edge, Rig, train, verdict


def edited(message, edit):
    content = json.loads(message.model_dump_json())
    edit(content)
    return zlib.compress(json.dumps(content).encode())


def test_a_report_is_stored_once_and_receipted_every_time(rig):
    report = rig.edge.report(START)
    assert rig.send(report, report).stored == (report.id, report.id)
    assert rig.send(report).stored == (report.id,)
    assert len(rig.rows(schema.readings)) == 4


def test_a_report_waits_for_its_manifest(rig):
    report = rig.edge.report(START, verdict("P0", "rub"), version="v2")
    assert rig.send(report).stored == (report.id,)
    assert rig.alerts() == []
    rig.send(rig.edge.manifest(START + 1, "v2"))
    assert (rig.alert.fault, rig.rows(schema.dead_letters)) == ("rub", [])


def test_an_old_manifest_that_comes_late_binds_its_reports_but_does_not_replace_the_new(rig):
    old = Edge(machines=[train(points=6)])
    rig.send(old.manifest(START - DAY, "v0"), old.report(START - DAY, version="v0"))
    assert [point["name"] for point in rig.items("points")] == ["P0", "P1", "P2", "P3"]
    assert len(rig.rows(schema.readings)) == 6


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda r: r["readings"][0].update(rpm=float("nan")), None),
        (lambda r: r["readings"][0].update(rpm=1e300), "beyond"),
        (lambda r: r["readings"][0].update(point="nowhere"), "no point named nowhere"),
        (lambda r: r["readings"][0].update(point="P1"), "listed twice"),
        (lambda r: r["readings"][0].update(state="fault"), "with 0 faults"),
        (lambda r: r.update(machine="K-9"), "no machine named K-9"),
        (lambda r: r.update(manifest="\0"), "version"),
        (lambda r: r.update(kind="prophecy\0"), "prophecy"),
    ],
)
def test_an_invalid_report_is_rejected_and_kept_and_its_neighbours_are_stored(rig, edit, reason):
    good, bad = rig.edge.report(START), rig.edge.report(START + 1)
    receipt = rig.send(edited(bad, edit), good)
    assert receipt.stored == (good.id,)
    assert [rejection.id for rejection in receipt.rejected] == [bad.id]
    assert (reason or "finite") in receipt.rejected[0].reason
    assert [letter["message_id"] for letter in rig.items("dead-letters")] == [str(bad.id)]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)


def _slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [slot for key in keys for slot in [(value, key), *_slots(value[key])]]


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(kind=st.integers(0, 3), where=st.integers(0, 10**6), junk=JSON)
def test_no_damaged_message_breaks_ingest_a_worker_or_the_api(rig, kind, where, junk):
    def damage(content):
        slots = _slots(content)
        holder, key = slots[where % len(slots)]
        holder[key] = junk

    rig.now += 1
    report = rig.edge.report(rig.now, verdict("P0", "rub"), kind="change")
    message = [report, report, rig.edge.status(rig.now), rig.edge.manifest(rig.now, str(rig.now))][kind]
    service.ingest(rig.cloud, [Delivery(rig.edge.delivery(message).topic, edited(message, damage))])
    rig.settle()
    assert rig.rows(schema.work, schema.work.c.failures > 0) == []
    for path in ("machines", "alerts", "edges"):
        rig.get(path)


def test_text_with_a_nul_in_it_is_stored(rig):
    noted = verdict("P0", "rub", faults=(Fault("rub", 1.0, 2, (), "a\0b"),))
    rig.send(rig.edge.report(START, noted), rig.edge.status(START + 1, problems=("c\0d",)))
    assert rig.items("alerts")[0]["diagnosis"]["evidence"][0]["note"] == "a\0b"


def test_a_report_that_breaks_ingest_is_a_dead_letter_that_can_be_replayed_after_the_fix(rig, monkeypatch):
    batch = [rig.edge.report(START + second, verdict(level=20 + second)) for second in range(5)]
    level = reports._level
    with monkeypatch.context() as broken:
        broken.setattr(
            reports, "_level", lambda reading, axial: level(reading, axial) / (reading.overall.value != 23)
        )
        assert [rejection.id for rejection in rig.send(*batch).rejected] == [batch[3].id]
    assert rig.api.post("dead-letters/replay").json() == {"stored": 1, "failed": 0}
    assert (len(rig.rows(schema.reports)), rig.rows(schema.dead_letters)) == (5, [])


def test_one_edges_junk_is_bounded_in_time_and_in_space(rig, monkeypatch):
    monkeypatch.setattr(service, "EDGE_BUDGET_S", 0.0)
    monkeypatch.setattr(storing, "DEAD_LETTER_BYTES", 100_000)
    rogue, report = Edge("rogue"), rig.edge.report(START)
    bombs = [rogue.delivery(zlib.compress(b" " * 17_000_000 + bytes([i]), 9)) for i in range(2)]
    assert service.ingest(rig.cloud, [*bombs, rig.edge.delivery(report)])["edge-1"].stored == (report.id,)
    assert len(rig.rows(schema.dead_letters)) == 1
    for i in range(4):
        rig.deliver(bytes([i]) * 40_000, edge=rogue)
    with rig.cloud.write() as tx:
        storing.trim_dead_letters(tx)
    assert [letter.payload[0] for letter in rig.rows(schema.dead_letters)] == [2, 3]


def test_a_manifest_of_too_many_points_is_refused(lite, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_EDGE_POINTS", 3)
    assert "at most 3 points" in lite.send(lite.edge.manifest(START + 1, "v2")).rejected[0].reason


def test_a_machine_that_its_edge_no_longer_declares_is_retired_with_its_history(rig):
    rig.run(1)
    rig.send(Edge(machines=[train("K-2")]).manifest(rig.now, "v2"))
    assert [machine["name"] for machine in rig.items("machines")] == ["K-2"]
    assert [machine["name"] for machine in rig.items("machines", retired=True)] == ["K-1"]
    assert len(rig.items("readings", machine_id=1)) == 4


def test_the_first_edge_owns_a_machine_until_an_admin_moves_it(rig):
    other = Edge("edge-2")
    receipt = rig.send(other.manifest(), other.report(START, verdict("P0", "rub")), edge=other)
    assert "belongs to another edge" in receipt.rejected[0].reason
    assert rig.alerts() == []

    with rig.cloud.write() as tx:
        move_machine(tx, 1, rig.rows(schema.edges)[1].id)
    assert storing.replay(rig.cloud) == (1, 0)
    assert rig.send(rig.edge.report(START + 1)).rejected
    assert [(m["id"], m["edge"], m["state"]) for m in rig.items("machines")] == [(1, "edge-2", "fault")]


def test_a_renamed_machine_keeps_its_id_and_its_backlog(rig):
    with rig.cloud.write() as tx:
        rename(tx, schema.machines, 1, "K-2")
    renamed = Edge(machines=[train("K-2")])
    rig.send(
        renamed.manifest(START + 1, "v2"), renamed.report(START + 2, version="v2"), rig.edge.report(START)
    )
    assert [(machine["id"], machine["name"]) for machine in rig.items("machines")] == [(1, "K-2")]
    assert len(rig.items("readings", machine_id=1)) == 8


@pytest.mark.parametrize("claimed", [946_684_800, START + 400 * DAY], ids=["year 2000", "future"])
def test_a_report_from_a_wrong_clock_is_filed_at_its_arrival_and_still_alerts(lite, claimed):
    lite.run(15, step=5)
    lite.now += 1
    lite.send(lite.edge.report(claimed + 1, verdict("P0", "rub")), lite.edge.report(claimed))
    assert (lite.alert.active, lite.pages()) == (True, ["opened"])
    assert lite.alert.onset_at == pytest.approx(lite.now, abs=0.01)
    assert claimed in [report.claimed_at for report in lite.rows(schema.reports)]
    assert "impossible times" in lite.items("edges")[0]["problems"][0]
    lite.run(15, step=5)
    assert not lite.alert.active


def test_an_edge_newer_than_the_cloud_is_understood_as_far_as_it_can_be(lite):
    def newer_manifest(content):
        content["plant"]["machines"][0]["points"][0]["temperature_c"] = 40

    def newer_report(content):
        content["readings"][0]["faults"][0].update(type="gear_mesh", tooth=7)
        content["readings"][0].update(not_assessed=["cavitation"], kurtosis=3)
        content["readings"][1].update(reason="moisture")

    report = lite.edge.report(START, verdict("P0", "rub", 3), verdict("P1", "bad_signal"), version="v2")
    receipt = lite.send(
        edited(lite.edge.manifest(START + 1, "v2"), newer_manifest), edited(report, newer_report)
    )
    assert len(receipt.stored) == 2
    assert {(alert.fault, alert.grade) for alert in lite.alerts()} == {("unknown", 3), (None, 1)}
    assert "gear_mesh" in lite.alerts()[0].detail["diagnosis"]["evidence"][0]["note"]


def test_an_axial_point_is_trended_by_its_position(lite):
    edge = Edge("thrust", [Machine(name="T", points=(Point(name="Z", role="axial"),))])
    lite.send(edge.manifest(), edge.report(START, verdict("Z", position=-60.0)), edge=edge)
    assert lite.items("readings")[0]["level"] == -60
    assert lite.items("machines", name="T")[0]["index"] == 30


def test_a_topic_that_names_no_valid_edge_is_ignored(lite):
    payload = lite.edge.delivery(lite.edge.manifest()).payload
    assert service.ingest(lite.cloud, [Delivery("rotorwatch/v1/<b>/reports", payload)]) == {}
    assert len(lite.rows(schema.edges)) == 1


def test_receipts_carry_an_epoch_that_an_admin_can_renew(rig):
    before = rig.send(rig.edge.report(START)).epoch
    assert rig.send(rig.edge.status(START + 1, instance=uuid.uuid4())).epoch == before
    with rig.cloud.write() as tx:
        renew_epoch(tx)
    assert rig.send(rig.edge.report(START)).epoch != before


def test_the_epoch_survives_a_crash_of_postgres_and_changes_by_itself_with_a_restore(postgres):
    with Rig(database_url=postgres.url) as rig:
        before = rig.send(rig.edge.manifest()).epoch
        postgres.kill()
        postgres.start()
        assert rig.send(rig.edge.report(START)).epoch == before
    dump = subprocess.run([postgres.bin / "pg_dump", postgres.url], check=True, capture_output=True).stdout
    subprocess.run(
        [postgres.bin / "psql", postgres.new_database()], input=dump, check=True, capture_output=True
    )
    with Rig(database_url=postgres.url) as rig:
        assert len(rig.rows(schema.reports)) == 1
        assert rig.send(rig.edge.report(START)).epoch != before


def test_summaries_in_quick_succession_gather_and_a_change_never_waits(rig):
    def detected(after_s):
        rig.now += after_s
        return work_once(rig.cloud, "detection", detect, rest_s=1.0)

    rig.deliver(rig.edge.report(rig.now))
    assert (detected(0.5), detected(0.6)) == (0, 1)
    rig.deliver(rig.edge.report(rig.now, verdict("P0", "rub"), kind="change"), rig.edge.report(rig.now - 1))
    assert detected(0) == 1
