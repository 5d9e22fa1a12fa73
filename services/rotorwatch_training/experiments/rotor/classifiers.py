"""The diagnosis module and its rivals from Table 10."""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from rotorwatch.signals.spectra import LINES
from rotorwatch_training.experiments.rotor.effort import Effort
from rotorwatch_training.experiments.rotor.virtual import CLASSES
from rotorwatch_training.rotor.networks import Discriminator, Generator, InputAdaptiveLayer
from rotorwatch_training.rotor.trainer import Recipe, train_gan

Method = Literal["MLP", "IA-CNN", "IA-ACGAN", "IACWGAN-GP", "discriminator alone"]
_FITTED_LOSS, _FITTED_BATCHES = 0.01, 20
"""A network with no adversary stops once it fits its training set this well, this many batches running."""


class _ClassHead(nn.Module):
    """A discriminator without its critic."""

    def __init__(self, discriminator: Discriminator) -> None:
        super().__init__()
        self.discriminator = discriminator

    def forward(self, spectra: Tensor) -> Tensor:
        logits: Tensor = self.discriminator(spectra)[1]
        return logits


def _mlp() -> nn.Module:
    hidden = [
        layer
        for sizes in pairwise((LINES, 2048, 2048, 2048, 128))
        for layer in (nn.Linear(*sizes), nn.ReLU())
    ]
    return nn.Sequential(*hidden, nn.Linear(128, len(CLASSES)))


def _cnn(side: int) -> nn.Module:
    def block(before: int, after: int) -> list[nn.Module]:
        return [nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU(), nn.Dropout(0.5)]

    return nn.Sequential(
        InputAdaptiveLayer(LINES, side),
        *block(1, 32),
        nn.MaxPool2d(2),
        *block(32, 64),
        nn.MaxPool2d(2),
        *block(64, 128),
        nn.Flatten(),
        nn.Linear(128 * (side // 4) ** 2, 128),
        nn.ReLU(),
        nn.Dropout(0.5),
        nn.Linear(128, len(CLASSES)),
    )


def one_hot(labels: Tensor) -> Tensor:
    return functional.one_hot(labels, len(CLASSES)).float()


def train_classifier(method: Method, spectra: Tensor, labels: Tensor, effort: Effort) -> nn.Module:
    """A network from spectra (n, 512) to class logits, ready for use."""
    size = effort.size
    recipe = effort.recipe(max(effort.updates // Recipe.critic_steps, 1), wasserstein=method != "IA-ACGAN")
    if method in ("MLP", "IA-CNN"):
        network = _mlp() if method == "MLP" else _cnn(size.side)
    else:
        discriminator = Discriminator(LINES, len(CLASSES), size, batch_norm=method == "IA-ACGAN")
        network = _ClassHead(discriminator)
        if method != "discriminator alone":
            train_gan(Generator(LINES, len(CLASSES), size), discriminator, spectra, one_hot(labels), recipe)
            return network.eval()
    optimiser = torch.optim.Adam(network.parameters(), recipe.discriminator_rate, fused=True)
    losses: list[float] = []
    for _ in range(effort.updates):
        rows = torch.randint(len(spectra), (recipe.batch,))
        optimiser.zero_grad()
        loss = functional.cross_entropy(network(spectra[rows]), labels[rows])
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        if sum(losses[-_FITTED_BATCHES:]) < _FITTED_LOSS * _FITTED_BATCHES:
            break
    return network.eval()
