"""A point with all that the plant description and its commissioned speeds say about it, worked out once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.monitor.measure import tuning
from rotorwatch.monitor.measure.bands import Phasor, SpeedBand
from rotorwatch.monitor.measure.speed.landmarks import Landmark, landmarks_of
from rotorwatch.monitor.measure.speed.search import HARMONICS, Search
from rotorwatch.plant.rates import BELT_SLIP, Rates, grids_hz
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.signals.orbits import DEFAULT_ANGLES_DEG, circle_weights
from rotorwatch.signals.units import BASE_UNITS, conversion, detector, detector_gain, quantity
from rotorwatch.signals.velocity import TO_VELOCITY

Regime = Literal["stopped", "slow_roll", "transient", "steady"]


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
        bands: Sequence[SpeedBand] = (),
        slow_roll: Phasor | None = None,
        profile_id: str | None = None,
        *,
        mains_hz: int | None = None,
        spectra: Sequence[Sequence[float]] = (),
    ) -> None:
        """`profile_id` is None for a point that no profile holds. `spectra` are its bands' mean orders."""
        self.machine, self.point, self.shaft = machine, point, machine.shaft_of(point)
        self.name, self.unit, self.quantity = point.name, point.unit, quantity(point.unit)
        self.detector, self.gain = detector(point.unit), detector_gain(point.unit)
        self.axial, self.casing = point.acts_as == "axial", point.acts_as == "casing"
        if self.axial and self.quantity != "displacement":
            raise InputError(
                f"{point.name}: an axial point reads position in um or mil; {point.unit} is role casing"
            )
        self.per_um = conversion("um", point.unit) if self.quantity == "displacement" else 0.0
        """A micrometre in its unit, or 0 if that is no length."""
        in_peak = point.assumes_peak or (point.limits and point.limits.detector == "pk")
        self.rack_to_level = self.gain if in_peak else 1.0
        """From what its rack shows to our own detector."""
        self.bands, self.profile_id = bands, profile_id
        self.runout = complex(slow_roll) if slow_roll else None
        self.pairing = pairing_of(machine, point)
        rated_rpm = machine.rated_rpm(self.shaft) or 0.0
        self.running_rpm = rated_rpm or max((band.rpm for band in bands), default=0.0)
        """This and the next are 0 where nothing gives them."""
        self.variable_speed = machine.varies_speed(self.shaft)
        share = tuning.VARIABLE_OPERATING if self.variable_speed else tuning.OPERATING
        self.operating_rpm = machine.least_rpm(self.shaft) or share * rated_rpm
        self.mains_hz, self._spectra = (mains_hz,) if mains_hz else grids_hz(machine), spectra
        self.still_rms = min(
            (tuning.STILL_SHARE * band.rms for band in bands),
            default=tuning.STILL_RMS[self.quantity] * conversion(BASE_UNITS[self.quantity], point.unit),
        )
        self._spans = [
            (index, band.lowest_rpm, band.highest_rpm, band.rpm) for index, band in enumerate(bands)
        ]

    @cached_property
    def rates(self) -> Rates:
        return Rates.at(self.machine, self.point)

    @cached_property
    def landmarks(self) -> list[list[Landmark]]:
        """For each band of speed."""
        return [landmarks_of(mean, TO_VELOCITY[self.quantity]) for mean in self._spectra]

    @cached_property
    def search(self) -> Search:
        orders = self.rates.orders
        beside_supply = [poles * speed for poles, speed in self.rates.motors]
        trust = tuple(
            tuning.SUPPLY_TRUST
            if any(k % each == 0 for each in beside_supply)
            else tuning.KNOWN_TRUST
            if k in orders
            else 1.0
            for k in HARMONICS.tolist()
        )
        search = Search(self.mains_hz, 0.0, None, orders, TO_VELOCITY[self.quantity], self.casing, trust)
        search = replace(
            search,
            mesh=self.rates.meshes[0].order if self.rates.meshes else 0.0,
            slip=BELT_SLIP * bool(self.rates.belts),
        )
        if not self.variable_speed or not (top_rpm := self.running_rpm or self.operating_rpm):
            return replace(search, usual_rpm=self.bands[0].rpm if self.bands else 0.0)
        seen = Counter(mark.order for marks in self.landmarks for mark in marks if mark.order % 1 == 0)
        steady = [
            order for order, bands in seen.items() if 2 * bands > len(self.bands) and order not in orders
        ]
        landmarks = tuple(zip((band.rpm for band in self.bands), self.landmarks, strict=False))
        least_rpm = self.operating_rpm or tuning.VARIABLE_OPERATING * top_rpm
        return replace(search, range_rpm=(least_rpm, top_rpm), orders=(*orders, *steady), landmarks=landmarks)

    def nearest_band(self, rpm: float) -> int | None:
        return min(range(len(self.bands)), key=lambda index: abs(self.bands[index].rpm - rpm), default=None)

    def regime(self, rpm: float, ramping: bool = False) -> tuple[Regime, int | None, float]:
        """Of a turning shaft: the regime, the band that holds, and how far outside its speeds this is."""
        band, off_speed = None, tuning.BAND_MARGIN
        for index, lowest, highest, usual in self._spans:
            beyond = lowest - rpm if rpm < lowest else rpm - highest if rpm > highest else 0.0
            if beyond <= off_speed * usual:
                band, off_speed = index, beyond / usual
        if band is not None and not ramping:
            return "steady", band, off_speed
        if rpm < tuning.SLOW_ROLL * self.running_rpm:
            return "slow_roll", None, 0.0
        return "transient" if ramping or rpm < self.operating_rpm else "steady", None, 0.0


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
