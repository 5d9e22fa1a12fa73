"""The paper's pipeline on the shipped features: samples, WGAN-GN, the stacked autoencoder, ONNX."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from rotorwatch.monitor.bearing.features import CLASSES, FEATURES
from rotorwatch_training.bearing.autoencoder import BATCH, StackedAutoencoder, train_autoencoder
from rotorwatch_training.bearing.gan import generate
from rotorwatch_training.export import export

GENERATED_SHARE = 0.2  # of each class; a generator this small blurs, so it must not outweigh its teacher
COPIES = 3  # independently trained autoencoders seldom make the same confident mistake
EPOCHS = 8
MIN_STEPS = 200


class Vote(nn.Module):
    """The copies' mean softmax: (samples, width) -> (samples, classes)."""

    def __init__(self, network: StackedAutoencoder) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.network(features[None])
        return logits.softmax(dim=-1).mean(dim=0)


def train_model(
    features: NDArray[np.float32],
    labels: NDArray[np.int64],
    out: Path,
    *,
    seed: int,
    metadata: Mapping[str, str],
) -> None:
    """Enlarge each class with its own WGAN-GN, train the autoencoder on everything, and write it to `out`."""
    torch.manual_seed(seed)
    samples, classes = torch.from_numpy(features), torch.from_numpy(labels)
    steps = max(MIN_STEPS, EPOCHS * len(samples) // BATCH)
    parts = [(samples, classes)]
    for label in range(len(CLASSES)):
        members = samples[classes == label]
        count = round(GENERATED_SHARE * len(members))
        generated = generate(members[None], count, method="WGAN-GN", steps=steps // 4)[0]
        parts.append((generated, torch.full((count,), label)))
    samples, classes = (torch.cat(column) for column in zip(*parts, strict=True))
    network = train_autoencoder(samples.expand(COPIES, -1, -1), classes, steps=steps)
    export(Vote(network), samples[:256], out, features=FEATURES, classes=CLASSES, metadata=metadata)
