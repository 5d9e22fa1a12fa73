"""IACWGAN-GP's generator and discriminator, at the paper's size and at the shipped one."""

from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import cast

import torch
from torch import Tensor, nn

NOISE = 100


@dataclass(frozen=True)
class Size:
    side: int
    """Of the square that the input adaptive layer makes."""
    filters: tuple[int, int, int]
    strides: tuple[int, int, int]
    dropout: float
    planes: int = 1
    """How many such squares."""


PAPER_SIZE = Size(28, (16, 32, 64), (1, 2, 2), dropout=0.5)
SHIPPED_SIZE = Size(4, (32, 96, 64), (2, 2, 1), dropout=0.0, planes=12)


class InputAdaptiveLayer(nn.Sequential):
    """Eqs. 10-16: a dense layer and a reshape turn (batch, length) into (batch, planes, side, side)."""

    def __init__(self, length: int, side: int, planes: int = 1) -> None:
        shape = planes, side, side
        super().__init__(nn.Linear(length, prod(shape)), nn.LeakyReLU(0.2), nn.Unflatten(1, shape))


class Discriminator(nn.Module):
    """Gives a linear critic score (batch,) and class logits (batch, classes).

    A gradient penalty acts on single samples, so batch normalisation is only for the IA-ACGAN baseline.
    """

    def __init__(self, length: int, classes: int, size: Size, *, batch_norm: bool = False) -> None:
        super().__init__()
        layers: list[nn.Module] = [InputAdaptiveLayer(length, size.side, size.planes)]
        side = size.side
        for (before, after), stride in zip(pairwise((size.planes, *size.filters)), size.strides, strict=True):
            kernel = 3 if side > 1 else 1
            layers.append(nn.Conv2d(before, after, kernel, stride, padding=kernel // 2))
            layers += [nn.BatchNorm2d(after)] if batch_norm else []
            layers += [nn.LeakyReLU(0.2), nn.Dropout(size.dropout)]
            side = -(-side // stride)
        self.trunk = nn.Sequential(*layers, nn.Flatten())
        self.critic = nn.Linear(size.filters[-1] * side * side, 1)
        self.classifier = nn.Linear(size.filters[-1] * side * side, classes)

    def forward(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.trunk(samples)
        return self.critic(hidden)[:, 0], self.classifier(hidden)


@torch.no_grad()
def unrolled(trunk: nn.Sequential) -> nn.Sequential:
    """The same function with each convolution as a matrix: three times as fast on squares so small."""
    dense, activation, squares = cast(InputAdaptiveLayer, trunk[0])
    layers, shape = [dense, activation], cast(nn.Unflatten, squares).unflattened_size
    for layer in trunk:
        if isinstance(layer, nn.Conv2d):
            inputs = prod(cast(tuple[int, ...], shape))
            responses = layer(torch.eye(inputs + 1, inputs).unflatten(1, shape))  # the last is to zeros
            matrix, shape = nn.Linear(inputs, responses[0].numel()), responses.shape[1:]
            matrix.bias.copy_(responses[-1].flatten())
            matrix.weight.copy_((responses[:-1] - responses[-1]).flatten(1).T)
            layers += [matrix, activation]
    return nn.Sequential(*layers)


class Generator(nn.Module):
    """Turns labels (batch, classes), one column a class, and fresh noise into samples (batch, length)."""

    def __init__(self, length: int, classes: int, size: Size) -> None:
        super().__init__()
        narrow, middle, wide = size.filters
        seed = size.side // 4
        self.layers = nn.Sequential(
            nn.Linear(NOISE + classes, wide * seed * seed),
            nn.ReLU(),
            nn.Unflatten(1, (wide, seed, seed)),
            nn.ConvTranspose2d(wide, middle, 4, 2, padding=1),
            nn.ReLU(),
            nn.ConvTranspose2d(middle, narrow, 4, 2, padding=1),
            nn.ReLU(),
            nn.ConvTranspose2d(narrow, size.planes, 3, padding=1),
            nn.Flatten(),
            nn.Linear(size.planes * size.side**2, length),
        )

    def forward(self, labels: Tensor) -> Tensor:
        # Scaled so that a label carries as much energy as all of the noise.
        samples: Tensor = self.layers(
            torch.cat([torch.randn(len(labels), NOISE), labels * NOISE**0.5], dim=1)
        )
        return samples
