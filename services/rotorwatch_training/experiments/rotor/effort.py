"""How much computing a reproduction spends."""

from dataclasses import dataclass

from rotorwatch_training.rotor.networks import PAPER_SIZE, Size
from rotorwatch_training.rotor.trainer import Recipe


@dataclass(frozen=True)
class Effort:
    size: Size
    iterations: int
    """Of the generation module."""
    updates: int
    """Of each classifier, at most."""
    seeds: int
    records: int
    """Of each class on a simulated machine."""
    haste: float = 1.0
    """The learning rates over the paper's."""

    def recipe(self, iterations: int, *, wasserstein: bool = True) -> Recipe:
        return Recipe(
            iterations=iterations,
            wasserstein=wasserstein,
            generator_rate=self.haste * Recipe.generator_rate,
            discriminator_rate=self.haste * Recipe.discriminator_rate,
        )


AS_PUBLISHED = Effort(PAPER_SIZE, iterations=400, updates=2000, seeds=10, records=100)
QUICK = Effort(
    Size(16, (8, 16, 32), (2, 2, 2), dropout=0.0), iterations=300, updates=300, seeds=1, records=40, haste=8.0
)
