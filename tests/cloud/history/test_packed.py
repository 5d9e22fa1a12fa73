"""Packing changes no answer, whatever comes late or twice."""

import random
from contextlib import closing

import pytest
import sqlalchemy as sql

from rotorwatch_cloud.detection import revision
from rotorwatch_cloud.health.retention import prune
from rotorwatch_cloud.history import packing
from rotorwatch_cloud.runtime.backup import dump, load
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.settings import Settings
from rotorwatch_cloud.store import partitions, schema
from tests.cloud.rig import DAY, HOUR, START, Edge, Rig, new_token, train, utc, verdict

STATES = "healthy", "healthy", "healthy", "healthy", "rub", "oil_whirl", "stopped", "bad_signal"


def story(edge, seed, hours=14):
    """Reports of two machines, with spells of faults, changes, ties in time and hours of nothing."""
    chance, made = random.Random(seed), []
    for machine in ("K-1", "K-2"):
        at, spells = START, {}
        while (at := at + chance.choice((0, 600, 600, 900, 900, 2 * HOUR))) < START + hours * HOUR:
            changed = chance.random() < 0.3
            spells |= {f"P{chance.randrange(2)}": chance.choice(STATES)} if changed else {}
            said = [
                verdict(point, what, level=round(chance.uniform(15, 45), 2)) for point, what in spells.items()
            ]
            kind = "change" if changed and chance.random() < 0.5 else "summary"
            made.append(edge.report(at, *said, machine=machine, kind=kind))
    return made


def begin(rig):
    rig.edge = Edge(machines=(train("K-1"), train("K-2")))
    rig.live(0)
    rig.send(rig.edge.status(rig.now), rig.edge.manifest())
    rig.live(DAY)


def days_later(rig, days=2):
    rig.live(days * DAY)
    rig.send(
        *(rig.edge.report(rig.now, verdict("P0"), machine=name, kind="change") for name in ("K-1", "K-2"))
    )


def paged(rig, **filters):
    found, cursor = [], {}
    while True:
        page = rig.get("readings", limit=37, **filters, **cursor)
        found += page["items"]
        if not page["next"]:
            return found
        cursor = {"cursor": page["next"]}


def rounded(values):
    """A mean's last digit depends on the order of the sum."""
    return [round(value, 9) if isinstance(value, float) else value for value in values]


def answers(rig):
    period = {"since": utc(START + 1800).isoformat(), "until": utc(START + 12 * HOUR).isoformat()}
    filters = [{}, {"point_id": 2}, {"machine_id": 2, **period}, {"kind": "change"}, {"fault": "rub"}]
    filters += [{"point_id": 1, "state": "fault"}, {"machine_id": 1, "point_id": 5}, {"point_id": 99}]
    return (
        [paged(rig, **each) for each in filters],
        rig.api.get("readings.csv").text,
        rig.get("points"),
        [rounded(each.values()) for each in rig.items("points/1/trend", **period)],
    )


def test_rest_and_csv_give_every_reading_as_before_and_so_does_a_backup(database, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "BLOCK_READINGS", 30)
    monkeypatch.setattr("rotorwatch_cloud.history.search._LISTED_AT_ONCE", 3)
    with Rig(**database) as rig:
        begin(rig)
        rig.send(*story(rig.edge, 1))
        days_later(rig)
        before = answers(rig)
        rig.pack()
        assert len(rig.rows(schema.readings)) == 2 and len(before[0][0]) > 100
        assert answers(rig) == before
        backup, now = list(dump(rig.cloud)), rig.now
        settings = {"data_dir": tmp_path / "restored"}
        if "database_url" in database:
            settings = database
            with rig.cloud.write() as tx:
                tx.db.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    with closing(Cloud(Settings(**settings))) as empty:
        load(empty, backup)
    with Rig(**settings) as rig:
        rig.now, rig.api = now, rig.client(new_token(rig.cloud, name="reader"))
        assert answers(rig) == before


def outcome(rig):
    states = [row.body for row in rig.rows(schema.detections)]
    return (
        [row for row in rig.rows(schema.events) if row.condition != "silent"],
        [rounded(row) for row in rig.rows(schema.rollups)],
        [(state["open"], {k: v[:2] + v[3:] for k, v in state["latest"].items()}) for state in states],
        sorted((each["measured_at"], each["point_id"], each["report_id"]) for each in paged(rig)),
    )


