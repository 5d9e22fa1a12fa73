"""What takes a second probe, or more than one record, to tell."""

import numpy as np
import pytest

from rotorwatch import Monitor, Plant
from rotorwatch.monitor.history.history import History
from rotorwatch.plant.schema import Shaft
from tests.monitor.tones import HEALTHY, Rig, judge, machine, names, verdict
from tests.monitor.vector_lives import Life

LIMITS = {"alert": 60, "danger": 85}
TURNS = np.arange(1024) / 32


def compressor(paired=True, **shaft):
    shafts = (Shaft(**{"rpm": 6000, "rotation": "ccw"} | shaft),)
    return Rig(machine(shafts=shafts, machine_type="compressor", paired=paired, limits=LIMITS))


def with_line(rig, hz, size, rpm, *extra, **options):
    """The same on every probe."""
    capture = rig.capture(*extra, rpm=rpm, **options)
    line = size * np.cos(2 * np.pi * hz * 60 / rpm * TURNS + rig.rng.uniform(0, 6))
    for waveform in capture.waveforms:
        waveform.samples += line.astype(np.float32)
    return capture


def over_time(rig, monitor, captures, **plant):
    return History(Plant(machines=(rig.machine,), **plant)).update(monitor.diagnose(captures))


@pytest.mark.parametrize("hz", [14, 24.75, 43, 60])
@pytest.mark.parametrize("size", [1, 9])
def test_a_line_that_is_the_same_on_both_probes_is_foreign_and_grade_one(hz, size):
    rig = compressor()
    (fault,) = judge(rig.monitor(), with_line(rig, hz, size, 6000)).faults
    assert (fault.type, fault.grade, fault.foreign) == ("unknown", 1, True)
    assert "both probes" in fault.note


def test_a_foreign_line_hides_neither_whirl_nor_a_limit():
    rig = compressor()
    monitor = rig.monitor()
    assert verdict(judge(monitor, with_line(rig, 14, 2, 6000, (0.44, 4)))) == "oil_whirl+unknown"
    assert judge(monitor, with_line(rig, 14, 40, 6000)).grade == 4


@pytest.mark.parametrize(
    ("hz", "mains_hz", "name"),
    [(50.02, None, "unknown"), (50.02, 50, "unknown"), (50.02, 60, "oil_whirl"), (50.4, 50, "oil_whirl")],
)
def test_one_probe_needs_the_line_to_stay_within_a_tenth_of_a_hertz_of_the_mains(hz, mains_hz, name):
    rig = compressor(paired=False, rpm=7000)
    monitor = rig.monitor([rig.capture(rpm=7000) for _ in range(16)])
    captures = [with_line(rig, hz, 3, 7000, at_s=second) for second in range(20)]
    (fault,) = over_time(rig, monitor, captures, mains_hz=mains_hz)[-1].faults
    assert fault.type == name and ("ains" in (fault.note or "")) == (mains_hz != 60)


def test_forward_whirl_on_the_mains_frequency_is_whirl():
    rig = compressor(rpm=7000)
    monitor = rig.monitor([rig.capture(rpm=7000) for _ in range(16)])
    captures = [rig.capture((50 * 60 / 7000, 3), rpm=7000, at_s=second) for second in range(20)]
    assert verdict(over_time(rig, monitor, captures)[-1]) == "oil_whirl"


@pytest.mark.parametrize(("critical_rpm", "name"), [(4400, "unknown"), (2500, "oil_whip")])
def test_a_line_that_keeps_its_frequency_is_whip_only_near_the_critical(critical_rpm, name):
    rig = compressor(paired=False, first_critical_rpm=critical_rpm)
    captures = [with_line(rig, 42, 4, 5800 + 12 * minute, at_s=60 * minute) for minute in range(36)]
    assert verdict(over_time(rig, rig.monitor(), captures)[-1]) == name


