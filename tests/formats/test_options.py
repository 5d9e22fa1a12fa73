"""Given options win over the file, the file over remembered options, and those over the plant."""

import numpy as np
import pytest

from rotorwatch.errors import InputError
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.reading import files_in, read_captures
from rotorwatch.simulation.demo_plant import DEMO_PLANT

SAMPLES = np.sin(np.arange(1024, dtype=np.float32))
STATED = {"rpm": 3000, "sample_rate": 2560, "unit": "g"}


@pytest.fixture
def read(tmp_path):
    def read(arrays, given=None, remembered=None, plant=None):
        np.savez(tmp_path / "a.npz", **arrays)
        given, remembered = SignalOptions(**given or {}), SignalOptions(**remembered or {})
        return list(read_captures(tmp_path / "a.npz", given, remembered=remembered, plant=plant))

    return read


def facts(captures):
    return [
        (w.point, w.rpm, w.sample_rate_hz, w.samples_per_rev, w.unit) for c in captures for w in c.waveforms
    ]


def test_each_fact_comes_from_the_strongest_that_states_it(read):
    remembered = {"rpm": 1000, "samples_per_rev": 64, "unit": "mil"}
    assert facts(read({"x": SAMPLES}, None, remembered)) == [("signal", 1000, None, 64, "mil")]
    assert facts(read({"x": SAMPLES, **STATED}, None, remembered)) == [("signal", 3000, 2560, None, "g")]
    given = {"rpm": 2000, "samples_per_rev": 32, "unit": "um"}
    assert facts(read({"x": SAMPLES, **STATED}, given, remembered)) == [("signal", 2000, None, 32, "um")]


def test_each_row_may_have_its_own_speed(read):
    captures = read({"x": np.tile(SAMPLES, (3, 1)), **STATED, "rpm": [1000, 2000, 3000]})
    assert [capture.waveforms[0].rpm for capture in captures] == [1000, 2000, 3000]


def test_millimetres_become_micrometres(read):
    (waveform,) = read({"x": SAMPLES, **STATED, "unit": "mm"})[0].waveforms
    assert waveform.unit == "um"
    np.testing.assert_allclose(waveform.samples, 1000 * SAMPLES)


def test_a_plant_gives_the_machine_the_spelling_the_unit_and_each_shafts_speed(read):
    arrays = {"vt_101x": SAMPLES, "VT 106Y": SAMPLES, "samples_per_rev": 32}
    captures = read(arrays, plant=DEMO_PLANT)
    assert captures[0].machine == "K-101"
    assert facts(captures) == [
        ("VT-101X", 4762, None, 32, "um"),
        ("VT-106Y", pytest.approx(10600), None, 32, "um"),
    ]
    assert [rpm for _, rpm, *_ in facts(read(arrays, {"rpm": 2381}, plant=DEMO_PLANT))] == pytest.approx(
        [2381, 5300]
    )


@pytest.mark.parametrize(
    ("arrays", "given", "cause"),
    [
        ({"x": SAMPLES}, {}, "--machine"),
        ({"x": SAMPLES}, {"machine": "K-201"}, "--point"),
        ({"VT-9": SAMPLES}, {"machine": "K-201"}, "unknown point VT-9"),
        ({"VT-201X": SAMPLES, "machine": "K-9"}, {}, "machine K-9 is not"),
        ({"VT-201X": SAMPLES, "unit": "g"}, {}, "is in g"),
        ({"VT-201X": SAMPLES, "unit": "V"}, {}, "'V' is not a unit of vibration"),
        ({"VT-201X": SAMPLES}, {"channels": ["VT-201Y"]}, "no channel named VT-201Y"),
    ],
)
def test_what_does_not_fit_the_plant_is_refused(read, arrays, given, cause):
    with pytest.raises(InputError, match=cause):
        read(arrays, given | {"samples_per_rev": 32}, plant=DEMO_PLANT)


def test_a_folder_gives_its_recordings_in_natural_order(tmp_path):
    names = ["run2.CSV", "run10.npy", "sub/run1.wav", ".hidden.csv", "~$lock.xlsx", "profile.json"]
    (tmp_path / "sub").mkdir()
    for name in names:
        (tmp_path / name).touch()
    assert list(files_in([tmp_path])) == [tmp_path / name for name in names[:3]]
