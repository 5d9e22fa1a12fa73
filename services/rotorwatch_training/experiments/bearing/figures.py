"""The paper's figures: t-SNE of what the autoencoder learned, and generated against real spectra."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rotorwatch.monitor.bearing.features import CLASSES
from rotorwatch_training.experiments.bearing.datasets import LINES, SAMPLES, SIMULATED, SOURCES, WINDOW, Draw
from rotorwatch_training.experiments.bearing.recordings import RATE_HZ
from rotorwatch_training.experiments.bearing.study import Outcome
from rotorwatch_training.experiments.plots import draw_tsne, figure

MAPPED_SAMPLES = 240


def plot_tsne(path: Path, outcomes: Mapping[str, Outcome]) -> None:
    labels = np.repeat(range(len(CLASSES)), SAMPLES)
    cases = [(dataset, method) for dataset in SOURCES for method in outcomes]
    with figure(path, len(SOURCES), len(outcomes)) as panels:
        for axes, (dataset, method) in zip(panels, cases, strict=True):
            draw_tsne(axes, outcomes[method].codes[dataset], labels, CLASSES, most=MAPPED_SAMPLES)
            axes.set_title(f"Dataset {dataset}, {method}")


def plot_spectra(path: Path, samples: Draw, outcome: Outcome) -> None:
    """Means of the first run. A simulated class is also set against the recording that it stands in for."""
    assert outcome.generated is not None
    hz = np.arange(1, LINES + 1) * RATE_HZ / WINDOW
    with figure(path, 3, 2, panel_inches=(6.0, 2.8)) as panels:
        for source, (axes, name) in enumerate(zip(panels, (*CLASSES, *SIMULATED), strict=True)):
            axes.plot(hz, samples.test[0, CLASSES.index(name)].mean(axis=0), "k", lw=1, label="measured")
            if source >= len(CLASSES):
                axes.plot(hz, samples.train[0, source].mean(axis=0), "C0", lw=1, label="simulated")
            axes.plot(hz, outcome.generated[source].mean(axis=0), "C1--", lw=1, label="generated, mean")
            axes.plot(hz, outcome.generated[source, 0], "C1", lw=0.5, alpha=0.5, label="generated, one")
            axes.set(title=name.replace("_", " "), xlabel="Hz", ylabel="envelope, unit RMS")
            axes.legend(fontsize="small")
