"""What a user says about recordings."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from rotorwatch.config import Strict
from rotorwatch.formats.limits import MAX_RPM, MAX_SAMPLE_RATE_HZ
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.plant.schema import BearingType, MachineType, Name, Role
from rotorwatch.signals.units import Unit

DateOrder = Literal["dmy", "mdy"]
Rpm = Annotated[float, Field(ge=0.01, le=MAX_RPM)]
SampleRate = Annotated[float, Field(ge=0.01, le=MAX_SAMPLE_RATE_HZ)]
SamplesPerRev = Annotated[int, Field(ge=2, le=65536)]
PulsesPerRev = Annotated[int, Field(ge=1, le=4096)]


class SignalOptions(Strict):
    """Gives what a file does not state, and overrides what it does."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    rpm: Rpm | None = None
    sample_rate: SampleRate | None = None
    """In Hz."""
    samples_per_rev: SamplesPerRev | None = None
    unit: Unit | None = None
    scale: float | None = None
    """Units for each stored value, such as g per volt."""
    role: Role | None = None
    machine_type: MachineType | None = None
    bearing_type: BearingType | None = None
    bearing: RollingBearing | None = None
    rotation: Literal["ccw", "cw"] | None = None
    machine: Name | None = None
    point: Name | None = None
    """The name of a file's only signal."""
    channels: tuple[Name, ...] | None = None
    """The signals to read, where not all are wanted."""
    keyphasor: Name | None = None
    """The channel of once-a-turn pulses, where its name does not say so."""
    pulses_per_rev: PulsesPerRev | None = None
    """Of the keyphasor. Default: what the stated or rated speed shows."""
    date_order: DateOrder | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.bearing and self.bearing_type not in (None, "rolling"):
            raise ValueError(f"a rolling bearing is given, but the bearing type is {self.bearing_type}")
        if self.scale == 0:
            raise ValueError("scale must not be 0")
        return self

    def over(self, other: "SignalOptions") -> "SignalOptions":
        """These options, with `other`'s where these are silent."""
        stated = {name: value for name, value in self if value is not None}
        for rivals in (("sample_rate", "samples_per_rev"), ("bearing", "bearing_type")):
            if stated.keys() & rivals:
                stated |= {name: getattr(self, name) for name in rivals}
        if self.bearing_type == "rolling" and not self.bearing:
            del stated["bearing"]
        return other.model_copy(update=stated)
