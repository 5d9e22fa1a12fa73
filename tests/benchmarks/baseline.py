"""What the diagnosis path is measured against: an FFT and the paper-size network, and nothing else.

As a script, `python -m tests.benchmarks.baseline FILE.npy` runs it over a table of 1,024-sample waveforms.
"""

import sys
from pathlib import Path

import numpy as np

from rotorwatch.monitor.models.network import OnnxModel
from rotorwatch.signals.spectra import LINES, order_spectrum

MODEL = Path(__file__).parents[2] / "results" / "paper-size.onnx"
BATCH = 256


def paper_size_model():
    """The paper's discriminator with untrained weights, which cost what trained ones do."""
    if not MODEL.exists():
        import torch

        from rotorwatch_training.export import export
        from rotorwatch_training.rotor.networks import PAPER_SIZE, Discriminator

        full = Discriminator(LINES, 6, PAPER_SIZE)
        network = torch.nn.Sequential(full.trunk, full.classifier, torch.nn.Softmax(dim=1))
        export(network, torch.rand(8, LINES), MODEL, features="spectrum", classes="ABCDEF")
    return OnnxModel(MODEL, features="spectrum")


def classify(model, waveforms, batch=BATCH):
    """The class of each of (n, 1024) waveforms, `batch` at a time."""
    starts = range(0, len(waveforms), batch)
    return np.concatenate([model(order_spectrum(waveforms[i : i + batch])).argmax(axis=1) for i in starts])


if __name__ == "__main__":
    print(np.bincount(classify(paper_size_model(), np.load(sys.argv[1]))))