@pytest.mark.parametrize("seed", range(2))
def test_late_and_repeated_reports_end_as_they_would_have_on_time(database, tmp_path, seed):
    with Rig(data_dir=tmp_path / "on time") as punctual, Rig(**database) as rig:
        begin(punctual)
        begin(rig)
        reports = story(rig.edge, seed)
        reports += [rig.edge.report(START + DAY, machine=name) for name in ("K-1", "K-2")]
        punctual.send(*reports)
        chance = random.Random(seed)
        chance.shuffle(reports)
        for turn in range(6):
            sent = reports[turn::6] + chance.sample(reports, 5)
            assert set(rig.send(*sent).stored) == {report.id for report in sent}
            rig.live(DAY)
            rig.pack()
        assert len(rig.rows(schema.reports)) == 2
        assert outcome(rig) == outcome(punctual)


def test_a_report_with_an_impossible_time_is_known_again_once_packed(rig):
    rig.live(0)
    rig.send(report := rig.edge.report(1000))
    rig.live(2 * DAY)
    rig.run(1)
    rig.pack()
    assert rig.send(report).stored == (report.id,)
    assert len(rig.items("readings", point_id=1)) == 2 and len(rig.rows(schema.blocks)) == 1


def test_a_report_from_years_back_costs_the_same_however_long_the_history(lite, monkeypatch):
    lite.live(10 * DAY)
    lite.send(*(lite.edge.report(START + hour * HOUR) for hour in range(240)))
    folded, advance = [], revision.advance
    monkeypatch.setattr(revision, "advance", lambda *report: folded.append(report[1]) or advance(*report))
    long_ago = 1_420_070_400
    lite.send(lite.edge.report(long_ago), lite.edge.report(lite.now, verdict("P0", "rub", 4)))
    assert folded == [long_ago, START]
    assert lite.pages() == ["opened"] and lite.rows(schema.rollups)[0].at == long_ago


@pytest.mark.parametrize("returns", [False, True])
def test_a_late_fault_on_a_point_that_then_fell_silent_folds_only_that_points_hours(
    rig, monkeypatch, returns
):
    def change(hour, *said):
        return rig.edge.report(START + hour * HOUR, verdict(*said), kind="change")

    rig.live(10 * DAY)
    rig.send(*(change(hour, "P1") for hour in range(1, 240)))
    rig.send(*(change(200 + step / 10, "P0") for step in range(3 * returns)))
    folded, advance = [], revision.advance
    monkeypatch.setattr(revision, "advance", lambda *report: folded.append(report[1]) or advance(*report))
    rig.send(change(0, "P0", "rub"))
    assert {(at - START) // HOUR for at in folded} == ({0, 200} if returns else {0})
    for late in (change(100.5, "P1"), change(200.5, "P1")):  # they begin from checkpoints that lack the fault
        rig.send(late)
        (event,) = rig.rows(schema.events, schema.events.c.condition == "rub")
        assert event.ended_at == (START + 200 * HOUR if returns else None)
    assert rig.health["grade"] == (0 if returns else 2)


def test_retention_drops_partitions_and_keeps_the_reading_behind_a_fault(rig):
    def weeks():
        with rig.cloud.read() as db:
            return partitions.listed(db, schema.block_contents)

    rig.live(0)
    rig.send(change := rig.edge.report(rig.now, verdict("P0", "rub"), kind="change"))
    rig.run(120, step=30)
    evidence = rig.items("readings", kind="change")
    for days in (40, 40):
        rig.live(days * DAY)
        rig.run(1)
        rig.pack()
    prune(rig.cloud)
    old, recent = weeks()
    rig.live(12 * DAY)
    prune(rig.cloud)
    assert weeks() == [recent] != [old]
    assert rig.items("readings", point_id=1)[2:] == evidence
    assert rig.send(change).rejected


def test_a_crash_while_packing_loses_and_doubles_nothing(rig):
    rig.live(0)
    rig.run(60, step=10)
    rig.live(2 * DAY)
    rig.run(1)
    before = paged(rig)

    def crash(_connection, _cursor, statement, *_):
        if statement.startswith("DELETE FROM reports"):
            raise KeyboardInterrupt

    sql.event.listen(rig.cloud.engines.writer, "before_cursor_execute", crash)
    with pytest.raises(KeyboardInterrupt):
        rig.pack()
    sql.event.remove(rig.cloud.engines.writer, "before_cursor_execute", crash)
    assert paged(rig) == before and not rig.rows(schema.blocks)
    rig.pack()
    assert paged(rig) == before and rig.rows(schema.blocks)


def test_a_young_fault_on_a_slow_source_has_its_trend_from_packed_readings(lite):
    lite.live(0)
    for step in range(20):
        lite.live(12 * HOUR)
        lite.pack()
        lite.send(
            lite.edge.report(lite.now, verdict("P0", "rub" if step == 19 else "healthy", level=20 + step))
        )
    assert lite.health["trend"]["rate_per_hour"] == pytest.approx(1 / 12, rel=0.05)
