"""The stacked autoencoder: pre-trained a layer at a time, then tuned whole under a softmax."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout

from rotorwatch_training.bearing.networks import ENCODER_WIDTHS, Dense, minibatch

BATCH = 64
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 1.0  # strong, or the network learns buried faults by heart
CORRUPTION = 0.1  # the share of inputs dropped, without which a layer as wide as its input just copies it


class StackedAutoencoder(nn.Module):
    """Maps (copies, samples, width) to logits (copies, samples, classes)."""

    centre: Tensor
    spread: Tensor

    def __init__(self, samples: Tensor, classes: int) -> None:
        super().__init__()
        copies, _, width = samples.shape
        self.register_buffer("centre", samples.mean(dim=1, keepdim=True))
        self.register_buffer("spread", (samples - self.centre).std(dim=(1, 2), keepdim=True) + 1e-9)
        self.encoders = nn.ModuleList(Dense(copies, a, b) for a, b in pairwise((width, *ENCODER_WIDTHS)))
        self.head = Dense(copies, ENCODER_WIDTHS[-1], classes)

    def standardised(self, samples: Tensor) -> Tensor:
        return (samples - self.centre) / self.spread

    def code(self, samples: Tensor) -> Tensor:
        values = dropout(self.standardised(samples), CORRUPTION, self.training)
        for encoder in self.encoders:
            values = encoder(values).relu()
        return values

    def forward(self, samples: Tensor) -> Tensor:
        logits: Tensor = self.head(self.code(samples))
        return logits


def train_autoencoder(samples: Tensor, labels: Tensor, *, steps: int) -> StackedAutoencoder:
    """Train a copy on each set of `samples` (copies, n, width). All share `labels` (n,)."""
    network = StackedAutoencoder(samples, int(labels.max()) + 1)
    pretrain(network, samples, steps // 4)

    def misclassification() -> Tensor:
        rows = torch.randint(len(labels), (BATCH,))
        return cross_entropy(network(samples[:, rows]).flatten(0, 1), labels[rows].repeat(len(samples)))

    _descend(network.parameters(), misclassification, steps)
    return network.eval()


def pretrain(network: StackedAutoencoder, samples: Tensor, steps: int) -> list[float]:
    """Teach each encoder in turn to rebuild its own input, without labels. Returns their last errors,
    as shares of their inputs' mean square."""
    errors = []
    values = network.standardised(samples)
    for encoder in network.encoders:
        with torch.no_grad():
            widths = len(values), encoder(values[:, :1]).shape[-1], values.shape[-1]
        pair = nn.Sequential(nn.Dropout(CORRUPTION), encoder, nn.ReLU(), Dense(*widths))

        def error(pair: nn.Module = pair, values: Tensor = values) -> Tensor:
            batch = minibatch(values, BATCH)
            return torch.square(pair(batch) - batch).mean() / batch.square().mean()

        errors.append(_descend(pair.parameters(), error, steps))
        with torch.no_grad():
            values = encoder(values).relu()
    return errors


def _descend(parameters: Iterable[nn.Parameter], loss: Callable[[], Tensor], steps: int) -> float:
    optimiser = torch.optim.AdamW(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, max(1, steps))
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return float(loss())
