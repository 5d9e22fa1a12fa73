"""A plant is machines; a machine is a train of casings on shafts, watched by points."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    PositiveFloat,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from rotorwatch.config import Strict
from rotorwatch.plant.bearings import NOT_IN_HZ, RollingBearing
from rotorwatch.plant.own_bearings import with_own_bearings
from rotorwatch.signals.units import Unit, quantity

Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120, pattern=r"^[^\x00-\x1f]*$")
]
Count = Annotated[int, Field(ge=1, le=2000)]
Role = Literal["radial", "axial", "casing"]
MachineType = Literal["compressor", "turbine", "pump", "fan", "motor", "generator", "gearbox"]
BearingType = Literal["plain", "tilting_pad", "rolling"]


class Part(Strict):
    """Names may be typed as bare numbers, and an optional key left empty is not given."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
        return {key: value for key, value in given.items() if value is not None or key not in optional}


class Limits(Part):
    """The rack's setpoints in the point's unit. An axial point's hold either side of zero."""

    alert: PositiveFloat
    danger: PositiveFloat
    detector: Literal["pk", "rms"] | None = None
    """Of velocity and acceleration. A rack's peak is the RMS times the root of two."""

    @field_validator("detector", mode="before")
    @classmethod
    def _as_typed(cls, given: object) -> object:
        return given.strip().lower().replace("peak", "pk") if isinstance(given, str) else given

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.danger < self.alert:
            raise ValueError("danger is below alert")
        return self


class Shaft(Part):
    """A shaft has a rated speed of its own, or follows the shaft that drives it by `ratio` or `teeth`."""

    name: Name = "main"
    rpm: PositiveFloat | None = None
    driven_by: Name | None = None
    ratio: PositiveFloat | None = None
    teeth: tuple[Count, Count] | None = None
    """The driver's and its own."""
    drive: Literal["gear", "belt"] | None = None
    variable_speed: bool = False
    """Anything from `min_operating_rpm` up is steady running, for every shaft of its train."""
    rotation: Literal["ccw", "cw"] | None = None
    """Seen from the driver. Precession is not judged without it."""
    first_critical_rpm: PositiveFloat | None = None
    min_operating_rpm: PositiveFloat | None = None
    """Below this it is starting or stopping. Default: 70 % of rated, or 30 % at variable speed."""

    @property
    def over_driver(self) -> float | None:
        """Its speed over that of the shaft that drives it."""
        return self.teeth[0] / self.teeth[1] if self.teeth else self.ratio

    @model_validator(mode="after")
    def _geared_or_not(self) -> Self:
        if (self.driven_by is None) != (self.over_driver is None):
            raise ValueError("driven_by and ratio go together, or driven_by and teeth")
        if self.teeth and self.ratio and abs(self.ratio * self.teeth[1] / self.teeth[0] - 1) > 0.01:
            raise ValueError("ratio is not the first of teeth over the second: [the driver's, its own]")
        if self.drive == "belt" and (self.teeth or not self.driven_by):
            raise ValueError("a belt drive takes driven_by and ratio")
        if self.driven_by and self.rpm:
            raise ValueError("a driven shaft takes its speed from ratio, not rpm")
        return self


class Casing(Part):
    """One unit of the train."""

    name: Name
    type: MachineType | None = None
    shaft: Name | None = None
    bearing_type: BearingType | None = None
    power_kw: PositiveFloat | None = None
    foundation: Literal["rigid", "flexible"] = "flexible"
    vanes: Annotated[Count, Field(ge=2)] | None = None
    """A pump's vanes or a fan's blades."""
    poles: Annotated[int, Field(ge=2, le=200, multiple_of=2)] | None = None
    """A motor's poles, not pairs of them."""


class Point(Part):
    """One sensor. Casing and shaft may be left out where the machine has only one."""

    name: Name
    unit: Unit = "um"
    role: Role | None = None
    """Default: radial for displacement, else casing."""
    casing: Name | None = None
    shaft: Name | None = None
    """Where it differs from the casing's, as on a gearbox."""
    location: Name | None = None
    """The bearing it sits at, such as "drive end"."""
    angle_deg: float | None = None
    """The probe's angle from top dead centre, counter-clockwise seen from the driver."""
    bearing_type: BearingType | None = None
    bearing: RollingBearing | None = None
    limits: Limits | None = None
    gap_range_v: tuple[float, float] = (-16.75, -2.75)
    sensitivity: float = Field(default=1.0, ge=0.25, le=4)
    """Its tolerances are divided by this: 0.5 suits a noisy point. Limits ignore it."""

    @property
    def acts_as(self) -> Role:
        return self.role or ("radial" if quantity(self.unit) == "displacement" else "casing")

    @property
    def assumes_peak(self) -> bool:
        """Whether its setpoints leave out their detector. Peak is the cautious guess: it alerts sooner."""
        return bool(self.limits and not self.limits.detector and quantity(self.unit) != "displacement")

    @model_validator(mode="after")
    def _detector_applies(self) -> Self:
        if self.limits and self.limits.detector and quantity(self.unit) == "displacement":
            raise ValueError("limits.detector is for velocity and acceleration; displacement is peak-to-peak")
        return self


