import numpy as np
import pytest

from rotorwatch.signals.envelope import envelope_spectrum
from rotorwatch.simulation.bearing_dynamics import BearingRig, simulate

RATE_HZ = 16_000
REVOLUTIONS = 50
ROLLERS = {"elements": 14, "element_diameter_mm": 10, "pitch_diameter_mm": 70, "contact_angle_deg": 12}
GEOMETRIES = pytest.mark.parametrize(("bearing", "rpm"), [("6203", 1797), ("6205", 900), (ROLLERS, 3000)])


def rig(defect, bearing="6205", rpm=1800, **changes):
    return BearingRig(bearing=bearing, rpm=rpm, defect=defect, cage_jitter=0, spin_jitter=0, **changes)


def lines(rig):
    """A function from an order to the highest envelope line near it, as a share of the highest of all."""
    spectrum = envelope_spectrum(simulate(rig, REVOLUTIONS * 60 / rig.rpm, RATE_HZ))
    return lambda order: spectrum[round(order * REVOLUTIONS) + np.arange(-1, 2)].max() / spectrum.max()


@GEOMETRIES
def test_an_outer_race_defect_gives_harmonics_of_bpfo_without_sidebands(bearing, rpm):
    outer = rig("outer_race", bearing, rpm)
    line, orders = lines(outer), outer.bearing
    assert line(orders.bpfo) > 0.6
    assert line(2 * orders.bpfo) > 0.3
    assert max(line(orders.bpfo + 1), line(orders.bpfi)) < 0.1


@GEOMETRIES
def test_an_inner_race_defect_gives_bpfi_with_shaft_sidebands(bearing, rpm):
    inner = rig("inner_race", bearing, rpm)
    line, orders = lines(inner), inner.bearing
    assert min(line(orders.bpfi + side) for side in (-1, 0, 1)) > 0.25
    assert line(orders.bpfi + 0.5) < 0.1


@GEOMETRIES
def test_a_ball_defect_gives_twice_bsf_with_cage_sidebands(bearing, rpm):
    ball = rig("rolling_element", bearing, rpm)
    line, orders = lines(ball), ball.bearing
    assert min(line(2 * orders.bsf + side * orders.ftf) for side in (-1, 0, 1)) > 0.25
    assert line(orders.bsf) < 0.15


def test_slip_slows_the_outer_race_rate_and_speeds_up_the_inner():
    outer, inner = lines(rig("outer_race", slip=0.03)), lines(rig("inner_race", slip=0.03))
    assert outer(0.97 * 3.585) > 5 * outer(3.585)
    assert inner(9 - 0.97 * 3.585) > 5 * inner(5.415)


def test_a_wider_defect_strikes_harder_until_the_ball_meets_its_floor():
    def level(defect="outer_race", **size):
        return simulate(rig(defect, **size), 0.3, RATE_HZ).std()

    assert 2 * level(None) < level(defect_width_mm=0.2) < level(defect_width_mm=0.5) / 2
    assert level(defect_width_mm=0.5, defect_depth_mm=0.001) < level(defect_width_mm=0.5) / 2


@pytest.mark.parametrize("defect", ["outer_race", "inner_race", "rolling_element"])
def test_the_response_converges_as_the_time_step_shrinks(defect):
    coarse, default, fine = (
        simulate(rig(defect, clearance_um=-5), 0.15, RATE_HZ, step_rate_hz=hz) for hz in (1.6e5, 4e5, 3.2e6)
    )
    coarse_error, error = ((samples - fine).std() / fine.std() for samples in (coarse, default))
    assert error < 0.5 * coarse_error  # first order: the step is 0.4 times as long
    settled = envelope_spectrum(fine)
    assert np.abs(envelope_spectrum(default) - settled).max() < 0.05 * settled.max()


def test_the_stiffest_rig_that_is_accepted_stays_stable():
    extreme = rig("inner_race", ROLLERS, 20_000, load_n=1e5, clearance_um=-30, seat_stiffness=4)
    assert np.abs(simulate(extreme, 0.1, RATE_HZ)).max() < 1e4


def test_a_seed_fixes_the_record():
    first, again, other = (simulate(rig("outer_race"), 0.05, RATE_HZ, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
