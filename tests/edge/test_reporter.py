import math
from collections import Counter, defaultdict
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.monitor.history.hold import Hold
from rotorwatch.protocol.messages import pack
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.reading import Evidence, Level, Vector
from rotorwatch_edge.config import ReportingSettings
from rotorwatch_edge.reporting.reporter import Reporter
from tests.edge.examples import at, decoded, reading

VERDICTS = [
    "healthy",
    "stopped",
    "transient",
    "bad_signal",
    "rub:1",
    "rub:3",
    "oil_whirl:2",
    "oil_whirl:2 rub:1",
]


def give(reporter, one, *, source="rack", monotonic_s=0.0, process=None):
    """Through the hold, as the pipeline does."""
    hold = reporter.__dict__.setdefault("holds", defaultdict(lambda: Hold(30)))[one.point]
    verdict = hold.update(one, one.measured_at.timestamp())
    return reporter.add(
        source, Capture("K-1", (), one.measured_at, process=process or {}), [one], [verdict], monotonic_s
    )


def play(verdicts, step_s=1.0):
    reporter = Reporter(ReportingSettings())
    reports = [r for i, verdict in enumerate(verdicts) for r in give(reporter, reading(verdict, i * step_s))]
    return reports + reporter.flush("rack", 0.0)


def changes(reports):
    return [
        (
            (report.measured_at - at(0)).total_seconds(),
            " ".join(f"{f.type}:{f.grade}" for f in report.readings[0].faults) or report.readings[0].state,
        )
        for report in reports
        if report.kind == "change"
    ]


def test_a_steady_machine_gets_a_summary_at_once_and_then_one_a_minute():
    reports = play(["healthy"] * 181)
    assert [(r.kind, r.measured_at, r.readings[0].count) for r in reports] == [
        ("summary", at(0), 1), ("summary", at(60), 60), ("summary", at(120), 60), ("summary", at(180), 60),
    ]  # fmt: skip


def test_worse_is_reported_at_once_and_better_after_the_hold():
    verdicts = ["healthy"] * 5 + ["rub:1"] * 5 + ["rub:3"] * 5 + ["rub:1"] * 40 + ["healthy"] * 40
    assert changes(play(verdicts)) == [(5, "rub:1"), (10, "rub:3"), (44, "rub:1"), (84, "healthy")]


def test_a_second_fault_is_a_change_even_at_a_lower_grade():
    assert changes(play(["oil_whirl:2", "oil_whirl:2 rub:1"])) == [
        (0, "oil_whirl:2"),
        (1, "oil_whirl:2 rub:1"),
    ]


def test_a_bad_signal_is_reported_at_once_and_a_stop_after_the_hold():
    assert changes(play(["healthy", "bad_signal"])) == [(1, "bad_signal")]
    assert changes(play(["healthy"] + ["stopped"] * 40)) == [(30, "stopped")]


def test_a_probe_that_dies_during_a_fault_never_reads_as_recovery():
    assert changes(play(["rub:2"] + ["bad_signal"] * 40)) == [(0, "rub:2"), (30, "bad_signal")]


def test_a_summary_during_the_hold_still_shows_the_fault_and_counts_what_was_seen():
    summary = play(["healthy"] * 50 + ["rub:2"] + ["healthy"] * 10)[-1].readings[0]
    assert (summary.state, summary.faults[0].type, summary.counts) == ("fault", "rub", {"healthy": 10})


@pytest.mark.parametrize("period_s", [2, 25, 35, 70, 200, 300])
@pytest.mark.parametrize("other", ["healthy", "bad_signal", "oil_whirl:2"])
def test_no_rhythm_of_flicker_makes_more_than_a_change_in_two_minutes(period_s, other):
    hour = ["rub:2" if second % period_s == 0 else other for second in range(3600)]
    assert len(changes(play(hour))) <= 30


@given(st.lists(st.sampled_from(VERDICTS), min_size=1, max_size=80), st.sampled_from([0.3, 7.0, 600.0, -7.0]))
def test_every_reading_is_counted_once_and_no_fault_goes_unreported(verdicts, step_s):
    reports = play(verdicts, step_s)
    counted = sum((Counter(report.readings[0].counts) for report in reports), Counter())
    assert counted == Counter(verdict.split(":")[0] for verdict in verdicts)
    told = {word for _, verdict in changes(reports) for word in verdict.split()}
    seen = {word for verdict in verdicts for word in verdict.split() if ":" in word}
    assert seen - told <= ({"rub:1"} if "rub:3" in told else set())
    assert all((r.readings[0].state == "fault") == bool(r.readings[0].faults) for r in reports)


def test_a_summary_has_the_worst_and_mean_level_and_the_process_values():
    reporter = Reporter(ReportingSettings())
    give(reporter, reading())
    for second, level in enumerate([10.0, 40.0, 10.0], start=1):
        give(reporter, reading("healthy", second, level=level), process={"load": 81.23456, "oil": math.nan})
    (summary,) = reporter.flush("rack", 0.0)
    assert (summary.readings[0].overall.value, summary.readings[0].overall_mean) == (40, 20)
    assert summary.process == {"load": 81.235}


def test_a_source_that_falls_silent_gets_its_last_summary_and_then_none():
    reporter = Reporter(ReportingSettings())
    give(reporter, reading())
    give(reporter, reading("healthy", 1))
    assert reporter.overdue("rack", 59) == []
    assert [report.measured_at for report in reporter.overdue("rack", 60)] == [at(1)]
    assert reporter.overdue("rack", 600) == []


def test_old_exports_and_live_values_of_one_machine_each_keep_their_own_time():
    reporter, reports = Reporter(ReportingSettings()), []
    for second in range(10):
        reports += give(reporter, reading("healthy", second - 7200), source="folder")
        reports += give(reporter, reading("healthy", second, point="Z"), source="modbus")
    assert [(r.readings[0].point, r.measured_at) for r in reports] == [("X", at(-7200)), ("Z", at(0))]


def test_a_number_that_is_not_finite_never_reaches_the_wire():
    one = reading("rub:2")
    fault = replace(one.faults[0], evidence=(Evidence("direct", 1.0, math.inf, 1.0), *one.faults[0].evidence))
    one = replace(
        one, rpm=math.nan, gap_v=math.inf, faults=(fault,),
        overall=Level(math.nan, "um", "pp"), one_x=Vector(1.0, math.nan),
    )  # fmt: skip
    (point,) = decoded(pack(give(Reporter(ReportingSettings()), one)[0])).readings
    assert (point.rpm, point.gap_v, point.overall, point.one_x) == (None, None, None, Vector(1.0))
    assert [line.order for line in point.faults[0].evidence] == [0.4412]
