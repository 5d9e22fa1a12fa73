"""What commissioning learned of a machine's points, and its file."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator
from pydantic_core import to_json

from rotorwatch.config import Strict, first_problem
from rotorwatch.errors import InputError
from rotorwatch.monitor.analyser import Analyser, Learned
from rotorwatch.monitor.bearing.analyser import BearingAnalyser
from rotorwatch.monitor.bearing.baseline import BearingBaseline
from rotorwatch.monitor.measure.bands import Phasor, SpeedBand
from rotorwatch.monitor.position.analyser import PositionAnalyser, PositionBaseline
from rotorwatch.monitor.profile_migration import from_format_1
from rotorwatch.monitor.rotor.analyser import RotorAnalyser
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.monitor.wideband.analyser import WidebandAnalyser
from rotorwatch.monitor.wideband.baseline import WidebandBaseline
from rotorwatch.operation.durable import write_whole
from rotorwatch.plant.schema import Machine, Point, Role
from rotorwatch.signals.units import Unit, conversion, quantity

MAX_PROFILE_BYTES = 256_000_000
ANALYSERS: dict[str, type[Analyser]] = {
    "bearing": BearingAnalyser,
    "wideband": WidebandAnalyser,
    "rotor": RotorAnalyser,
    "position": PositionAnalyser,
}
"""Each by the field of `PointProfile` that it owns. Among faults of one grade, the first one's lead."""


class PointProfile(Strict):
    unit: Unit
    role: Role
    bands: tuple[SpeedBand, ...] = ()
    """The fullest first."""
    slow_roll: Phasor | None = None
    """The 1X that the probe reads with the shaft barely turning: runout, not vibration."""
    rotor: tuple[RotorBaseline, ...] = ()
    bearing: tuple[BearingBaseline | None, ...] = ()
    wideband: tuple[WidebandBaseline | None, ...] = ()
    position: tuple[PositionBaseline | None, ...] = ()

    @model_validator(mode="after")
    def _one_for_each_band(self) -> Self:
        counts = {len(self.rotor), *(len(part) for name in ANALYSERS if (part := getattr(self, name)))}
        if self.role != "axial" and counts != {len(self.bands)}:
            raise ValueError("each analyser needs a baseline for each band")
        return self

    def fits(self, point: Point) -> bool:
        return (quantity(self.unit), self.role) == (quantity(point.unit), point.acts_as)

    def in_unit(self, unit: Unit) -> Self:
        factor = conversion(self.unit, unit)
        bands, slow_roll = (
            tuple(band.scaled(factor) for band in self.bands),
            self.slow_roll and self.slow_roll.scaled(factor),
        )
        return (
            self._changed(lambda part: part.scaled(factor), unit=unit, bands=bands, slow_roll=slow_roll)
            if factor != 1
            else self
        )

    def without_references(self) -> Self:
        return self._changed(lambda part: part.without_references(), slow_roll=None)

    def _changed(self, change: Callable[[Learned], Learned | None], **fields: object) -> Self:
        parts = {name: tuple(part and change(part) for part in getattr(self, name)) for name in ANALYSERS}
        return self.model_copy(update=parts | fields)


class Profile(Strict):
    """Never changes once made: a new baseline is a new profile, with a new `id`."""

    format: Literal[2] = 2
    machine: Machine
    points: dict[str, PointProfile]
    options: dict[str, Any] = Field(default_factory=dict)
    """The signal options that it was commissioned with."""
    known_as: str | None = Field(default=None, pattern=r"^[0-9a-f]{12}$")
    """The id that it had in an earlier format or with other names, and keeps."""

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, given: Any) -> Any:
        return from_format_1(given) if isinstance(given, dict) and given.get("format") == 1 else given

    @property
    def id(self) -> str:
        return self.known_as or hashlib.sha256(to_json(self.points, exclude_none=True)).hexdigest()[:12]

    def with_points(self, points: dict[str, PointProfile]) -> Self:
        return self.model_copy(update={"points": points, "known_as": None})

    def without_references(self) -> Self:
        """Amplitudes only. An overhaul moves the keyphasor and the probes, which voids phase and runout."""
        return self.with_points({name: point.without_references() for name, point in self.points.items()})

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
