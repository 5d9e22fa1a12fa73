"""A wrong clock, a lost manifest or a changed unit hides no fault and loses no history."""

from datetime import datetime

import numpy as np
import pytest

from rotorwatch.plant.schema import Machine, Point
from rotorwatch.verdicts.reading import Level, Vector
from rotorwatch_cloud.health.retention import prune
from rotorwatch_cloud.ingest import clock_steps
from rotorwatch_cloud.ingest.statuses import note_listening
from rotorwatch_cloud.store import schema
from tests.cloud.rig import DAY, HOUR, MINUTE, START, Edge, train, utc, verdict

WHIRL = verdict("P0", "oil_whirl", 4, level=90)
YEAR = 366 * DAY


def step_clock(rig, by_s):
    with rig.cloud.write() as tx:  # running services look at the clock every few seconds
        tx.db.execute(schema.installation.update().values(clock_seen_at=rig.now, listening_until=rig.now))
    rig.now += by_s
    with rig.cloud.write() as tx:
        note_listening(tx)
    prune(rig.cloud)
    rig.pack()


def times(rig):
    return [each["measured_at"] for each in rig.items("readings", point_id=1, limit=1000)]


@pytest.fixture
def seasoned(lite):
    return season(lite)


def season(rig):
    rig.live(100 * DAY)
    for _ in range(4):
        rig.live(12 * HOUR)
        rig.run(1)
    rig.run(3)
    return rig


@pytest.mark.parametrize("wrong_by", [4 * MINUTE, 2 * HOUR, YEAR, -2 * HOUR, -YEAR])
def test_a_danger_alerts_after_the_clock_was_wrong_and_nothing_is_deleted(rig, wrong_by):
    before = times(season(rig))
    step_clock(rig, wrong_by)
    rig.run(10, step=2)
    step_clock(rig, -wrong_by)
    rig.run(1, WHIRL)
    assert (rig.health["state"], rig.health["grade"], rig.pages()) == ("fault", 4, ["opened"])
    after = times(rig)
    assert len(after) == len(before) + 6 and after[6:] == before
    assert after[0] == utc(rig.now).isoformat().replace("+00:00", "Z")
    rig.run(14, step=2)
    assert not rig.alert.active


@pytest.mark.parametrize("wrong_by", [2 * HOUR, YEAR, -2 * HOUR, -YEAR])
def test_a_danger_alerts_while_the_clock_is_wrong_and_again_when_it_returns_later(seasoned, wrong_by):
    rig = seasoned
    step_clock(rig, wrong_by)
    rig.run(2, WHIRL)
    assert (rig.health["grade"], rig.pages()) == (4, ["opened"])
    rig.act("acknowledge")
    step_clock(rig, -wrong_by)
    rig.run(180, step=20)
    rig.run(1, WHIRL)
    assert rig.pages() == ["opened", "recurred"]


@pytest.mark.parametrize("busy", [False, True])
def test_days_under_a_clock_that_was_a_year_ahead_move_back_though_they_are_packed(rig, monkeypatch, busy):
    before = times(season(rig))
    step_clock(rig, YEAR)
    for _ in range(9):
        rig.live(8 * HOUR)
        rig.now -= MINUTE
        rig.run(1)
        rig.pack()
    wrong = [each["measured_at"] for each in rig.items("readings", point_id=1)[:9]]
    assert any(block.first_at > START + YEAR for block in rig.rows(schema.blocks))
    step_clock(rig, -YEAR)
    with monkeypatch.context() as patch:
        patch.setattr(clock_steps, "MOVING_S", -1.0 if busy else 60.0)
        rig.run(3, WHIRL)
    assert rig.pages() == ["opened"]
    rig.run(12, step=2)
    assert not rig.alert.active and rig.alert.last_seen_at < rig.now
    after = [datetime.fromisoformat(each).timestamp() for each in times(rig)]
    assert times(rig)[18:] == before and after[0] == rig.now
    assert np.diff(after[:9]) == pytest.approx([-120] * 6 + [-60] * 2, abs=0.01)
    assert after[9:18] == pytest.approx([datetime.fromisoformat(t).timestamp() - YEAR for t in wrong], abs=61)
    assert sum(hour.readings for hour in rig.rows(schema.rollups, schema.rollups.c.at > rig.now)) == 0


