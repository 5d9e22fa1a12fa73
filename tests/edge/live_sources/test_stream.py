from contextlib import contextmanager
from datetime import UTC, datetime

import numpy as np
import pytest

from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Plant
from rotorwatch.simulation.demo_plant import GEARED_TRAIN
from rotorwatch.simulation.plant import Schedule, SimulatedMachine
from rotorwatch.simulation.racks.rack import Place
from rotorwatch.simulation.racks.stream import SAMPLE_RATE_HZ, Player
from tests.edge.source_rig import SourceRig
from tests.formats.whirling import PLANT, assert_same_diagnosis, radial_readings, whirling
from tests.servers.processes import free_port, wait_until

NOW = datetime.now(UTC)


def connect(rack, elapsed_s):
    wait_until(lambda: rack.play(elapsed_s, NOW) or rack.clients)


@contextmanager
def streaming(folder, simulated, *, plant=PLANT, player=Player, start_s=0.995, **settings):
    with (
        player(simulated, Place(free_port())) as rack,
        SourceRig(plant, rack.source() | settings, folder) as rig,
    ):
        connect(rack, start_s)
        yield rack, rig


def altered(change):
    """A player whose volts, (n, channels), pass through `change(volts, times_s)`."""

    class Altered(Player):
        def frames(self, start, count):
            volts = np.frombuffer(super().frames(start, count), "<f4").reshape(count, -1).copy()
            return change(volts, (start + np.arange(count)) / SAMPLE_RATE_HZ).tobytes()

    return Altered


def expected(*seconds, **settings):
    return radial_readings([whirling(**settings).capture(second - 1e-4) for second in seconds])


def test_records_follow_each_other_with_the_racks_verdict_gap_and_thrust(tmp_path):
    with streaming(tmp_path, whirling()) as (rack, rig):
        rack.play(2.3, NOW)
        wait_until(lambda: len(rig.captures) >= 3)
    assert_same_diagnosis(radial_readings(rig.captures[:3]), expected(1.0, 1.32, 1.64))
    status = rig.captures[0].status
    assert status["VT-7X"].gap_v == pytest.approx(-10, abs=0.05)
    assert status["ZT-7"].position_um == pytest.approx(
        whirling().capture(1).status["ZT-7"].position_um, abs=3
    )


def test_missed_and_double_pulses_and_a_noisy_edge_change_nothing(tmp_path):
    def spoil(volts, times_s):
        volts[abs(times_s - 1.10) < 0.005, 0] = -10
        volts[abs(times_s - 1.2043) < 0.0003, 0] = -18
        volts[:, 0] += np.random.default_rng(0).uniform(-0.9, 0.9, len(volts))
        return volts

    with streaming(tmp_path, whirling(), player=altered(spoil)) as (rack, rig):
        rack.play(2.0, NOW)
        wait_until(lambda: len(rig.captures) >= 2)
    assert_same_diagnosis(radial_readings(rig.captures[:2]), expected(1.0, 1.32))


def test_big_endian_counts_read_as_volts_do(tmp_path):
    counts = altered(lambda volts, _: np.round(volts / 0.0006).astype(">i2"))
    settings = {"sample_type": "int16", "byte_order": "big", "volts_per_count": 0.0006}
    with streaming(tmp_path, whirling(), player=counts, **settings) as (rack, rig):
        rack.play(1.6, NOW)
        wait_until(lambda: rig.captures)
    assert_same_diagnosis(radial_readings(rig.captures[:1]), expected(1.0))


def test_a_run_up_keeps_amplitude_and_phase_and_a_high_tone_does_not_alias(tmp_path):
    def add_tone(volts, times_s):
        turns = 100 * (0.5 * times_s + 0.05 * times_s**2)
        volts[:, 1] += 0.1 * np.sin(2 * np.pi * 31 * turns)  # 25 um that would fold onto 1X
        return volts

    run_up = {"schedule": Schedule(speed=((0, 0.5), (5, 1.0)))}
    with streaming(tmp_path, whirling(**run_up), player=altered(add_tone)) as (rack, rig):
        rack.play(2.0, NOW)
        wait_until(lambda: rig.captures)
    readings = radial_readings(rig.captures[:1])
    assert_same_diagnosis(readings, expected(0.996, **run_up))
    assert rig.captures[0].waveforms[0].rpm_per_s == pytest.approx(600, rel=0.02)


