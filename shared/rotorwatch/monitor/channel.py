"""A point with all that the plant description and its profile say about it, worked out once."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.monitor import operating_state
from rotorwatch.monitor.grading import LevelLimits
from rotorwatch.monitor.measurement import window_shape
from rotorwatch.monitor.operating_state import Regime
from rotorwatch.monitor.profile import Baseline, PointProfile
from rotorwatch.monitor.reading import Basis, FaultType, State
from rotorwatch.monitor.rotor.absolute import Rules
from rotorwatch.monitor.rotor.reference import Sensor, baseline_row
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.signals.orbits import DEFAULT_ANGLES_DEG, circle_weights
from rotorwatch.signals.units import Unit, conversion, detector, detector_gain, quantity

SURGE_REVOLUTIONS = 16
WHIRL_REVOLUTIONS = 8
"""The least that resolve a line in each fault's range from DC and from 1X."""
_BASE_UNITS: dict[str, Unit] = {"displacement": "um", "velocity": "mm/s", "acceleration": "m/s2"}


@dataclass(slots=True, eq=False)
class Plan:
    """How a record is judged. Steady running within a baseline has a `reference`; the rest, `rules`."""

    regime: Regime
    basis: Basis
    baseline: Baseline | None
    """The one that holds at this speed."""
    reference: NDArray[np.float32] | None
    rules: Rules | None
    not_assessed: tuple[FaultType, ...]
    note: str | None
    state: State = field(init=False)
    """Of a reading with no fault."""

    def __post_init__(self) -> None:
        self.state = "healthy" if self.regime == "steady" else "transient"


class Pairing(NamedTuple):
    """`own` times this probe's line, plus `other` times its partner's, is the forward circle."""

    partner: str
    own: complex
    other: complex


class Channel:
    def __init__(
        self,
        machine: Machine,
        point: Point,
        learned: PointProfile | None,
        profile_id: str | None,
        unlearned: Basis,
    ) -> None:
        if learned and (quantity(learned.unit) != quantity(point.unit) or learned.role != point.acts_as):
            raise InputError(
                f"{point.name}: its profile is for a {learned.role} point in {learned.unit}, "
                f"not a {point.acts_as} point in {point.unit}; commission it again"
            )
        if point.acts_as == "axial" and quantity(point.unit) != "displacement":
            raise InputError(
                f"{point.name}: an axial point reads position in um or mil; {point.unit} is role casing"
            )
        self.machine, self.point, self.shaft = machine, point, machine.shaft_of(point)
        self.learned = learned and learned.in_unit(point.unit)
        self.profile_id = profile_id if learned else None
        self.baselines = self.learned.baselines if self.learned else ()
        self.unit, self.detector, self.gain = point.unit, detector(point.unit), detector_gain(point.unit)
        self.axial = point.acts_as == "axial"
        self.sensor = Sensor(point.acts_as == "casing", quantity(point.unit) == "acceleration")
        self.runout = complex(self.learned.slow_roll) if self.learned and self.learned.slow_roll else None
        self.name = point.name
        self.has_more = bool(point.bearing or self.runout is not None)
        """Whether even a healthy reading takes more than the rotor analyser."""
        self.pairing = pairing_of(machine, point)
        others = [(s, machine.speed_ratio(s, self.shaft)) for s in machine.shafts if s is not self.shaft]
        self.geared_orders = {shaft.name: ratio for shaft, ratio in others if ratio}
        """The speeds of the shafts geared to this one, as its orders."""
        self.free_shafts = [shaft for shaft, ratio in others if not ratio]
        self.excluded = _excluded(machine, point)
        self.no_baseline_basis: Basis = "outside_baseline" if self.baselines else unlearned
        rated_rpm = machine.rated_rpm(self.shaft) or 0.0
        self._running_rpm = rated_rpm or max((baseline.rpm for baseline in self.baselines), default=0.0)
        self._operating_rpm = self.shaft.min_operating_rpm or operating_state.OPERATING * rated_rpm
        base_unit = _BASE_UNITS[quantity(point.unit)]
        self.still_rms = min(
            (operating_state.STILL_SHARE * baseline.rms for baseline in self.baselines),
            default=operating_state.STILL_RMS[quantity(point.unit)] * conversion(base_unit, point.unit),
        )
        self.limits = LevelLimits(machine, point)
        self._plans: dict[tuple[Regime, int, int], Plan] = {}
        # A short cut to the same plans at the speeds of the fullest baseline, where most records are.
        speeds = (
            (self.baselines[0].lowest_rpm, self.baselines[0].highest_rpm) if self.baselines else (0.0, 0.0)
        )
        self._usual: tuple[float, float, dict[int, Plan]] = (*speeds, {})

    def nearest_baseline(self, rpm: float) -> Baseline | None:
        return min(self.baselines, key=lambda baseline: abs(baseline.rpm - rpm), default=None)

    def regime(self, rpm: float, rpm_per_s: float | None = None) -> tuple[Regime, int, float]:
        """The regime, the index of the baseline that holds or -1, and how far outside its speeds this is."""
        band, off_speed = -1, operating_state.BAND_MARGIN
        for index, baseline in enumerate(self.baselines):
            distance = max(baseline.lowest_rpm - rpm, rpm - baseline.highest_rpm, 0.0) / baseline.rpm
            if distance <= off_speed:
                band, off_speed = index, distance
        regime = operating_state.regime(
            rpm,
            rpm_per_s,
            in_baseline=band >= 0,
            running_rpm=self._running_rpm,
            operating_rpm=self._operating_rpm,
        )
        return (regime, band, off_speed) if regime == "steady" and band >= 0 else (regime, -1, 0.0)

    def plan(self, rpm: float, rpm_per_s: float | None, revolutions: int) -> tuple[Plan, float]:
        """The plan for a record, and how far its speed is outside what the baseline saw."""
        lowest_rpm, highest_rpm, usual = self._usual
        if lowest_rpm <= rpm <= highest_rpm and not rpm_per_s and revolutions in usual:
            return usual[revolutions], 0.0
        regime, band, off_speed = self.regime(rpm, rpm_per_s)
        if revolutions > 64:
            revolutions = 1 << (revolutions.bit_length() - 1)  # few plans serve every length
        key = (regime, band, revolutions)
        plan = self._plans.get(key)
        if plan is None:
            plan = self._plans[key] = self._new_plan(*key)
            if band == 0:
                usual[revolutions] = plan
        return plan, off_speed

    def _new_plan(self, regime: Regime, band: int, revolutions: int) -> Plan:
        if self.axial or regime == "slow_roll":
            skipped = () if self.axial else (*_STEADY_FAULTS, "oil_whirl", "oil_whip", "rub")
            note = None if self.axial else "At slow roll a probe reads runout alone."
            return Plan(regime, self.no_baseline_basis, None, None, None, self._possible(skipped), note)
        unjudged: list[FaultType] = []
        notes = []
        if revolutions < SURGE_REVOLUTIONS:
            unjudged += ["surge"] if revolutions >= WHIRL_REVOLUTIONS else ["surge", "oil_whirl", "oil_whip"]
            if self._possible(tuple(unjudged)):
                notes.append(f"{revolutions} revolutions do not resolve the lowest orders.")
        if band >= 0:
            baseline = self.baselines[band]
            row = baseline_row(
                baseline, self.sensor, revolutions, self.runout or 0j, self.geared_orders.values()
            )
            return Plan(
                regime, "baseline", baseline, row, None, self._possible(tuple(unjudged)), _joined(notes)
            )
        fluid_film = not self.sensor.casing or self.machine.bearing_type_of(self.point) in (
            "plain",
            "tilting_pad",
        )
        unjudged += _STEADY_FAULTS if regime == "transient" else ("imbalance", "misalignment", "looseness")
        unjudged += () if fluid_film else ("oil_whirl", "oil_whip", "surge", "rub")
        notes.append(
            "The speed is changing." if regime == "transient" else "There is no baseline at this speed."
        )
        rules = Rules(self.sensor, window_shape(revolutions)[0], fluid_film)
        return Plan(
            regime, self.no_baseline_basis, None, None, rules, self._possible(tuple(unjudged)), _joined(notes)
        )

    def _possible(self, faults: tuple[FaultType, ...]) -> tuple[FaultType, ...]:
        return tuple(fault for fault in dict.fromkeys(faults) if fault not in self.excluded)


