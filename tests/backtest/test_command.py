import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rotorwatch import Plant
from rotorwatch.formats.packed import pack
from rotorwatch_backtest.run import backtest
from tests.backtest.history import PLANT, captures
from tests.cli.running import runner
from tests.cloud.rig import DAY, START
from tests.promises.works import compressor, record

CAPTURES = captures()


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    run = runner(monkeypatch, capfd, tmp_path)
    Path("plant.yaml").write_text(json.dumps(PLANT))
    Path("day.rwc").write_bytes(pack(CAPTURES))
    return run


def test_json_gives_each_alert_with_its_times(run):
    outcome = run("backtest day.rwc --plant plant.yaml --json")
    assert (outcome.status, outcome.errors) == (0, [])
    imbalance, whirl, signal = outcome.lines
    assert whirl == {
        "machine": "K",
        "condition": "fault",
        "faults": ["oil_whirl"],
        "peak_grade": 4,
        "opened_at": "2026-01-01T03:04:00Z",
        "ended_at": None,
        "first_notified_at": "2026-01-01T03:04:00Z",
        "title": whirl["title"],
    }
    assert (imbalance["faults"], imbalance["opened_at"][11:16], imbalance["ended_at"][11:15]) == (
        ["imbalance"],
        "02:04",
        "03:1",
    )
    assert (signal["machine"], signal["condition"], signal["faults"]) == ("L", "bad_signal", [])


def test_the_table_is_by_date_in_the_zone_asked_for(run):
    lines = run("backtest day.rwc --plant plant.yaml --time-zone Asia/Tokyo").out.splitlines()
    assert [line[:16] for line in lines[1:3]] == ["2026-01-01 11:04", "2026-01-01 12:04"]
    assert "still standing" in lines[2] and lines[-2] == "3 alerts from 960 captures; 3 notified."


def test_files_in_any_order_give_the_same_and_an_unreadable_one_costs_only_itself(run):
    Path("archive").mkdir()
    for name, part in {"b": CAPTURES[:400:2], "c": CAPTURES[1:400:2], "a": CAPTURES[:399:-1]}.items():
        Path(f"archive/{name}.rwc").write_bytes(pack(part))
    Path("archive/d.rwc").write_bytes(b"RWC1 cut short")
    outcome = run("backtest archive --plant plant.yaml --json")
    assert outcome.lines == run("backtest day.rwc --plant plant.yaml --json").lines
    assert outcome.status == 2 and ["d.rwc" in line for line in outcome.errors] == [True]


def test_a_profile_serves_from_the_first_record_and_undated_records_are_spaced_as_asked(run):
    Path("one.yaml").write_text(json.dumps({"machines": [compressor(points=("X",))]}))
    rng = np.random.default_rng(0)
    for name, pp in (("healthy", 24), ("faulty", 50)):
        np.save(name, [record(rng, START, pp=pp).waveforms[0].samples for _ in range(15)])
    signal = "--plant one.yaml --rpm 6000 --samples-per-rev 32 --unit um --point X"
    run(f"commission healthy.npy --out k.json {signal}")
    unlearned = run(f"backtest faulty.npy {signal} --interval 3600 --json")
    assert (unlearned.lines, "no baseline of X was learned" in unlearned.errors[0]) == ([], True)
    (alert,) = run(f"backtest faulty.npy {signal} --profile k.json --interval 3600 --json").lines
    assert alert["faults"] == ["imbalance"]


def test_a_gap_is_no_alert_and_memory_does_not_grow_with_the_archive():
    def peak_bytes(days):
        rng = np.random.default_rng(0)
        archive = (record(rng, START + 3 * DAY * day + 60 * i) for day in range(days) for i in range(300))
        tracemalloc.start()
        try:
            assert backtest(Plant(machines=[compressor()]), archive)[:2] == ([], [])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(1)  # what is loaded once
    assert peak_bytes(30) < 1.2 * peak_bytes(10)


def test_summarising_calm_machines_less_often_changes_no_alert(monkeypatch):
    def told():
        return [alert[:8] for alert in backtest(Plant(**PLANT), captures(), span_s=1e9).alerts]

    seldom = told()
    monkeypatch.setattr("rotorwatch_backtest.run.LONGEST_STEP_S", 0)
    assert len(seldom) == 3
    assert seldom == told()


def test_a_packed_file_that_is_cut_short_or_of_another_plant_is_named_and_costs_only_itself(run):
    Path("cut.rwc").write_bytes(pack(CAPTURES[:50])[:-8])
    Path("other.rwc").write_bytes(pack([replace(CAPTURES[0], machine="Elsewhere")]))
    mixed = run("backtest cut.rwc other.rwc day.rwc --plant plant.yaml")
    assert (mixed.status, mixed.out) == (2, run("backtest day.rwc --plant plant.yaml").out)
    assert "cut.rwc: cut short" in mixed.errors[0] and "other.rwc: machine Elsewhere" in mixed.errors[1]
