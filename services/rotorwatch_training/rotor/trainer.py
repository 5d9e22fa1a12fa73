"""One adversarial training run: Eqs. 17-18 with a linear critic, or the ACGAN that it improves on."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from rotorwatch_training.rotor.networks import Discriminator, Generator


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's. It gives no penalty weight; 10 is usual."""

    iterations: int = 400
    """Generator updates."""
    critic_steps: int = 5
    batch: int = 32
    generator_rate: float = 1e-4
    discriminator_rate: float = 2e-4
    penalty: float = 10.0
    wasserstein: bool = True
    """False gives ACGAN's logistic source loss and no penalty."""
    multi_label: bool = False
    """One sigmoid a class instead of a softmax."""
    class_batch: int = 32
    """Samples behind the class loss. They cost far less than those under the penalty."""
    class_weight: float = 1.0
    anneal: bool = False
    """Whether the discriminator's rate falls to zero along a cosine."""


def train_gan(
    generator: Generator,
    discriminator: Discriminator,
    samples: Tensor,
    labels: Tensor,
    recipe: Recipe,
    on_iteration: Callable[[], None] = lambda: None,
) -> list[tuple[float, float]]:
    """Train both networks in place on samples (n, length) and float labels (n, classes).

    Returns the discriminator's and the generator's loss at each iteration.
    """
    class_loss = (
        functional.binary_cross_entropy_with_logits if recipe.multi_label else functional.cross_entropy
    )
    for_generator = torch.optim.Adam(generator.parameters(), recipe.generator_rate, (0.5, 0.9), fused=True)
    for_discriminator = torch.optim.Adam(
        discriminator.parameters(), recipe.discriminator_rate, (0.5, 0.99), fused=True
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(for_discriminator, recipe.iterations)
    generator.train()
    discriminator.train()
    losses = []
    for _ in range(recipe.iterations):
        for _ in range(recipe.critic_steps):
            rows = torch.randint(len(samples), (max(recipe.batch, recipe.class_batch),))
            real, wanted = samples[rows], labels[rows[: recipe.batch]]
            with torch.no_grad():
                fake = generator(wanted)
            scores, logits = discriminator(torch.cat([real, fake]))
            real_scores, fake_scores = scores[: recipe.batch], scores[len(real) :]
            loss = recipe.class_weight * class_loss(logits[: len(real)], labels[rows])
            if recipe.wasserstein:
                penalty = gradient_penalty(discriminator, real[: recipe.batch], fake)
                loss = loss + fake_scores.mean() - real_scores.mean() + recipe.penalty * penalty
            else:
                loss = (
                    loss + functional.softplus(fake_scores).mean() + functional.softplus(-real_scores).mean()
                )
            _step(for_discriminator, loss)
        scores, logits = discriminator(generator(wanted))
        fooling = -scores if recipe.wasserstein else functional.softplus(-scores)
        generator_loss = fooling.mean() + class_loss(logits, wanted)
        _step(for_generator, generator_loss)
        if recipe.anneal:
            schedule.step()
        losses.append((loss.item(), generator_loss.item()))
        on_iteration()
    generator.eval()
    discriminator.eval()
    return losses


def train_classifier(discriminator: Discriminator, samples: Tensor, labels: Tensor, recipe: Recipe) -> None:
    """The ablation: the discriminator's steps of `train_gan`, with the multi-label class loss alone."""
    optimiser = torch.optim.Adam(discriminator.parameters(), recipe.discriminator_rate, (0.5, 0.99))
    steps = recipe.iterations * recipe.critic_steps
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows = torch.randint(len(samples), (recipe.class_batch,))
        _, logits = discriminator(samples[rows])
        _step(optimiser, functional.binary_cross_entropy_with_logits(logits, labels[rows]))
        schedule.step()
    discriminator.eval()


def gradient_penalty(discriminator: Discriminator, real: Tensor, fake: Tensor) -> Tensor:
    """Eq. 8's last term: how far the critic's slope is from 1 between real and generated samples."""
    between = torch.lerp(fake, real, torch.rand(len(real), 1)).requires_grad_()
    (slope,) = torch.autograd.grad(discriminator(between)[0].sum(), between, create_graph=True)
    penalty: Tensor = ((slope.norm(dim=1) - 1) ** 2).mean()
    return penalty


def _step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()
