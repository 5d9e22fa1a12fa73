from dataclasses import replace

import numpy as np
import pytest
import torch

from rotorwatch.errors import InputError
from rotorwatch.signals.waveform import Waveform
from rotorwatch_training.experiments.rotor import classifiers, cli, datasets, results, steps
from rotorwatch_training.experiments.rotor.effort import QUICK
from rotorwatch_training.experiments.rotor.virtual import CLASSES, FAULT_ORDERS, spectra_of, virtual_samples
from rotorwatch_training.experiments.tables import markdown_table, mean_and_spread


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def tone(revolutions, order=1.0, amplitude=11.82):
    return (amplitude * np.cos(2 * np.pi * order * np.arange(32 * revolutions) / 32)).astype(np.float32)


def write_rig(folder, index="healthy.npy,healthy,1200,640\nrub.npy,rub,1200,640\n"):
    """Six records a class, in which the amplitude of 1X tells which record it is."""
    (folder / "wuhan_rotor").mkdir(parents=True)
    (folder / "wuhan_rotor/records.csv").write_text("file,label,rpm,sample_rate_hz\n" + index)
    healthy = np.stack([tone(70, amplitude=10 + record) for record in range(6)])
    np.save(folder / "wuhan_rotor/healthy.npy", healthy)
    np.save(folder / "wuhan_rotor/rub.npy", healthy + tone(70, 4))
    return folder


def test_algorithm_1_adds_one_line_over_the_papers_own_range():
    """Section 4.2.2: a 1X of 11.82 gives fault lines from 5.91 to 14.18, and whirl lies at 66.25 Hz."""
    healthy = spectra_of(Waveform("X", tone(32), "um", 10600, samples_per_rev=32))
    added = virtual_samples(healthy, FAULT_ORDERS[0]) - healthy
    line = round(66.25 / (10600 / 60 / 32))
    assert added.shape == (100, 512)
    assert added[[0, -1], line] == pytest.approx([5.91, 14.18], abs=0.01)
    assert np.delete(added, line, axis=1).max() < 1e-3


@pytest.mark.parametrize(("revolutions", "windows"), [(10, 1), (32, 1), (70, 2)])
def test_a_record_of_any_length_gives_true_amplitudes_on_the_papers_512_lines(revolutions, windows):
    spectra = spectra_of(Waveform("X", tone(revolutions) + 500, "um", 3000, samples_per_rev=32))
    assert spectra.shape == (windows, 512)
    assert spectra[:, 32] == pytest.approx(11.82, rel=1e-3) and spectra.argmax() % 512 == 32


def test_a_real_rig_is_split_by_record_so_that_no_window_is_both_learned_and_tested(tmp_path):
    (rig,) = datasets.recorded(write_rig(tmp_path))
    assert set(np.round(rig.healthy[:, 32] / rig.scale)) == {10, 11, 12}
    assert set(np.round(rig.tests["healthy"][:, 32] / rig.scale)) == {13, 14, 15}


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        ("healthy.npy,healthy,fast,640\n", "rpm"),
        ("rub.npy,rub,1200,640\n", "healthy"),
        ("gone.npy,healthy,1200,640\n", "gone.npy"),
    ],
)
def test_a_bad_index_of_recordings_is_named(tmp_path, index, cause):
    with pytest.raises(InputError, match=cause):
        datasets.recorded(write_rig(tmp_path, index))


def test_a_data_folder_without_a_rig_is_refused(tmp_path):
    with pytest.raises(InputError, match="wuhan_rotor"):
        datasets.recorded(tmp_path)


def test_similarity_is_pearsons_and_the_cosine():
    ones, others = np.random.default_rng(0).random((2, 1, 512))
    cosine = (ones @ others.T).item() / np.linalg.norm(ones) / np.linalg.norm(others)
    assert results.similarity(ones, others, 1) == pytest.approx((np.corrcoef(ones, others)[0, 1], cosine))


def test_a_classifier_of_virtual_samples_names_a_simulated_machines_surge():
    machine = datasets.simulated(datasets.TABLE_2[3], records=10, seed=0)
    spectra = [*(virtual_samples(machine.healthy, order, 10) for order in FAULT_ORDERS), machine.healthy]
    torch.manual_seed(0)
    network = classifiers.train_classifier(
        "discriminator alone",
        torch.from_numpy(np.concatenate(spectra)),
        torch.arange(6).repeat_interleave(10),
        QUICK,
    )
    for label, asked in machine.tests.items():
        assert (network(torch.from_numpy(asked)).argmax(dim=1) == CLASSES.index(label)).float().mean() >= 0.9


def test_the_report_has_every_table_and_plot_and_a_second_run_trains_nothing(tmp_path, monkeypatch):
    effort, data = replace(QUICK, iterations=1, updates=1, records=4), write_rig(tmp_path / "data")
    monkeypatch.setattr(steps, "GENERATED_A_CLASS", 8)
    report = cli.write_report(tmp_path, data, effort, seed=0)
    for heading in ("Table 1:", "Table 6", "Tables 8 and 9", "Table 11", "Table 12", "Ablation", "Figure 22"):
        assert f"## {heading}" in report
    assert "| paper | 92.7 | 97.7 | 98.3 | 98.7 |" in report and "| Wuhan rig (real) | rub |" in report
    assert {plot.stem for plot in tmp_path.glob("*.png")} == {
        "losses",
        "samples",
        "confusion",
        "tsne",
        "severity",
    }

    (rig,) = datasets.recorded(data)
    monkeypatch.setattr(steps, "train_gan", None)
    monkeypatch.setattr(steps, "train_classifier", None)
    again = steps.run(rig, results.questions(rig, ()), effort, 0, tmp_path / "parts", lambda: None)
    assert set(again.said) == set(steps.CONTENDERS)


def test_tables_keep_a_bar_inside_its_cell_and_give_no_spread_for_one_run():
    assert markdown_table(["a"], [["x|y"]]).splitlines()[-1] == r"| x\|y |"
    assert (mean_and_spread([1, 3]), mean_and_spread([2])) == ("2.0 ± 1.4", "2.0")
