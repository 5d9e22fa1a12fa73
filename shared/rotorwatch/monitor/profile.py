"""What commissioning learned of a machine's points, and its file."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError

from rotorwatch.config import Strict, first_problem
from rotorwatch.errors import InputError
from rotorwatch.monitor.bearing.baseline import BearingBaseline
from rotorwatch.operation.durable import write_whole
from rotorwatch.plant.schema import Machine, Role
from rotorwatch.signals.spectra import LINES
from rotorwatch.signals.units import Unit, conversion

MAX_PROFILE_BYTES = 256_000_000

Spectrum = Annotated[list[NonNegativeFloat], Field(min_length=LINES, max_length=LINES)]


class Phasor(Strict):
    """A mean complex line, and the RMS distance of single records from it."""

    real: float
    imag: float
    spread: NonNegativeFloat

    def __complex__(self) -> complex:
        return complex(self.real, self.imag)

    def scaled(self, factor: float) -> "Phasor":
        return Phasor(real=self.real * factor, imag=self.imag * factor, spread=self.spread * factor)


class Baseline(Strict):
    """A point's healthy running in one band of speed. Lines are peak amplitudes in the point's unit."""

    rpm: PositiveFloat
    lowest_rpm: PositiveFloat
    highest_rpm: PositiveFloat
    records: PositiveInt
    revolutions: PositiveInt
    """Of one window: at most 32."""
    windows: PositiveInt
    """Averaged in one record."""
    synchronous: bool
    """Whether a keyphasor gave the shaft's angle, so that lines stay exactly in place."""
    mean: Spectrum
    spread: Spectrum
    overall: NonNegativeFloat
    rms: NonNegativeFloat
    rms_spread: NonNegativeFloat
    one_x: Phasor | None = None
    two_x: Phasor | None = None
    bearing: BearingBaseline | None = None

    def scaled(self, factor: float) -> Self:
        levels = {name: getattr(self, name) * factor for name in ("overall", "rms", "rms_spread")}
        spectra = {name: [value * factor for value in getattr(self, name)] for name in ("mean", "spread")}
        parts = {
            name: part.scaled(factor)
            for name in ("one_x", "two_x", "bearing")
            if (part := getattr(self, name))
        }
        return self.model_copy(update=levels | spectra | parts)


class PointProfile(Strict):
    unit: Unit
    role: Role
    baselines: tuple[Baseline, ...] = ()
    slow_roll: Phasor | None = None
    """The 1X that the probe reads with the shaft barely turning: runout, not vibration."""
    position: float | None = None
    """An axial point's mean position."""
    position_spread: NonNegativeFloat = 0.0

    def in_unit(self, unit: Unit) -> "PointProfile":
        factor = conversion(self.unit, unit)
        if factor == 1:
            return self
        return PointProfile(
            unit=unit,
            role=self.role,
            baselines=tuple(baseline.scaled(factor) for baseline in self.baselines),
            slow_roll=self.slow_roll and self.slow_roll.scaled(factor),
            position=self.position and self.position * factor,
            position_spread=self.position_spread * factor,
        )


class Profile(Strict):
    """Never changes once made: a new baseline is a new profile, with a new `id`."""

    format: Literal[1] = 1
    machine: Machine
    points: dict[str, PointProfile]
    options: dict[str, Any] = Field(default_factory=dict)
    """The signal options that it was commissioned with."""

    @property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json(include={"points"}).encode()).hexdigest()[:12]

    def merged(self, newer: "Profile") -> "Profile":
        """`newer`, with this profile's points for those that it lacks."""
        return newer.model_copy(update={"points": self.points | newer.points})

    def without_references(self) -> Self:
        """Amplitudes only. An overhaul moves the keyphasor and the probes, which voids phase and runout."""
        points = {
            name: point.model_copy(
                update={
                    "slow_roll": None,
                    "position": None,
                    "baselines": tuple(
                        baseline.model_copy(update={"one_x": None, "two_x": None})
                        for baseline in point.baselines
                    ),
                }
            )
            for name, point in self.points.items()
        }
        return self.model_copy(update={"points": points})

    def save(self, path: Path | str) -> None:
        """Replace the file whole, so that a crash leaves the old profile or the new one."""
        try:
            write_whole(Path(path), self.model_dump_json(exclude_none=True).encode())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: Path | str) -> Self:
        path = Path(path)
        try:
            if path.stat().st_size > MAX_PROFILE_BYTES:
                raise InputError(f"{path}: larger than {MAX_PROFILE_BYTES // 1_000_000} MB")
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        except ValidationError as error:
            raise InputError(
                f"{path}: not a profile that this version reads: {first_problem(error)}"
            ) from error
