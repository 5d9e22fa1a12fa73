"""Real pumps, motors, gears and bearings. The casing benchmark has the whole table."""

from collections import Counter

import pytest

from rotorwatch.verdicts.catalogue import ANY_BEARING_FAULT
from tests.monitor.bearing.cases import RACES, verdict
from tests.monitor.casing import recordings as sets


def said(trials):
    return [
        (label, verdict(r))
        for trial in trials
        for (label, _), r in zip(trial.tested, trial.readings(), strict=True)
    ]


def test_a_stator_short_is_electrical_and_a_damaged_pinion_is_gear(recordings):
    pairs = said([*sets.stator(recordings), *sets.field_gear(recordings)])
    assert set(pairs) == {(label, label) for label in ("healthy", "electrical", "gear")}


def test_a_throttled_pump_cavitates_and_is_never_misaligned(recordings):
    slow, fast = (
        said(t for t in sets.pump(recordings) if t.name.startswith(speed)) for speed in ("700", "1000")
    )
    assert {each for label, each in slow + fast if label == "healthy"} == {"healthy"}
    assert Counter(each for _, each in fast)["cavitation"] >= 0.95 * 72
    assert "misalignment" not in {each for _, each in slow}


@pytest.mark.parametrize("geometry", [True, False])
def test_uestcs_bearings_are_found_with_or_without_their_geometry(recordings, geometry):
    pairs = said(sets.uestc(recordings, geometry))
    assert {each for label, each in pairs if label == "healthy"} == {"healthy"}
    assert sum(each in ANY_BEARING_FAULT for _, each in pairs) >= 0.9 * 54
    assert not geometry or sum(each == label for label, each in pairs if label in RACES) >= 0.9 * 36


def test_a_healthy_motors_starts_and_stops_are_seldom_faults(recordings):
    counts = Counter(each for _, each in said(sets.starts_and_stops(recordings)))
    assert counts["unknown"] <= 0.03 * counts.total() < counts["transient"]
    assert counts.keys() <= {"healthy", "stopped", "transient", "unknown"}


def test_femtos_short_records_are_quiet_early_and_faults_at_the_end(recordings):
    lives = [said([trial]) for trial in sets.femto(recordings)]
    early = [each != "healthy" for life in lives for label, each in life if label == "early"]
    assert sum(early) <= 0.05 * len(early)
    assert {each for life in lives for _, each in life[-3:]} == {"unknown"}
