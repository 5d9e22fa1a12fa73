import sqlite3
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace
from uuid import uuid4

import pytest

from rotorwatch.errors import InputError
from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.messages import Receipt, RunPart
from rotorwatch.verdicts.runs import Step
from rotorwatch_edge.config import OutboxSettings, ReportingSettings
from rotorwatch_edge.delivery.outbox import Outbox
from rotorwatch_edge.delivery.uplink import Uplink
from rotorwatch_edge.host import storage
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.host.notices import Notices
from tests.edge.examples import decoded, manifest, report

DAY_S = 86_400


@pytest.fixture
def notices():
    return Notices()


@pytest.fixture
def reopen(tmp_path, notices):
    opened = []

    def reopen(between=lambda path: None, **settings):
        while opened:
            opened.pop().close()
        between(tmp_path / "outbox.sqlite")
        opened.append(Outbox(tmp_path / "outbox.sqlite", OutboxSettings(**settings), notices))
        return opened[0]

    yield reopen
    while opened:
        opened.pop().close()


def waiting(outbox, count=100_000):
    return [decoded(payload) for _, payload in outbox.next_to_send(count, ())]


def ids(messages):
    return [message.id.bytes for message in messages]


def limit_pages(outbox, pages):
    """SQLite then fails just as it does on a full disk."""
    outbox._disk._db.execute(f"PRAGMA max_page_count = {pages}")


def test_a_report_keeps_its_id_across_restarts_until_it_is_receipted(reopen):
    first, second = report(), report()
    reopen().add([first, second], {("folder", "a\udcff.csv"): "done"}, 0)
    outbox = reopen()
    assert waiting(outbox) == [first, second]
    assert outbox.marks("folder") == {"a\udcff.csv": "done"}
    outbox.settle(ids([first]), "epoch", 0)
    assert waiting(reopen()) == [second]


def test_the_manifest_the_present_and_the_changes_go_ahead_of_a_backlog(reopen):
    outbox = reopen()
    outbox.declare(manifest(), 0)
    old = [report("summary", second) for second in range(50)]
    fault, recovery, latest = report("change", 50), report("change", 51), report("summary", 52)
    outbox.add([*old[:25], fault, *old[25:], recovery, latest], {}, 0)
    order = []
    while sent := waiting(outbox, 1):
        order += sent
        outbox.settle(ids(sent), "epoch", 0)
    assert order[0].kind == "manifest"
    assert order[1:] == [latest, recovery, fault, *old]


def test_an_unchanged_manifest_is_not_sent_again_after_a_restart(reopen):
    reopen().declare(manifest(), 0)
    outbox = reopen()
    outbox.declare(manifest(), 0)
    outbox.declare(manifest("v2"), 0)
    assert [message.version for message in waiting(outbox)] == ["v1", "v2"]


def test_a_new_epoch_resends_seven_days_of_deliveries_and_their_manifest(reopen):
    outbox = reopen()
    for version in ("unused", "v1"):
        outbox.declare(manifest(version), 0)
    old, recent, newest = report(), report(), report()
    outbox.add([old], {}, 0)
    assert not outbox.settle(ids(waiting(outbox)), "first", 0)
    outbox.add([recent, newest], {}, 2 * DAY_S)
    outbox.settle(ids([recent]), "first", 2 * DAY_S)
    outbox.tend(8 * DAY_S)
    assert outbox.settle(ids([newest]), "restored", 8 * DAY_S)
    assert [getattr(message, "version", message) for message in waiting(outbox)] == ["v1", recent]
    assert outbox.backlog().waiting == 2


def test_a_full_outbox_sheds_delivered_then_summaries_then_changes_and_never_a_latest(reopen, notices):
    outbox = reopen(max_mb=0.25)
    lonely, change = report(machine="quiet"), report("change")
    delivered = [report() for _ in range(300)]
    outbox.add([lonely, change, *delivered], {}, 0)
    outbox.settle(ids(delivered), "epoch", 0)
    summaries = [report() for _ in range(2000)]
    for start in range(0, 500, 50):
        outbox.add(summaries[start : start + 50], {}, 0)
    assert outbox.backlog().shed == 0
    outbox.add(summaries[500:], {}, 0)
    kept = waiting(outbox)
    assert kept == [lonely, change, *summaries[2 - len(kept) :]]
    assert outbox.backlog().shed == 2002 - len(kept) > 0
    flood = [report("change") for _ in range(2000)]
    outbox.add(flood, {}, 0)
    kept = waiting(outbox)
    assert kept == [lonely, *flood[1 - len(kept) :]]
    assert outbox.backlog().used_bytes <= 250_000
    assert any("full" in notice for notice in notices.current())
    assert reopen().backlog().shed == 4002 - len(kept)


def test_on_a_full_disk_reports_go_out_from_memory_and_reach_the_disk_later(reopen, notices):
    outbox = reopen()
    outbox.declare(manifest(), 0)
    before, during = report(), [report() for _ in range(200)]
    outbox.add([before], {}, 0)
    limit_pages(outbox, 1)
    outbox.add(during, {("folder", "a.csv"): "done"}, 0)
    outbox.tend(0)
    assert not outbox.durable
    assert "cannot be written" in notices.current()[0]
    assert waiting(outbox)[1:] == during
    outbox.settle(ids(during[:50]), "epoch", 0)
    limit_pages(outbox, 1_000_000)
    outbox.tend(0)
    assert outbox.durable
    assert notices.current() == []
    outbox = reopen()
    assert waiting(outbox)[1:] == [before, *during[50:]]
    assert outbox.marks("folder") == {"a.csv": "done"}


