"""What the rotor analyser learns: a point's healthy order spectrum, and its 1X and 2X vectors."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt

from rotorwatch.monitor.analyser import Learned
from rotorwatch.monitor.measure.bands import Phasor
from rotorwatch.monitor.measure.healthy import Record
from rotorwatch.monitor.measure.measurement import window_shape
from rotorwatch.signals.spectra import LINES, Amplitudes

Spectrum = Annotated[list[NonNegativeFloat], Field(min_length=LINES, max_length=LINES)]


class RotorBaseline(Learned):
    """Lines are peak amplitudes in the point's unit."""

    revolutions: PositiveInt
    """Of one window: at most 32."""
    windows: PositiveInt
    """Averaged in one record."""
    synchronous: bool
    """Whether a keyphasor gave the shaft's angle, so that lines stay exactly in place."""
    mean: Spectrum
    spread: Spectrum
    one_x: Phasor | None = None
    two_x: Phasor | None = None

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        spectra = np.array([record.amplitudes for record in records])
        ((commonest, _),) = Counter(record.revolutions for record in records).most_common(1)
        revolutions, windows = window_shape(commonest)
        return cls(
            revolutions=revolutions,
            windows=windows,
            synchronous=all(record.synchronous for record in records),
            mean=_short(spectra.mean(axis=0)),
            spread=_short(spectra.std(axis=0, ddof=min(len(records) - 1, 1))),
            one_x=Phasor.of([record.one_x for record in records]),
            two_x=Phasor.of([record.two_x for record in records]),
        )

    def scaled(self, factor: float) -> Self:
        spectra = {name: [value * factor for value in getattr(self, name)] for name in ("mean", "spread")}
        vectors = {name: part.scaled(factor) for name in ("one_x", "two_x") if (part := getattr(self, name))}
        return self.model_copy(update=spectra | vectors)

    def without_references(self) -> Self:
        return self.model_copy(update={"one_x": None, "two_x": None})


def _short(values: Amplitudes) -> list[float]:
    """Four digits are more than a baseline knows, and keep the file small."""
    return [float(f"{value:.4g}") for value in values.tolist()]
