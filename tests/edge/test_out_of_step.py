from dataclasses import replace
from datetime import timedelta

import pytest

from tests.edge.agent_rig import PipelineRig
from tests.edge.examples import at


def earlier(captures, seconds):
    return [replace(each, measured_at=each.measured_at - timedelta(seconds=seconds)) for each in captures]


def only(point, captures):
    return [replace(c, waveforms=[w for w in c.waveforms if w.point == point], status={}) for c in captures]


@pytest.mark.parametrize(("present", "past"), [("oil_whirl", None), (None, "oil_whirl")])
def test_an_old_record_is_reported_at_its_own_time_and_leaves_the_verdict_alone(tmp_path, present, past):
    rig = PipelineRig(tmp_path)
    rig.run(40)
    rig.run(12, present)
    rig.feed(earlier(rig.captures(20, past), 2 * 86_400))
    assert [fault.type for fault in rig.verdict().faults] == [present] * bool(present)
    rig.pipeline.step([], final=True)
    old = [r for m in rig.messages("change", "summary") if m.measured_at < at(0) for r in m.readings]
    assert sum(reading.count for reading in old) == 40
    assert {fault.type for reading in old for fault in reading.faults} == {past} - {None}


@pytest.mark.parametrize("skew_s", [0, 45, 90, 3600])
def test_two_collectors_clocks_cost_no_more_reports_than_one(tmp_path, skew_s):
    rig = PipelineRig(tmp_path, reporting={}, commissioning={})
    captures = rig.captures(600)
    pairs = zip(only("X", captures), earlier(only("Y", captures), skew_s), strict=True)
    rig.feed([capture for pair in pairs for capture in pair])
    rig.pipeline.step([], final=True)
    reports = rig.messages("change", "summary")
    assert 11 <= len(reports) <= 14
    assert sum(reading.count for report in reports for reading in report.readings) == 1200


def test_a_file_of_one_point_after_another_keeps_each_ones_times(tmp_path):
    rig = PipelineRig(tmp_path)
    for _ in range(2):
        captures = rig.captures(100)
        rig.feed(only("X", captures) + only("Y", captures))
    rig.pipeline.step([], final=True)
    for point in "XY":
        counts = [r.count for m in rig.messages("summary") for r in m.readings if r.point == point]
        assert (sum(counts), max(counts)) == (200, 10)
