"""The paper's training steps: virtual samples, a first IACWGAN-GP that generates, a second that diagnoses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator as Random
from rich.progress import Progress
from torch import Tensor, nn

from rotorwatch.monitor.rotor.analyser import CLASSES
from rotorwatch.monitor.rotor.features import FEATURES, FEATURES_NAME
from rotorwatch_training.export import export
from rotorwatch_training.rotor.networks import SHIPPED_SIZE, Discriminator, Generator, unrolled
from rotorwatch_training.rotor.trainer import Recipe, train_classifier, train_gan
from rotorwatch_training.rotor.virtual_machines import VirtualMachine
from rotorwatch_training.rotor.virtual_samples import Labelled, virtual_samples

GENERATED_SHARE = 0.05
"""Of the second stage's samples. They blur the narrow gaps between classes, so more cost accuracy."""
REAL_SHARE = 0.1
"""What a site's few labelled records are repeated up to."""
HELD_OUT = 0.08
"""Of the virtual machines, for calibration."""

_RECIPE = Recipe(
    generator_rate=1e-3,
    discriminator_rate=2e-3,
    multi_label=True,
    class_batch=384,
    class_weight=300.0,
    anneal=True,
)


@dataclass(frozen=True)
class Effort:
    machines: int = 9_000
    generation_iterations: int = 400
    diagnosis_iterations: int = 5_500

    def scaled(self, share: float) -> "Effort":
        return Effort(*(max(round(count * share), 2) for count in vars(self).values()))


class Calibrated(nn.Module):
    """The discriminator's class head alone: one sigmoid a fault, with Platt's scaling."""

    def __init__(self, discriminator: Discriminator) -> None:
        super().__init__()
        self.logits = nn.Sequential(unrolled(discriminator.trunk), discriminator.classifier).requires_grad_(
            False
        )
        self.slope, self.shift = (
            nn.Parameter(torch.ones(len(CLASSES))),
            nn.Parameter(torch.zeros(len(CLASSES))),
        )

    def forward(self, features: Tensor) -> Tensor:
        return torch.sigmoid(self.logits(features) * self.slope + self.shift)

    def fit(self, features: Tensor, labels: Tensor) -> None:
        logits = self.logits(features)
        optimiser = torch.optim.Adam([self.slope, self.shift], 0.01)
        for _ in range(200):
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(
                logits * self.slope + self.shift, labels
            ).backward()
            optimiser.step()


def train(
    out: Path,
    *,
    seed: int,
    effort: Effort,
    progress: Progress,
    new_machine: Callable[[Random], VirtualMachine] = VirtualMachine.random,
    real: Labelled | None = None,
    gan: bool = True,
) -> float:
    """Write the model. Returns the share of held-out virtual records in which every class is right."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    machines = progress.track(range(effort.machines), description="Virtual samples")
    parts = [virtual_samples(new_machine(rng), rng) for _ in machines]
    cut = max(int(HELD_OUT * len(parts)), 1)
    held_out, held_out_labels = map(torch.from_numpy, Labelled.joined(parts[:cut]))
    parts = parts[cut:]
    if real is not None:
        parts += [real] * max(int(REAL_SHARE * sum(len(part.labels) for part in parts) / len(real.labels)), 1)
    features, labels = map(torch.from_numpy, Labelled.joined(parts))

    def stage(
        name: str, iterations: int, samples: Tensor, classes: Tensor
    ) -> tuple[Generator, Discriminator]:
        networks = (
            Generator(FEATURES, len(CLASSES), SHIPPED_SIZE),
            Discriminator(FEATURES, len(CLASSES), SHIPPED_SIZE),
        )
        task = progress.add_task(name, total=iterations)
        train_gan(
            *networks,
            samples,
            classes,
            replace(_RECIPE, iterations=iterations),
            lambda: progress.advance(task),
        )
        return networks

    if gan:
        generator, _ = stage("Generation module", effort.generation_iterations, features, labels)
        wanted = labels[torch.randint(len(labels), (int(GENERATED_SHARE * len(labels)) + 1,))]
        with torch.no_grad():
            generated = torch.cat([generator(some) for some in wanted.split(4096)])
        mixed = torch.cat([features, generated]), torch.cat([labels, wanted])
        _, discriminator = stage("Diagnosis module", effort.diagnosis_iterations, *mixed)
    else:
        discriminator = Discriminator(FEATURES, len(CLASSES), SHIPPED_SIZE)
        train_classifier(
            discriminator, features, labels, replace(_RECIPE, iterations=effort.diagnosis_iterations)
        )
    model = Calibrated(discriminator)
    model.fit(held_out, held_out_labels)
    export(model, held_out[:2000], out, features=FEATURES_NAME, classes=CLASSES, metadata={"seed": str(seed)})
    with torch.no_grad():
        return float(((model(held_out) > 0.5) == held_out_labels.bool()).all(dim=1).float().mean())
