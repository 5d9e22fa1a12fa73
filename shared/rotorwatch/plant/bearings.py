"""Rolling-bearing geometry: fault orders from a catalogue name, from dimensions, or as given."""

import math
import re
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, model_validator

from rotorwatch.config import Strict

MAX_ELEMENTS = 200
ORDER_NAMES = ("bpfo", "bpfi", "bsf", "ftf")
# Makers' tables often list the ball defect rate, 2 x BSF, under the name BSF. The ball-pass orders fix
# the fastest possible spin, so a value near twice that can only be the defect rate.
DOUBLED_SPIN = (1.7, 2.2)
FASTEST_CAGE = 4.0
"""A planet's cage, as an order of its carrier. A larger FTF is in Hz."""
NOT_IN_HZ = (
    "bearing orders are BPFO,BPFI,BSF,FTF as multiples of shaft speed, not in Hz, and FTF is the least"
)

Order = Annotated[float, Field(gt=0, le=MAX_ELEMENTS)]


class BearingDimensions(Strict):
    """One row of rolling elements, in a bearing whose inner ring turns."""

    elements: int = Field(ge=3, le=MAX_ELEMENTS)
    element_diameter_mm: PositiveFloat
    pitch_diameter_mm: PositiveFloat
    contact_angle_deg: float = Field(0.0, ge=0, le=90)

    @model_validator(mode="after")
    def _elements_fit(self) -> Self:
        if self.element_diameter_mm > self.pitch_diameter_mm * math.sin(math.pi / self.elements):
            raise ValueError(
                f"{self.elements} elements of {self.element_diameter_mm:g} mm do not fit "
                f"on a pitch diameter of {self.pitch_diameter_mm:g} mm"
            )
        return self

    def orders(self) -> dict[str, float]:
        size = self.element_diameter_mm / self.pitch_diameter_mm
        ratio = size * math.cos(math.radians(self.contact_angle_deg))
        return {
            "bpfo": self.elements * (1 - ratio) / 2,
            "bpfi": self.elements * (1 + ratio) / 2,
            "bsf": (1 - ratio**2) / (2 * size),
            "ftf": (1 - ratio) / 2,
        }


# Elements, their diameter and the pitch diameter in mm, and the contact angle in degrees. Makers differ in
# what they put inside one designation, so the list keeps to bearings whose insides are published. They are
# second-hand, from public code that quotes each rig's description.
CATALOGUE = {
    "6203": (8, 6.746, 28.499, 0.0),  # SKF, the fan end of Case Western Reserve University's rig
    "6205": (9, 7.940, 39.040, 0.0),  # SKF, the drive end of the same rig
    "UER204": (8, 7.92, 34.55, 0.0),  # LDK, the XJTU-SY rig
    "ZA-2115": (16, 8.407, 71.501, 15.17),  # Rexnord, the IMS rig; one of its two rows
}


_MAKERS = r"SKF|FAG|INA|NSK|NTN|SNR|KOYO|NACHI|TIMKEN|ZKL|NKE|LDK|REXNORD"
_SEALS_AND_CLEARANCES = r"2?(RS[1HLR]?|RZ|ZR?)|ZZ|DDU?|VV|L?L[UBH]|2NSE|C[2-5MN]|JEM"


def spellings(designation: str) -> list[str]:
    """A designation as catalogues may hold it, the most exact first: as given, without the codes of seals
    and clearance, and then without its maker. Any other letter makes it another bearing."""
    whole = re.sub(r"[\s./_-]", "", designation.upper()[:120])
    plain = re.sub(rf"(?<=\d{{3}})({_SEALS_AND_CLEARANCES}){{1,4}}$", "", whole)
    return [whole, plain, *(re.sub(rf"^({_MAKERS})|({_MAKERS})$", "", each) for each in (whole, plain))]


def catalogue_dimensions(designation: str) -> BearingDimensions:
    for name, values in CATALOGUE.items():
        if spellings(name)[0] in spellings(designation):
            return BearingDimensions.model_validate(
                dict(zip(BearingDimensions.model_fields, values, strict=True))
            )
    raise ValueError(
        f"bearing {designation!r:.40} is not in the catalogue ({', '.join(CATALOGUE)}); "
        "give its orders BPFO,BPFI,BSF,FTF or its dimensions, or add it to a bearing_catalogue"
    )


class RollingBearing(Strict):
    """Fault frequencies as orders of the shaft. `bsf` is the plain spin order.

    Validates from a catalogue name, from the four orders (a mapping, a sequence or a text with commas)
    or from the fields of `BearingDimensions`. It always dumps as the four orders.
    """

    bpfo: Order
    bpfi: Order
    bsf: Order
    ftf: Order

    @model_validator(mode="before")
    @classmethod
    def _as_orders(cls, value: Any) -> Any:
        if isinstance(value, str) and "," in value:
            value = value.split(",")
        if isinstance(value, str | int):
            return catalogue_dimensions(str(value)).orders()
        if isinstance(value, list | tuple):
            if len(value) != len(ORDER_NAMES):
                raise ValueError(f"a bearing has four orders, BPFO,BPFI,BSF,FTF, not {len(value)}")
            return dict(zip(ORDER_NAMES, value, strict=True))
        if not isinstance(value, dict):
            raise ValueError("a bearing is a catalogue name, four orders or its dimensions")
        value = {str(key).lower(): item for key, item in value.items()}
        if value.keys() & BearingDimensions.model_fields.keys():
            return BearingDimensions.model_validate(value).orders()
        return value

    @property
    def is_planet(self) -> bool:
        """Whether its rings part at another speed than the shaft's. If not, BPFO and BPFI add up to the
        number of elements, and the cage has the share of one or the other."""
        elements = self.bpfo + self.bpfi
        return all(abs(order / elements / self.ftf - 1) > 0.08 for order in (self.bpfo, self.bpfi))

    def is_in_hz(self, rpm: float | None) -> bool:
        """Whether what would pass for a planet's orders are an ordinary bearing's Hz at this speed."""
        return bool(rpm and self.ftf >= 1 and 0.33 < self.ftf / (rpm / 60) < 0.5)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.ftf > FASTEST_CAGE or self.bpfo <= self.ftf:
            raise ValueError(NOT_IN_HZ)
        if self.bpfo > self.bpfi:
            raise ValueError("BPFO is above BPFI; the sequence is BPFO,BPFI,BSF,FTF")
        ratio = (self.bpfi - self.bpfo) / (self.bpfi + self.bpfo)
        if not self.is_planet and DOUBLED_SPIN[0] < self.bsf * 2 * ratio / (1 - ratio**2) < DOUBLED_SPIN[1]:
            self.__dict__["bsf"] = self.bsf / 2  # the model is frozen, but nobody holds it yet
        return self
