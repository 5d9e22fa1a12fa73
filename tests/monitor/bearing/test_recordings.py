"""Measured recordings through `Monitor`. The shipped model has seen none of them."""

import pytest

from tests.monitor.bearing import cases
from tests.monitor.bearing.cases import IMS_BEARING, IMS_FIRST_DAY, PARTS, RACES


def test_cwrus_race_faults_are_named_from_half_a_healthy_record(recordings):
    pairs = []
    for folder, bearing in cases.CWRU_BEARINGS.items():
        healthy, records = cases.cwru(recordings / folder)
        said = cases.verdicts(cases.monitor(bearing, healthy), [case.waveform for case in records])
        pairs += zip([case.label for case in records], said, strict=True)
    assert [said for label, said in pairs if label == "healthy"] == ["healthy", "healthy"]
    assert sum(said == label for label, said in pairs if label in RACES) >= 63
    assert sum(said != label for label, said in pairs if said in PARTS) <= 10


@pytest.fixture(scope="module")
def ims(recordings):
    """(case, reading) after the first day, for the failing bearing and then for its neighbour."""
    results = []
    for records in cases.ims(recordings):
        waveforms = [case.waveform for case in records]
        monitor = cases.monitor(IMS_BEARING, waveforms[:IMS_FIRST_DAY])
        results += list(zip(records, monitor.diagnose(cases.captures(waveforms)), strict=True))[
            IMS_FIRST_DAY:
        ]
    return results


def test_at_most_one_in_a_hundred_healthy_ims_snapshots_is_called_a_fault(ims):
    healthy = [reading for case, reading in ims if case.label == "healthy"]
    assert sum(reading.state != "healthy" for reading in healthy) <= 0.01 * len(healthy)


def test_the_ims_outer_race_is_named_three_days_before_it_fails_and_its_grade_rises(ims):
    failing = [reading for case, reading in ims if case.label == "outer_race"]
    said = [cases.verdict(reading) for reading in failing]
    assert "outer_race" in said[:2]  # snapshots 541 and 545
    assert said[2:].count("outer_race") >= 0.98 * len(said[2:])
    assert max(reading.grade for reading in failing[:10]) == 1
    assert min(reading.grade for reading in failing[-3:]) >= 3


def test_the_last_ims_snapshot_is_not_a_running_machine(ims):
    assert [reading.state for case, reading in ims if case.label == "stopped"] in (
        ["stopped"],
        ["bad_signal"],
    )


def test_no_snapshot_of_the_last_three_days_is_healthy(ims):
    """Six hours before the end the bearing's impacts give way to noise for a while."""
    failing = [reading for case, reading in ims if case.label == "outer_race"]
    assert {reading.state for reading in failing[2:]} == {"fault"}