def test_the_mains_beating_with_one_x_is_foreign_and_an_imbalance_at_that_speed_is_not():
    rig = compressor(rpm=2980)
    monitor = rig.monitor([rig.capture(rpm=2980) for _ in range(16)])
    beating = monitor.diagnose([with_line(rig, 50, 7, 2980) for _ in range(12)])
    assert {(fault.type, fault.grade, fault.foreign) for r in beating for fault in r.faults} == {
        ("unknown", 1, True)
    }
    assert names(judge(monitor, rig.capture(lines=[(1, 14.4, 40), *HEALTHY[1:]], rpm=2980))) == ["imbalance"]


def test_a_new_scratch_on_the_probe_track_is_runout():
    rig = compressor()
    monitor, capture = rig.monitor(), rig.capture()
    for waveform, at in zip(capture.waveforms, (5, 13), strict=True):
        waveform.samples[at::32] -= 30
    for reading in monitor.diagnose([capture]):
        assert [(f.type, f.grade, "scratch" in f.note) for f in reading.faults] == [("unknown", 1, True)]


def test_a_change_on_one_probe_that_its_partner_denies_says_so():
    rig = compressor()
    monitor, lopsided, both = rig.monitor(), rig.capture(), rig.capture(lines=[(1, 25, 40), *HEALTHY[1:]])
    lopsided.waveforms[1] = both.waveforms[1]
    assert "X, at the same bearing, shows no such change" in monitor.diagnose([lopsided])[1].faults[0].note
    assert [reading.faults[0].note for reading in monitor.diagnose([both])] == [None, None]


def test_whirl_in_one_record_of_three_is_whirl():
    rig = compressor(paired=False)
    captures = [rig.capture(*[(0.44, 15)] * (i % 3 == 0), at_s=i / 3) for i in range(40)]
    assert {verdict(reading) for reading in over_time(rig, rig.monitor(), captures)[9:]} == {"oil_whirl"}


def test_a_large_lines_sidebands_are_no_evidence():
    rig = compressor(paired=False)
    (fault,) = judge(rig.monitor(), rig.capture((0.42, 12), (0.35, 1.2), (0.485, 1.2))).faults
    assert [round(line.order, 2) for line in fault.evidence] == [0.42]


@pytest.mark.parametrize(("records", "grade", "how"), [(1, 2, "step"), (60, 1, "drift")])
def test_a_change_of_one_x_that_load_could_make_is_grade_one_unless_it_came_as_a_step(records, grade, how):
    rig = compressor(paired=False)
    shares = np.clip(np.arange(-10, 80) / records, 0, 1)
    captures = [
        rig.capture(lines=[(1, 10 + 2.5 * share, 40 + 22 * share), *HEALTHY[1:]], at_s=60 * minute)
        for minute, share in enumerate(shares)
    ]
    (fault,) = over_time(rig, rig.monitor(), captures)[-1].faults
    assert (fault.type, fault.grade, how in fault.note) == ("imbalance", grade, True)


@pytest.mark.parametrize(
    ("rpm", "size", "expected"),
    [(400, 20, ["rotor_bow"]), (400, 3, []), (1100, 25, ["rotor_bow"]), (2500, 25, [])],
)
def test_a_large_one_x_far_below_the_critical_is_a_bow(rpm, size, expected):
    rig = compressor(first_critical_rpm=3000)
    assert names(judge(Monitor(rig.plant), rig.capture(lines=[(1, size, 0)], rpm=rpm))) == expected


def test_learned_runout_is_no_bow_and_sharpens_it():
    rig = compressor()
    rolling = [rig.capture(lines=[(1, 5, 0)], rpm=400) for _ in range(4)]
    monitor = rig.monitor([*rolling, *(rig.capture() for _ in range(16))])
    said = [names(judge(monitor, rig.capture(lines=[(1, 5, lag)], rpm=400))) for lag in (0, 180)]
    assert said == [[], ["rotor_bow"]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "name"),
    [("spiral", "thermal_spiral"), ("crack", "shaft_crack"), ("misalignment", None), ("imbalance", None)],
)
def test_a_spiral_and_a_crack_are_named_before_the_alert_limit_and_their_rivals_are_not(seed, kind, name):
    said = Life(seed, kind).faults_before_the_alert_limit()
    assert said.keys() & {"thermal_spiral", "shaft_crack"} == {name} - {None}
    assert name or kind in said