def test_on_a_nearly_full_disk_the_file_stops_growing(reopen, notices, monkeypatch):
    monkeypatch.setattr("rotorwatch_edge.delivery.outbox.MIN_BYTES", 200_000)
    monkeypatch.setattr(storage.shutil, "disk_usage", lambda path: type("Usage", (), {"free": 1e6}))
    outbox = reopen()
    outbox.tend(0)
    for _ in range(15):
        outbox.add([report() for _ in range(100)], {}, 0)
    assert outbox.backlog().used_bytes <= 200_000
    assert any("nearly full" in notice for notice in notices.current())


def test_a_damaged_page_costs_only_the_reports_near_it(reopen, notices, tmp_path):
    reports = [report() for _ in range(500)]
    reopen().add(reports, {("folder", "a.csv"): "done"}, 0)

    def damage(path):
        content = bytearray(path.read_bytes())
        with closing(sqlite3.connect(path)) as db:
            (payload,) = db.execute("SELECT payload FROM messages WHERE seq = 250").fetchone()
        page = content.index(payload) // 4096 * 4096
        content[page : page + 4096] = b"\xff" * 4096
        path.write_bytes(content)

    outbox = reopen(damage)
    saved = waiting(outbox)
    assert 460 < len(saved) < 500
    assert set(ids(saved)) < set(ids(reports))
    assert outbox.marks("folder") == {"a.csv": "done"}
    assert (tmp_path / "outbox.damaged").exists()
    assert "damaged" in notices.current()[0]


def test_an_outbox_that_is_not_a_database_is_set_aside_and_work_goes_on(reopen, notices):
    outbox = reopen(lambda path: path.write_bytes(b"junk" * 5000))
    outbox.add([new := report()], {}, 0)
    assert outbox.durable
    assert waiting(outbox) == [new]
    assert "damaged" in notices.current()[0]


def test_a_damaged_payload_is_given_up_and_does_not_block_the_rest(reopen):
    reopen().add([report(), whole := report()], {}, 0)

    def damage(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("UPDATE messages SET payload = x'00' WHERE seq = 1")

    outbox = reopen(damage)
    assert waiting(outbox) == [whole]
    assert (outbox.backlog().waiting, outbox.backlog().shed) == (1, 1)


def test_an_outbox_from_a_newer_version_is_refused_and_left_alone(reopen):
    def upgrade(path):
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA user_version = 99")

    with pytest.raises(InputError, match="newer"):
        reopen(upgrade)


@pytest.mark.parametrize(("kept", "at_least"), [(-4096, 460), (-5000, 440), (100_000, 50), (0, 0), (None, 0)])
def test_of_an_outbox_cut_short_what_can_be_read_is_kept_and_the_rest_counted(
    reopen, notices, kept, at_least
):
    reports = [report() for _ in range(500)]
    reopen().add(reports, {}, 0)
    outbox = reopen(
        lambda path: path.unlink() if kept is None else path.write_bytes(path.read_bytes()[:kept])
    )
    saved = waiting(outbox)
    assert len(saved) >= at_least and set(ids(saved)) <= set(ids(reports))
    assert reopen().backlog().shed == 500 - len(saved) > 0
    assert "unsent reports are lost" in notices.current()[0]


def test_a_damaged_manifest_is_sent_again(reopen):
    outbox = reopen()
    outbox.declare(manifest(), 0)
    outbox.add([made := report()], {}, 0)

    def flip_a_bit(path):
        with closing(sqlite3.connect(path)) as db, db:
            payload = bytearray(db.execute("SELECT payload FROM messages WHERE kind = 0").fetchone()[0])
            payload[50] ^= 1
            db.execute("UPDATE messages SET payload = ? WHERE kind = 0", [payload])

    outbox = reopen(flip_a_bit)
    outbox.declare(manifest(), 0)
    waiting(outbox)
    assert [getattr(message, "version", message) for message in waiting(outbox)] == [made, "v1"]
    assert outbox.backlog().shed == 0


def test_a_summary_that_carries_a_start_outlasts_plain_ones(reopen):
    outbox, plain = reopen(max_mb=0.25), report()
    part = RunPart(began_at=plain.measured_at, steps=[Step(0.0, 500.0, {})])
    outbox.add([start := plain.model_copy(update={"runs": (part,)})], {}, 0)
    outbox.add([report() for _ in range(1000)], {}, 0)
    assert outbox.backlog().shed and waiting(outbox)[0].id == start.id


def test_a_cloud_clock_that_leaps_ahead_does_not_cost_the_delivered_week(reopen, notices):
    outbox, clock, delivered = reopen(), Clock(), [report(), report()]
    config = SimpleNamespace(
        name="edge-1",
        broker=BrokerSettings(url="mqtt://127.0.0.1:1"),  # it never connects
        outbox=OutboxSettings(),
        reporting=ReportingSettings(),
    )
    uplink = Uplink(config, outbox, clock, notices, uuid4(), None)
    outbox.add(delivered, {}, clock.timestamp())
    uplink._settle("first", [Receipt(epoch="first", stored=[each.id for each in delivered])])
    uplink._settle("first", [Receipt(epoch="first", sent_at=clock.now() + timedelta(days=366))])
    outbox.tend(clock.timestamp())
    uplink._settle("restored", [Receipt(epoch="restored")])
    assert waiting(outbox) == delivered
