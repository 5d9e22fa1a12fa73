import numpy as np
import pytest

from rotorwatch.monitor.bearing.naming import load_model
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch_training.bearing.site import SITE_SHARE, mixed, site_features
from tests.cli.running import runner
from tests.monitor.bearing.cases import damaged, waveform

SIGNAL = "--rpm 1800 --sample-rate 12000 --unit g --bearing 6205"


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    return runner(monkeypatch, capfd, tmp_path)


def records(part, size, count=2, seed=0):
    rng = np.random.default_rng(seed)
    return np.array([damaged(rng, part, "6205", 1800, 12_000, 2, size) for _ in range(count)])


def test_a_model_trained_on_one_real_fault_and_simulated_others_names_both(run, monkeypatch, tmp_path):
    monkeypatch.setattr("rotorwatch_training.bearing.virtual.MAX_SAMPLES", 20_000)
    np.save("well.npy", records("inner_race", 0))
    np.save("inner.npy", records("inner_race", 1))
    np.save("later.npy", np.vstack([records(part, 1, 1, seed=1) for part in ("inner_race", "outer_race")]))
    real = "--real healthy=well.npy --real inner_race=inner.npy"
    trained = run(f"train bearing --out m.onnx --records 300 {real} {SIGNAL}")
    assert trained.status == 0
    assert load_model(tmp_path / "m.onnx").metadata["measured_classes"] == "healthy, inner_race"
    lines = run(f"diagnose later.npy --json --bearing-model m.onnx {SIGNAL}").lines
    assert [line["faults"][0]["type"] for line in lines] == ["inner_race", "outer_race"]


def test_the_shipped_model_has_seen_no_measured_record():
    assert load_model().metadata["measured_classes"] == "none"


def test_a_few_real_records_are_repeated_to_their_share_and_displace_nothing():
    real = {"inner_race": [waveform(records("inner_race", 1)[0], 1800, 12_000)]}
    site = site_features(real, RollingBearing.model_validate("6205"))
    features, labels = mixed((np.zeros((1600, site[0].shape[1]), np.float32), np.arange(4).repeat(400)), site)
    assert np.bincount(labels).tolist() == [400, 400, 400 * (1 + SITE_SHARE), 400]
    assert features.any(axis=1).sum() == 400 * SITE_SHARE


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--real inner_race=a.npy --rpm 1800 --sample-rate 12000 --unit g", "needs --bearing"),
        (f"--real cage=a.npy {SIGNAL}", "write CLASS=FILE"),
        (f"--real healthy=missing.npy {SIGNAL}", "missing.npy"),
        (f"--real healthy=a.npy {SIGNAL.replace('12000', '2000')}", "too slowly"),
    ],
)
def test_unusable_recordings_are_refused_in_one_line_before_training(run, words, cause):
    np.save("a.npy", records("inner_race", 1))
    status, _, errors = run(f"train bearing --out m.onnx {words}")
    assert (status, len(errors)) == (2, 1)
    assert cause in errors[0]


def test_a_recording_given_as_the_output_is_not_overwritten(run):
    kept = records("inner_race", 1)
    np.save("a.npy", kept)
    status, _, errors = run("train bearing --out a.npy --records 200")
    assert (status, len(errors)) == (2, 1)
    assert "looks like a recording" in errors[0]
    assert np.array_equal(np.load("a.npy"), kept)