def test_hum_in_place_of_pulses_is_a_lost_keyphasor_and_not_a_stopped_machine(tmp_path):
    def hum(volts, times_s):
        volts[:, 0] = 0.3 * np.sin(2 * np.pi * 50 * times_s)
        return volts

    with streaming(tmp_path, whirling(), player=altered(hum), keyphasor_timeout_s=0.5) as (rack, rig):
        rack.play(2.0, NOW)
        wait_until(lambda: rig.captures)
    assert {reading.reason for reading in radial_readings(rig.captures)} == {"no_keyphasor"}


def test_each_shaft_of_a_geared_train_is_timed_by_its_own_keyphasor(tmp_path):
    plant = Plant(machines=(GEARED_TRAIN,))
    with streaming(tmp_path, SimulatedMachine(GEARED_TRAIN, seed=1), plant=plant) as (rack, rig):
        rack.play(1.8, NOW)
        wait_until(lambda: len({len(c.waveforms) and c.waveforms[0].point for c in rig.captures}) == 2)
    readings = {reading.point: reading for reading in Monitor(plant).diagnose(rig.captures)}
    assert {name: round(reading.rpm) for name, reading in readings.items()} == {
        point.name: round(GEARED_TRAIN.rated_rpm(GEARED_TRAIN.shaft_of(point)))
        for point in GEARED_TRAIN.points
    }


@pytest.mark.parametrize("trouble", ["closed mid-sample", "silent"])
def test_it_connects_again_and_joins_no_record_across_the_break(tmp_path, trouble):
    with streaming(tmp_path, whirling(), timeout_s=0.5 if trouble == "silent" else 60) as (rack, rig):
        rack.play(1.1, NOW)
        first = rack.clients.pop()
        if trouble != "silent":
            first.sendall(b"\0\0\0")
            first.close()
        wait_until(lambda: rig.supervisor.problem)
        first.close()
        rack.play(1.995, NOW)
        connect(rack, 1.995)
        rack.play(2.6, NOW)
        wait_until(lambda: rig.captures)
    assert_same_diagnosis(radial_readings(rig.captures[:1]), expected(2.0))


@pytest.mark.parametrize(
    ("channels", "cause"),
    [
        ([{"point": "VT-7X", "mv_per_unit": 7.87}, {}], "needs a keyphasor"),
        ([{"point": "VT-7X"}, {"keyphasor": "main"}], "needs mv_per_unit"),
        ([{"point": "ZT-7", "mv_per_unit": 7.87}, {"keyphasor": "main"}], "needs zero_v"),
        ([{"point": "VT-7X", "mv_per_unit": 7.87}, {"keyphasor": "pinion"}], "no shaft named pinion"),
    ],
)
def test_wiring_that_cannot_work_is_refused(tmp_path, channels, cause):
    with pytest.raises(ValueError, match=cause):
        SourceRig(PLANT, Player(whirling(), Place(1)).source() | {"channels": channels}, tmp_path)


@pytest.mark.parametrize("stated", [None, 2])
def test_two_notches_a_turn_give_the_shafts_speed(tmp_path, stated):
    def two_notches(volts, times_s):
        volts[:, column] = np.where(times_s * 200 % 1 < 0.2, -18, -10)
        return volts

    channels = Player(whirling(), Place(1)).source()["channels"]
    column = next(index for index, channel in enumerate(channels) if "keyphasor" in channel)
    channels[column]["pulses_per_rev"] = stated
    with streaming(tmp_path, whirling(), player=altered(two_notches), channels=channels) as (rack, rig):
        rack.play(2.3, NOW)
        wait_until(lambda: len(rig.captures) >= 2)
    assert [c.waveforms[0].rpm for c in rig.captures[:2]] == pytest.approx([6000, 6000], rel=0.002)
    assert not rig.captures[0].waveforms[0].keyphased
