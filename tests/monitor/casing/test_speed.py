"""Speed with no keyphasor, and starts and stops with no speed signal. Signals are synthetic."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch import Monitor, Plant, commission
from rotorwatch.monitor.measure.measurement import measure
from rotorwatch.plant.schema import Machine
from rotorwatch.signals.waveform import Capture, Waveform
from tests.monitor.casing.machines import KINDS, Rig
from tests.monitor.casing.test_synthetic import healthy, one, watched


def record(lines, told_rpm, *, point="A", seconds=2, rate_hz=4000, seed=0):
    """`lines` are amplitudes by Hz."""
    rng, times = np.random.default_rng(seed), np.arange(int(seconds * rate_hz)) / rate_hz
    samples = sum(size * np.sin(2 * np.pi * (hz * times + rng.random())) for hz, size in lines.items())
    samples = 0.02 * (samples + rng.normal(0, 0.3, len(times)))
    return Waveform(point, samples.astype(np.float32), "g", told_rpm, sample_rate_hz=rate_hz)


def reading(waveforms, shafts=({},), casings=(), **process):
    points = [{"name": w.point, "unit": "g", "shaft": shafts[0].get("name")} for w in waveforms]
    machine = Machine(name="M", shafts=shafts, casings=casings, points=points)
    return Monitor(Plant(machines=(machine,))).diagnose([Capture("M", waveforms, process=process)])[0]


@given(
    rpm=st.floats(600, 12000),
    error=st.floats(-0.05, 0.05),
    per_rev=st.floats(35, 400),
    turns=st.floats(10, 300),
)
def test_finds_the_speed_near_a_nominal_one_and_keeps_amplitudes(rpm, error, per_rev, turns):
    angle = 2 * np.pi * np.arange(int(turns * per_rev)) / per_rev
    samples = (
        3 * np.cos(angle + 1) + 5 * np.cos(3 * angle) + np.random.default_rng(0).normal(0, 0.02, len(angle))
    )
    measured = measure(
        [Waveform("A", samples.astype(np.float32), "um", rpm * (1 + error), None, per_rev * rpm / 60)]
    )
    assert measured.confirmed[0]
    assert measured.rpm[0] == pytest.approx(rpm, rel=0.001)
    assert measured.amplitudes[0, [32, 96]] == pytest.approx([3, 5], rel=0.01)


def test_noise_leaves_the_nominal_speed_unconfirmed():
    measured = measure([record({}, 1500, seed=seed) for seed in range(50)])
    assert (measured.rpm == pytest.approx(1500), measured.confirmed.any()) == (True, False)


@pytest.mark.parametrize(("others", "hz", "told"), [
    pytest.param({5.625 * k: 0.4 for k in range(1, 30)}, 29.53, 1775, id="a belt's long comb"),
    pytest.param({60: 2, 120: 0.5, 180: 0.3}, 29.43, 1770, id="half the mains"),
    pytest.param({50: 2, 100: 2}, 48.7, 2930, id="the mains beside 1X"),
])  # fmt: skip
def test_the_shaft_is_found_beside(others, hz, told):
    assert reading([record({hz: 1} | others, told)]).rpm == pytest.approx(60 * hz, rel=0.002)


def test_a_buried_1x_is_found_by_its_harmonics():
    assert reading([record({24.4 * k: 0.5 for k in (2, 3, 5)}, 1500)]).rpm == pytest.approx(1464, rel=0.002)


def test_a_point_that_cannot_show_the_speed_takes_its_neighbours():
    found = reading([record({}, 1500), record({24.4: 1}, 1500, point="B")])
    assert found.rpm == pytest.approx(1464, rel=0.002) and "unsure" not in found.note


@pytest.mark.parametrize("process", [{"drive_rpm": 905.0}, {"drive_hz": 30.6}])
def test_a_drive_gives_the_speed_where_the_signal_is_ambiguous(process):
    shafts, casings = [{"rpm": 1480, "variable_speed": True}], [{"name": "motor", "poles": 4}]
    waveform = record({15: 0.7, 23: 1.6, 46: 0.5}, None)
    assert reading([waveform], shafts, casings).rpm == pytest.approx(1380, rel=0.005)
    assert reading([waveform], shafts, casings, **process).rpm == pytest.approx(900, rel=0.005)


def test_an_unsure_speed_is_said_and_makes_no_fault():
    rig, monitor = watched("pump")
    capture = rig.capture(0)
    found = one(
        monitor, replace(capture, waveforms=[replace(capture.waveforms[0], rpm=rig.rated_rpm * 1.13)])
    )
    assert not found.faults
    assert "unsure" in found.note and {"imbalance", "vane_pass"} <= set(found.not_assessed)


@pytest.mark.parametrize("variable", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_a_start_with_no_speed_signal_is_transient(kind, variable):
    rig, monitor = watched(kind, variable)
    states = [one(monitor, rig.capture(0, speed=speed, sweep=0.1)).state for speed in (0.35, 0.45, 0.7, 0.85)]
    assert set(states) <= {"transient", "stopped"} and states[-2:] == ["transient"] * 2


def test_commissioning_leaves_out_a_machine_that_is_off_or_starting():
    rig, steady = Rig("pump", 2), healthy("pump", False)[:12]
    starting = [rig.capture(0, speed=speed, sweep=0.1) for speed in (0.15, 0.15, 0.4, 0.6, 0.8)]
    assert commission(rig.machine, starting + steady).used == {"A": 12}
