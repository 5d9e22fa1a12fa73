import numpy as np
import pytest
import torch
from scipy.io import savemat

from rotorwatch.errors import InputError
from rotorwatch_training.experiments.bearing import datasets
from rotorwatch_training.experiments.bearing.recordings import RATE_HZ, RECORDS, load_recordings
from rotorwatch_training.experiments.bearing.study import study
from tests.cli.running import runner


@pytest.fixture
def downloads(tmp_path):
    """Files laid out as CWRU's are. The fan-end channel holds 1 kHz, and 10 kHz where the rate allows."""
    for number, rate_hz in RECORDS:
        time_s = np.arange(2 * rate_hz)[:, None] / rate_hz
        noise = 0.1 * np.random.default_rng(number).standard_normal(time_s.shape)
        fan_end = (
            np.sin(2000 * np.pi * time_s) + (rate_hz > RATE_HZ) * np.sin(20_000 * np.pi * time_s) + noise
        )
        name = f"X{number:03}"
        savemat(
            tmp_path / f"{number}.mat",
            {f"{name}_DE_time": noise, f"{name}_FE_time": fan_end, f"{name}RPM": 1797},
        )
    return tmp_path


def test_cwrus_own_files_are_read_at_one_bandwidth(downloads):
    for samples in load_recordings(downloads):
        spectrum = np.abs(np.fft.rfft(samples))
        assert len(samples) == 2 * RATE_HZ
        assert np.flatnonzero(spectrum > 0.05 * spectrum.max()).tolist() == [2000]


def test_a_missing_record_is_named(downloads):
    (downloads / "274.mat").unlink()
    with pytest.raises(InputError, match=r"no 274\.mat"):
        load_recordings(downloads)


def test_split_by_time_no_sample_is_in_both_sets():
    clock = [np.arange(20_000, dtype=np.float32)] * 4
    stand_ins = np.zeros((2, datasets.SAMPLES, datasets.WINDOW), np.float32)
    by_time, at_random = (
        datasets.draw(np.random.default_rng(0), clock, stand_ins, s, 2) for s in ("time", "random")
    )
    assert by_time.train.max() < by_time.test.min()
    assert at_random.train.max() > at_random.test.min()


def test_the_inputs_hold_no_trace_of_level():
    windows = np.random.default_rng(0).standard_normal((1, 3, datasets.WINDOW), np.float32)
    assert datasets.spectra(40 * windows) == pytest.approx(datasets.spectra(windows), abs=1e-3)


def test_the_command_writes_our_table_beside_the_papers_and_both_figures(downloads, monkeypatch, capfd):
    monkeypatch.setattr("rotorwatch_training.experiments.bearing.study.AUTOENCODER_STEPS", 4)
    monkeypatch.setattr(datasets, "RIGS_A_DEFECT", datasets.SAMPLES)
    monkeypatch.setattr("rotorwatch_training.experiments.bearing.figures.MAPPED_SAMPLES", 12)
    status, out, _ = runner(monkeypatch, capfd, downloads)(
        "reproduce bearing --data . --out r --runs 1 --gan-steps 2"
    )
    assert status == 0
    assert "| the paper's own | WGAN-GN | 97.45 ± 0.27 |" in out
    assert sum(line.startswith(("| random windows", "| by time")) for line in out.splitlines()) == 10
    assert {path.name for path in (downloads / "r").iterdir()} == {"accuracy.md", "tsne.png", "spectra.png"}


def test_simulated_races_stand_in_for_measured_ones(recordings):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    windows = datasets.draw(rng, load_recordings(recordings), datasets.simulated_windows(rng, 100), "time", 1)
    accuracy = study(datasets.Draw(*map(datasets.spectra, windows)), "WGAN-GN", 100).accuracy
    assert accuracy["A"] >= 99
    assert min(accuracy["B"], accuracy["C"]) >= 98.5