_STEADY_FAULTS: tuple[FaultType, ...] = ("imbalance", "misalignment", "looseness", "surge")


def _joined(notes: list[str]) -> str | None:
    return " ".join(notes) or None


def can_surge(machine: Machine, point: Point) -> bool:
    casing = machine.casing_of(point)
    types = {casing.type} if casing else {other.type for other in machine.casings} or {None}
    return bool(types & {"compressor", "fan", None})


def _excluded(machine: Machine, point: Point) -> dict[FaultType, str]:
    excluded: dict[FaultType, str] = {}
    if not can_surge(machine, point):
        excluded["surge"] = "It looks like surge, but only compressors and fans surge."
    if machine.bearing_type_of(point) == "rolling":
        excluded["oil_whirl"] = excluded["oil_whip"] = (
            "It looks like whirl, but a rolling bearing has no oil film."
        )
    return excluded


def pairing_of(machine: Machine, point: Point) -> Pairing | None:
    pair = next((pair for pair in machine.pairs if point.name in (pair.x, pair.y)), None)
    rotation = machine.shaft_of(point).rotation
    if pair is None or rotation is None:
        return None
    x, y = machine.point(pair.x), machine.point(pair.y)
    x_deg, y_deg = x.angle_deg, y.angle_deg
    if x_deg is None:
        x_deg = DEFAULT_ANGLES_DEG[0] if y_deg is None else y_deg - 90
    if y_deg is None:
        y_deg = x_deg + 90
    if quantity(x.unit) != quantity(y.unit) or abs(np.sin(np.radians(y_deg - x_deg))) < 0.25:
        raise InputError(
            f"{x.name} and {y.name} are no pair: they need one quantity, and 15 to 165 degrees between"
        )
    a, b = circle_weights(x_deg, y_deg, clockwise=rotation == "cw")
    if point is x:
        return Pairing(y.name, a, b * conversion(y.unit, x.unit))
    return Pairing(x.name, b, a * conversion(x.unit, y.unit))
