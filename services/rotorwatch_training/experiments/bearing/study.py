"""Trains and scores every method on every dataset, all runs side by side."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from rotorwatch_training.bearing.autoencoder import train_autoencoder
from rotorwatch_training.bearing.gan import Method, generate
from rotorwatch_training.experiments.bearing.datasets import SAMPLES, SOURCES, Draw

GAN_STEPS = 300
AUTOENCODER_STEPS = 160


class Outcome(NamedTuple):
    accuracy: dict[str, NDArray[np.float32]]
    """Per cent, a value a run, by dataset."""
    codes: dict[str, NDArray[np.float32]]
    """The first run's last hidden layer on the test samples, by dataset."""
    generated: NDArray[np.float32] | None
    """The first run's generated samples: (sources, SAMPLES, width)."""


def study(samples: Draw, method: Method | None, gan_steps: int = GAN_STEPS) -> Outcome:
    """Double each source with `method`, if any, then train and test an autoencoder on each dataset."""
    train, test = (torch.from_numpy(part) for part in samples)
    generated = None
    if method:
        made = torch.stack([generate(run, SAMPLES, method=method, steps=gan_steps) for run in train])
        train, generated = torch.cat([train, made], dim=2), made[0].numpy()
    classes = torch.arange(test.shape[1])
    test, truth = test.flatten(1, 2), classes.repeat_interleave(test.shape[2])
    accuracy, codes = {}, {}
    for name, sources in SOURCES.items():
        labels = classes.repeat_interleave(train.shape[2])
        network = train_autoencoder(train[:, sources].flatten(1, 2), labels, steps=AUTOENCODER_STEPS)
        with torch.no_grad():
            accuracy[name] = 100 * (network(test).argmax(dim=-1) == truth).float().mean(dim=1).numpy()
            codes[name] = network.code(test)[0].numpy()
    return Outcome(accuracy, codes, generated)
