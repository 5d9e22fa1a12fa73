import numpy as np
import pytest

from rotorwatch.simulation.rotor_cases import Unreachable, Wanted, record
from rotorwatch.simulation.rotor_dynamics import STEPS_PER_REV, Force, Rotor, integrate
from rotorwatch.simulation.rotor_machines import RECORD, RotorMachine

CALM = np.zeros(3000, complex)
CENTRED = Rotor(
    shaft_stiffness=0.8,
    journal_mass=0.05,
    film_stiffness=0.25,
    film_damping=0.2,
    film_anisotropy=0j,
    swirl=0.15,
    eccentricity=0j,
    pedestal_mass=5.0,
    pedestal_stiffness=1000.0,
)


def spectrum(case, probe):
    """Peak amplitudes, 256 lines an order."""
    window = np.hanning(1024)
    return 2 * np.abs(np.fft.rfft(case.capture.waveforms[probe].samples * window, 8192)) / window.sum()


def circling(path, order):
    """The size of a path's circular part at an order: forward if that is positive."""
    turns = np.arange(len(path)) / STEPS_PER_REV
    return abs(np.average(path * np.exp(-2j * np.pi * order * turns), weights=np.hanning(len(path))))


@pytest.mark.parametrize("order", [0.25, 0.4, 1.0, 2.0, -0.4])
def test_a_small_response_is_the_linear_theorys(order):
    shaft, film = 0.8, 0.25 + 0.2j * (order - 0.15)
    stiffness = [[shaft - order**2 + 0.002j * order, -shaft], [-shaft, shaft + film - 0.05 * order**2]]
    expected = abs(np.linalg.solve(stiffness, [1e-4, 0])[1])
    response = integrate(CENTRED, [Force(order, 1e-4 + 0j, on_disc=True)], CALM, 32)
    assert circling(response.journal, order) == pytest.approx(expected, rel=0.02)


def test_the_film_goes_unstable_where_the_oil_overtakes_the_first_mode():
    """Muszynska's threshold. The mode is near sqrt(0.8 * 0.25 / 1.05) = 0.43X."""

    def growth(swirl):
        rotor = CENTRED._replace(swirl=swirl, release=1e-5, release_order=0.43)
        early, late = np.abs(integrate(rotor, [], CALM, 32).journal).reshape(2, -1).mean(axis=1)
        return late / early

    assert growth(0.42) < 1 < growth(0.45)


def test_whirl_grows_from_nothing_into_a_forward_limit_cycle_inside_the_clearance():
    response = integrate(CENTRED._replace(swirl=0.48, release=1e-2, release_order=0.43), [], CALM, 300)
    radius = np.abs(response.journal[-16 * STEPS_PER_REV :])
    assert 0.2 < radius.min() < radius.max() < 1.02 * radius.min() < 0.9
    turns = np.diff(np.unwrap(np.angle(response.journal[-16 * STEPS_PER_REV :]))).sum() / (2 * np.pi)
    assert 0.46 < turns / 16 < 0.48


@pytest.mark.parametrize("seed", range(4))
def test_a_healthy_machine_drifts_a_little_and_neither_whirls_nor_touches(seed):
    cases = [record(RotorMachine(seed), seed=number) for number in range(6)]
    one_x = np.array([spectrum(case, 0)[256] for case in cases])
    assert 0.002 < one_x.std() / one_x.mean() < 0.08
    assert all(spectrum(case, 0)[20:230].max() < 0.07 * one_x.mean() for case in cases)
    assert not any(case.response.contact.any() or case.response.sliding.any() for case in cases)


@pytest.mark.parametrize(
    ("mechanism", "order", "size"),
    [
        ("oil_whirl", 0.38, 1.0),
        ("oil_whirl", 0.38, 0.1),
        ("surge", 0.2, 0.1),
        ("misalignment", 2, 0.7),
        ("imbalance", 1, 0.7),
        ("half_speed_rub", 0.5, 0.7),
        ("foreign_line", 3.3, 0.5),
    ],
)
def test_the_recorded_line_grows_by_the_size_asked_for(mechanism, order, size):
    machine = RotorMachine(0)
    case, healthy = record(machine, [Wanted(mechanism, size, order)], seed=1), record(machine, seed=1)
    growth = [
        (spectrum(case, p) - spectrum(healthy, p))[round(256 * order)] / spectrum(healthy, p)[256]
        for p in (0, 1)
    ]
    assert max(growth) == pytest.approx(size, rel=0.08, abs=0.02)


def test_whirl_is_forward_and_touches_nothing():
    case = record(RotorMachine(0), [Wanted("oil_whirl", 0.8)], seed=1)
    order = case.faults[0].order
    assert 0.35 <= order <= 0.49 and not case.response.contact.any()
    assert circling(case.response.journal, order) > 2 * circling(case.response.journal, -order)


def test_whip_keeps_its_frequency_as_the_speed_rises():
    machine = RotorMachine(0, flexible=True)
    cases = [record(machine, [Wanted("oil_whip", 0.8)], seed=1, speed=speed) for speed in (1, 1.2)]
    slow_cpm, fast_cpm = (case.faults[0].order * case.capture.waveforms[0].rpm for case in cases)
    assert fast_cpm == pytest.approx(slow_cpm, rel=0.04)
    assert slow_cpm == pytest.approx(machine.machine.shafts[0].first_critical_rpm, rel=0.08)


@pytest.mark.parametrize(("mechanism", "period_revs"), [("rub", 1), ("half_speed_rub", 2)])
def test_a_rub_touches_and_lets_go_in_step_with_the_shaft(mechanism, period_revs):
    contact = record(RotorMachine(0), [Wanted(mechanism, 0.7)], seed=1).response.contact[RECORD]
    by_phase = contact.reshape(-1, period_revs * STEPS_PER_REV)
    assert by_phase.all(axis=0).any() and by_phase.any(axis=0).mean() < 0.5
    assert contact.reshape(-1, STEPS_PER_REV).all(axis=0).any() == (period_revs == 1)


def test_a_loose_pedestal_slides_and_is_caught():
    assert 0.05 < record(RotorMachine(0), [Wanted("looseness", 0.3)], seed=1).response.sliding.mean() < 0.99


def test_two_faults_are_both_in_the_record():
    machine = RotorMachine(0)
    case = record(machine, [Wanted("oil_whirl", 0.6), Wanted("surge", 0.6, 0.15)], seed=1)
    for fault in case.faults:
        lines = spectrum(case, np.argmax(fault.sizes))
        assert lines[round(256 * fault.order)] / lines[256] == pytest.approx(0.6, rel=0.2)


@pytest.mark.parametrize("wanted", [Wanted("oil_whip", 0.8), Wanted("imbalance", 40)])
def test_a_fault_that_the_machine_cannot_have_or_survive_is_refused_not_mislabelled(wanted):
    with pytest.raises(Unreachable):
        record(RotorMachine(0), [wanted], seed=1)


def test_a_record_is_repeatable_and_is_the_same_motion_at_any_sampling():
    coarse, again, fine = (
        record(RotorMachine(2), seed=5, samples_per_rev=n).capture.waveforms[0].samples for n in (32, 32, 128)
    )
    assert np.array_equal(coarse, again)
    assert np.fft.rfft(fine)[:384] / 4 == pytest.approx(
        np.fft.rfft(coarse)[:384], abs=0.002 * float(np.abs(np.fft.rfft(coarse)).max())
    )