class Pair(Part):
    """Two radial probes at one bearing. Without angles, X is 45 degrees right of top and Y 45 left."""

    x: Name
    y: Name


class Machine(Part):
    name: Name
    description: Annotated[str, StringConstraints(max_length=500, pattern=r"^[^\x00]*$")] = ""
    shafts: tuple[Shaft, ...] = Field(default_factory=lambda: (Shaft(),), min_length=1, max_length=32)
    casings: tuple[Casing, ...] = ()
    """In train order, driver first. A coupling lies between neighbours."""
    points: tuple[Point, ...] = Field(min_length=1, max_length=1024)
    pairs: tuple[Pair, ...] = ()
    trip_multiply: float = Field(default=1.0, ge=1, le=10)
    """The rack's factor on its setpoints during a start or stop."""
    load_variables: tuple[Name, ...] = Field(default=("load_percent",), max_length=3)
    """The process values that the baseline follows, where captures carry them."""

    def point(self, name: str) -> Point:
        return {point.name: point for point in self.points}[name]

    def casing_of(self, point: Point) -> Casing | None:
        if point.casing is None:
            return self.casings[0] if len(self.casings) == 1 else None
        return next(casing for casing in self.casings if casing.name == point.casing)

    def shaft_of(self, point: Point) -> Shaft:
        casing = self.casing_of(point)
        name = point.shaft or (casing and casing.shaft) or self.shafts[0].name
        return next(shaft for shaft in self.shafts if shaft.name == name)

    def bearing_type_of(self, point: Point) -> BearingType | None:
        casing = self.casing_of(point)
        return "rolling" if point.bearing else point.bearing_type or (casing.bearing_type if casing else None)

    def drive_of(self, shaft: Shaft) -> tuple[Shaft, float]:
        """The shaft at the head of this one's gear train, and this one's speed as a multiple of it."""
        by_name = {s.name: s for s in self.shafts}
        ratio = 1.0
        for _ in self.shafts:
            if shaft.driven_by is None or shaft.over_driver is None:
                return shaft, ratio
            ratio, shaft = ratio * shaft.over_driver, by_name[shaft.driven_by]
        raise ValueError("shafts drive each other in a circle")

    def speed_ratio(self, shaft: Shaft, reference: Shaft) -> float | None:
        """One shaft's speed over another's, or None where no gears join them."""
        (head, ratio), (reference_head, reference_ratio) = self.drive_of(shaft), self.drive_of(reference)
        return ratio / reference_ratio if head.name == reference_head.name else None

    def varies_speed(self, shaft: Shaft) -> bool:
        return any(other.variable_speed and self.speed_ratio(other, shaft) for other in self.shafts)

    def least_rpm(self, shaft: Shaft) -> float | None:
        """Its `min_operating_rpm`, or what follows from that of a shaft of its train."""
        for other in (shaft, *self.shafts):
            if other.min_operating_rpm and (ratio := self.speed_ratio(shaft, other)):
                return other.min_operating_rpm * ratio
        return None

    def rated_rpm(self, shaft: Shaft) -> float | None:
        head, ratio = self.drive_of(shaft)
        return head.rpm and head.rpm * ratio

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        shafts = _unique("shaft", (s.name for s in self.shafts))
        casings = _unique("casing", (c.name for c in self.casings))
        _unique("point", (p.name for p in self.points))
        _known("shaft", shafts, [s.driven_by for s in self.shafts])
        _known("shaft", shafts, [c.shaft for c in self.casings] + [p.shaft for p in self.points])
        _known("casing", casings, [p.casing for p in self.points])
        paired = _unique("paired point", (name for pair in self.pairs for name in (pair.x, pair.y)))
        _known("radial point", {p.name for p in self.points if p.acts_as == "radial"}, paired)
        for shaft in self.shafts:
            self.drive_of(shaft)
        for point in self.points:
            casing = self.casing_of(point)
            if len(self.shafts) > 1 and not (point.shaft or (casing and casing.shaft)):
                raise ValueError(f"point {point.name} needs a shaft, or a casing that has one")
            if point.bearing and point.bearing.is_in_hz(self.rated_rpm(self.shaft_of(point))):
                raise ValueError(f"point {point.name}: {NOT_IN_HZ}")
        return self


class Plant(Part):
    site: Name = "plant"
    mains_hz: Literal[50, 60] | None = None
    """Unstated, both are suspects."""
    machines: tuple[Machine, ...] = Field(min_length=1)

    def machine(self, name: str) -> Machine:
        return {machine.name: machine for machine in self.machines}[name]

    @model_validator(mode="before")
    @classmethod
    def _with_own_bearings(cls, given: object, info: ValidationInfo) -> object:
        """Only a plant that comes from a file may name another file."""
        folder = (info.context or {}).get("folder")
        return with_own_bearings(given, folder) if folder else given

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        _unique("machine", (m.name for m in self.machines))
        return self


def _unique(kind: str, names: Iterable[str]) -> set[str]:
    counts = Counter(names)
    for name, count in counts.items():
        if count > 1:
            raise ValueError(f"{kind} {name} is given twice")
    return set(counts)


def _known(kind: str, known: set[str], names: Iterable[str | None]) -> None:
    for name in names:
        if name is not None and name not in known:
            raise ValueError(f"there is no {kind} named {name}")
