import numpy as np
import pytest

from rotorwatch.errors import InputError
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.monitor.profile import Profile
from rotorwatch.plant.schema import Plant, Shaft
from tests.monitor.tones import RPM, Rig, judge, machine, verdict


def test_a_dozen_steady_records_give_a_profile_with_no_warning():
    rig = Rig()
    result = rig.commissioned([rig.capture() for _ in range(12)])
    assert (result.warnings, result.used, result.dropped) == ([], {"X": 12}, {"X": 0})


def test_bad_stopped_passing_and_outlying_records_are_left_out_and_listed():
    rig = Rig(machine(shafts=(Shaft(rpm=RPM),)))
    broken = rig.capture()
    broken.waveforms[0].samples[3] = np.nan
    others = [broken, rig.capture(lines=(), rpm=0), rig.capture(rpm=2500), rig.capture((2, 9, 100))]
    captures = [rig.capture() for _ in range(14)] + others
    result = rig.commissioned(captures)
    assert (result.used, result.dropped) == ({"X": 14}, {"X": 4})
    assert all(
        cause in result.warnings[0] for cause in ("not finite", "stopped", "transient", "unlike the rest")
    )
    assert verdict(judge(rig.monitor(captures), rig.capture((2, 5, 100)))) == "misalignment"


@pytest.mark.parametrize(
    ("records", "warning"),
    [
        (lambda rig: [rig.capture((1, size, 40)) for size in range(12)], "unsteady"),
        (lambda rig: [rig.capture((0.43, 4)) for _ in range(12)], "already shows oil_whirl"),
        (lambda rig: [rig.capture() for _ in range(3)], "only 3 usable"),
        (lambda rig: [rig.capture(lines=[(-1, 10, 0)]) for _ in range(12)], "swapped"),
    ],
)
def test_doubtful_healthy_data_is_warned_of(records, warning):
    rig = Rig(machine(paired=True))
    assert any(warning in text for text in rig.commissioned(records(rig)).warnings)


def test_nothing_usable_is_an_error_that_names_the_cause():
    rig = Rig()
    with pytest.raises(InputError, match="5 stopped"):
        rig.commissioned([rig.capture(lines=(), rpm=0) for _ in range(5)])


def test_a_profile_survives_its_file_and_never_drifts(tmp_path):
    rig = Rig()
    profile = rig.commissioned().profile
    profile.save(tmp_path / "p.json")
    loaded = Profile.load(tmp_path / "p.json")
    assert (loaded, loaded.id) == (profile, profile.id)
    readings = Monitor(rig.plant, {"M": loaded}).diagnose([rig.capture((1, 8, 40))] * 500)
    assert {(verdict(reading), reading.profile) for reading in readings} == {("imbalance", profile.id)}


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"[]", b'{"format": 2}'])
def test_a_file_that_is_no_profile_is_refused_by_name(tmp_path, content):
    (tmp_path / "p.json").write_bytes(content)
    with pytest.raises(InputError, match=r"p\.json: not a profile"):
        Profile.load(tmp_path / "p.json")


def test_a_profile_of_another_kind_of_sensor_is_refused():
    with pytest.raises(InputError, match="commission it again"):
        Monitor(Plant(machines=(machine(unit="g"),)), {"M": Rig().commissioned().profile})


def test_a_bearing_baseline_follows_the_points_unit():
    rig = Rig(machine(unit="g", bearing="6205"), samples_per_rev=256, revolutions=64)
    profile = rig.commissioned([rig.capture(lines=[(1, 0.1)]) for _ in range(3)]).profile
    assert profile.points["X"].bearing[0]
    monitor = Monitor(Plant(machines=(machine(unit="m/s2", bearing="6205"),)), {"M": profile})
    assert verdict(judge(monitor, rig.capture(lines=[(1, 0.1)]))) == "healthy"
