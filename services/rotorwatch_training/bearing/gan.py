"""WGAN-GN (the bearing paper's Eqs. 12-14), and the GAN and WGAN that it is compared with."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from rotorwatch_training.bearing.networks import CRITIC_WIDTHS, GENERATOR_WIDTHS, NOISE, minibatch, perceptron

Method = Literal["GAN", "WGAN", "WGAN-GN"]

BATCH = 32
LEARNING_RATE = 1e-3
BETAS = (0.5, 0.9)
WEIGHT_CLIP = 0.05  # WGAN's bound on the critic's weights


def normalised_score(critic: nn.Module, samples: Tensor) -> Tensor:
    """Eq. 12: D / (|grad D| + |D|), whose slope is at most 1 for any piecewise linear critic."""
    if not samples.requires_grad:
        samples = samples.detach().requires_grad_()
    score: Tensor = critic(samples)
    (slope,) = torch.autograd.grad(score.sum(), samples, create_graph=True)
    return score / (torch.sqrt(slope.square().sum(-1, keepdim=True) + 1e-12) + score.abs())


def generate(samples: Tensor, count: int, *, method: Method, steps: int) -> Tensor:
    """Train one generator on each set of `samples` (sets, n, width), and draw `count` from each."""
    sets, _, width = samples.shape
    centre = samples.mean(dim=1, keepdim=True)
    spread = (samples - centre).std(dim=(1, 2), keepdim=True) + 1e-9
    real = (samples - centre) / spread
    generator = perceptron(sets, (NOISE, *GENERATOR_WIDTHS, width))
    critic = perceptron(sets, (width, *CRITIC_WIDTHS, 1))
    generator_optimiser, critic_optimiser = (
        torch.optim.Adam(network.parameters(), LEARNING_RATE, BETAS, fused=True)
        for network in (generator, critic)
    )

    def penalty(batch: Tensor, sign: Tensor | float) -> Tensor:
        """Falls as the critic scores `batch` toward `sign`: Eq. 9, 10 or 13."""
        score = normalised_score(critic, batch) if method == "WGAN-GN" else critic(batch)
        losses = softplus(-sign * score) if method == "GAN" else -sign * score
        return losses.mean(dim=1).sum()

    signs = torch.tensor([1.0, -1.0]).repeat_interleave(BATCH)[:, None]
    for _ in range(steps):
        fake = generator(torch.randn(sets, BATCH, NOISE))
        critic_optimiser.zero_grad()
        both = torch.cat([minibatch(real, BATCH), fake.detach()], dim=1)
        penalty(both, signs).backward(inputs=list(critic.parameters()))
        critic_optimiser.step()
        if method == "WGAN":
            for parameter in critic.parameters():
                parameter.data.clamp_(-WEIGHT_CLIP, WEIGHT_CLIP)
        generator_optimiser.zero_grad()
        penalty(fake, 1.0).backward(inputs=list(generator.parameters()))  # Eq. 14
        generator_optimiser.step()

    with torch.no_grad():
        generated: Tensor = generator(torch.randn(sets, count, NOISE)) * spread + centre
    return generated.clamp(samples.amin(dim=1, keepdim=True), samples.amax(dim=1, keepdim=True))