@pytest.mark.parametrize("back_by", [HOUR, YEAR])
def test_faults_and_shelves_end_while_history_lies_in_the_future(seasoned, back_by):
    rig = seasoned
    rig.run(1, verdict("P0", "rub"))
    rig.act("shelve", duration_s=5 * MINUTE, comment="looking")
    step_clock(rig, -back_by)
    rig.run(6, verdict("P0", "rub"), step=2)
    assert rig.alert.state == "unacknowledged"
    rig.run(25, step=5)
    assert not rig.alert.active
    for _ in range(20):  # past the time at which an hour is made up
        rig.run(5, WHIRL, step=5)
        assert rig.health["grade"] == 4
    assert (rig.health["measured_at"] == rig.now) == (back_by == HOUR)


def test_an_edge_that_dies_after_the_clock_was_ahead_is_noticed(lite):
    step_clock(lite, YEAR)
    lite.run(1)
    step_clock(lite, -YEAR)
    for _ in range(20):
        step_clock(lite, 15)
    lite.watch_platform()
    assert [alert.condition for alert in lite.alerts()] == ["edge_offline"]


def test_retention_goes_on_after_a_leap_by_the_time_that_has_really_passed(seasoned):
    count = len(times(seasoned))
    step_clock(seasoned, YEAR)
    seasoned.run(1)
    seasoned.live(80 * DAY)
    prune(seasoned.cloud)
    assert len(times(seasoned)) == count + 1
    seasoned.run(1)
    seasoned.live(10 * DAY - HOUR)
    prune(seasoned.cloud)
    assert 2 < len(times(seasoned)) < count


def test_the_new_machine_of_a_replacement_edge_with_a_slow_clock_is_watched(rig):
    old, new = rig.edge, Edge(machines=(train("K-1"), train("New")))
    rig.now += HOUR
    rig.send(new.manifest(START - 30 * DAY, "v2"), edge=new)
    rig.send(new.report(rig.now, WHIRL, machine="New", version="v2"), edge=new)
    rig.send(old.manifest(), old.report(rig.now - MINUTE))  # sent again, as after a restore
    assert {machine["name"] for machine in rig.items("machines")} == {"K-1", "New"}
    assert rig.pages() == ["opened"]


def test_reports_whose_manifest_is_lost_are_read_by_the_current_one(rig):
    stranger = Edge(machines=(train("Gone"),)).report(rig.now, version="lost")
    rig.send(rig.edge.report(rig.now, WHIRL, version="lost"), stranger)
    assert not rig.alerts()
    rig.now += HOUR + MINUTE
    rig.settle()
    assert rig.alerts()[0].peak_grade == 4
    ((reason, waits_for),) = [(row.reason, row.waits_for) for row in rig.rows(schema.dead_letters)]
    assert "never came" in reason and waits_for is None


def test_a_points_history_is_on_one_scale_after_its_unit_has_changed(rig):
    def declare(unit):
        rig.edge = Edge(machines=(Machine(name="K-1", points=[Point(name="P0", unit=unit)]),))
        rig.send(rig.edge.manifest(rig.now, unit))

    def report(at, unit, level):
        said = verdict(overall=Level(level, unit, "pp"), one_x=Vector(level))
        rig.send(rig.edge.report(at, said, version=unit))

    def trends():
        spans = [
            rig.items("points/1/trend", since=utc(since).isoformat()) for since in (START, START - 9 * DAY)
        ]
        return [bucket[name] for span in spans for bucket in span for name in ("low", "mean", "one_x")]

    rig.live(0)
    declare("mil")
    for _ in range(4):
        rig.live(8 * HOUR)
        report(rig.now, "mil", 1.0)
    with rig.cloud.write() as tx:  # as release 0.1.0 stored them
        for table in (schema.readings, schema.rollups):
            tx.db.execute(table.update().values(unit=None))
    rig.pack()
    declare("um")
    report(rig.now - 23 * HOUR, "mil", 1.0)  # a backlog
    rig.live(8 * HOUR)
    report(rig.now - 1, "um", 25.4)
    assert rig.rows(schema.blocks) and trends() == pytest.approx([25.4] * 36)
    assert [each["overall"]["unit"] for each in rig.items("readings")] == ["um"] + ["mil"] * 5
    declare("mm/s")
    assert set(trends()) == {None}
