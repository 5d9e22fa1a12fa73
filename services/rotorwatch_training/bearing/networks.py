"""The bearing paper's networks (its section 3.1).

They are tiny, so every module here is several independent copies that train side by side in one batched
product. Tensors are shaped (copies, samples, width).
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

NOISE = 10
GENERATOR_WIDTHS = (10, 50, 100)
CRITIC_WIDTHS = (100, 50, 10)
ENCODER_WIDTHS = (200, 100)


class Dense(nn.Module):
    def __init__(self, copies: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(copies, inputs, outputs) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(copies, 1, outputs))

    def forward(self, values: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, values, self.weight)


def perceptron(copies: int, widths: Sequence[int]) -> nn.Sequential:
    """Dense layers with ReLU between them and a linear output."""
    layers = [part for a, b in pairwise(widths) for part in (Dense(copies, a, b), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def minibatch(samples: Tensor, size: int) -> Tensor:
    """The same random rows of every copy's samples."""
    return samples[:, torch.randint(samples.shape[1], (size,))]
