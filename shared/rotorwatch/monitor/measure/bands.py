"""What a profile knows of a point before any analyser: its speeds, its levels there, and its runout."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from rotorwatch.config import Strict


class Phasor(Strict):
    """A mean complex line, and the RMS distance of single records from it."""

    real: float
    imag: float
    spread: NonNegativeFloat

    @classmethod
    def of(cls, lines: Sequence[complex | None]) -> Self | None:
        """None where there are too few keyphased lines to tell that the phase repeats."""
        values = np.array([line for line in lines if line is not None])
        if len(values) < 3:
            return None
        mean, spread = values.mean(), values.std(ddof=1)
        return cls(real=mean.real, imag=mean.imag, spread=spread) if spread < abs(mean) else None

    def __complex__(self) -> complex:
        return complex(self.real, self.imag)

    def scaled(self, factor: float) -> "Phasor":
        return Phasor(real=self.real * factor, imag=self.imag * factor, spread=self.spread * factor)


class SpeedBand(Strict):
    """The speeds that a point was commissioned at, and its levels there in its unit."""

    rpm: PositiveFloat
    lowest_rpm: PositiveFloat
    highest_rpm: PositiveFloat
    records: PositiveInt
    overall: NonNegativeFloat
    rms: NonNegativeFloat
    rms_spread: NonNegativeFloat
    velocity_mm_s: NonNegativeFloat | None = None
    """A casing's, within ISO 20816's band."""
    velocity_spread_mm_s: NonNegativeFloat = 0.0
    load: dict[str, float] = Field(default_factory=dict)
    """The mean of each of the machine's `load_variables` that the records carried."""

    def scaled(self, factor: float) -> Self:
        return self.model_copy(
            update={name: getattr(self, name) * factor for name in ("overall", "rms", "rms_spread")}
        )
