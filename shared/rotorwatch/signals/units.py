"""Units of vibration and the detector that each is read with."""

from typing import Literal

Unit = Literal["um", "mil", "mm/s", "in/s", "g", "m/s2"]
Quantity = Literal["displacement", "velocity", "acceleration"]
Detector = Literal["pp", "rms"]

PROBE_V_PER_UM = 7.87e-3
"""An eddy-current probe's 200 mV a mil."""

# A unit's quantity, and its size in that quantity's base unit.
_UNITS: dict[Unit, tuple[Quantity, float]] = {
    "um": ("displacement", 1.0),
    "mil": ("displacement", 25.4),
    "mm/s": ("velocity", 1.0),
    "in/s": ("velocity", 25.4),
    "g": ("acceleration", 9.80665),
    "m/s2": ("acceleration", 1.0),
}
BASE_UNITS: dict[Quantity, Unit] = {"displacement": "um", "velocity": "mm/s", "acceleration": "m/s2"}


def quantity(unit: Unit) -> Quantity:
    return _UNITS[unit][0]


def detector(unit: Unit) -> Detector:
    """Peak-to-peak for displacement, RMS for velocity and acceleration."""
    return "pp" if quantity(unit) == "displacement" else "rms"


def detector_gain(unit: Unit) -> float:
    """What the unit's detector reads on a tone of peak amplitude 1."""
    return 2.0 if detector(unit) == "pp" else 0.5**0.5


def conversion(source: Unit, target: Unit) -> float:
    """The factor that turns a value in `source` into `target`, a unit of the same quantity."""
    if quantity(source) != quantity(target):
        raise ValueError(f"{source} is {quantity(source)} and {target} is {quantity(target)}")
    return _UNITS[source][1] / _UNITS[target][1]
