"""Deep surge, at 0.3-3 Hz, is slower than a record: it shows as the rotor swinging from one to the next."""

from collections import deque
from math import inf

from rotorwatch.monitor.history import tuning
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.signals.units import PROBE_V_PER_UM, conversion, quantity
from rotorwatch.verdicts.reading import Evidence, Fault, Reading

_BURST_TOO = ("oil_whirl", "oil_whip", "rub")
"""A level that one of these raises is no burst of surge."""


class Swings:
    """Counts a value's reversals of more than a threshold."""

    __slots__ = ("_ratio", "_rising", "_rpm", "_step", "_turns", "high", "low")

    def __init__(self, step: float = 0.0, ratio: float = 1.0) -> None:
        """The threshold is a step, or a ratio."""
        self._step, self._ratio, self._rpm = step, ratio, 0.0
        self.low, self.high = inf, -inf
        """Since the last move. A value between them is no news."""
        self._rising: bool | None = None
        self._turns: deque[float] = deque(maxlen=tuning.SWINGS)

    def moved(self, value: float) -> float:
        """The size of the swing that this value completes, or 0."""
        low, high = self.low, self.high = min(self.low, value), max(self.high, value)
        if high < low * self._ratio + self._step:
            return 0.0
        rising = value == high
        self.low = self.high = value
        if rising is self._rising:
            return 0.0
        self._rising = rising
        return high - low

    def cycling_hz(self, time_s: float, rpm: float) -> float | None:
        """Note a swing at this time. Returns the frequency once enough of them have come close together."""
        if abs(rpm - self._rpm) > tuning.SURGE_SPEED * rpm:
            self._turns.clear()
        self._rpm = rpm
        self._turns.append(time_s)
        span_s = time_s - self._turns[0]
        return (
            (tuning.SWINGS - 1) / (2 * span_s)
            if len(self._turns) == tuning.SWINGS and 0 < span_s < tuning.SWINGS_WITHIN_S
            else None
        )


class SurgeWatch:
    """Follows a point's position, gap, level and lowest line."""

    def __init__(self, machine: Machine, point: Point) -> None:
        self._fault: Fault | None = None
        self._now_s, self._seen_s = 0.0, -inf
        casing, axial = machine.casing_of(point), point.acts_as == "axial"
        self._known_to_surge = bool(casing and casing.type in ("compressor", "fan"))
        self._level = Swings(ratio=tuning.BURST_RATIO) if self._known_to_surge and not axial else None
        self._bursts, self._bursting = Swings(tuning.BURST_SHARE), False
        self._position = self._gap = None
        if quantity(point.unit) == "displacement":
            swing_um, per_um = (
                tuning.AXIAL_SWING_UM if axial else tuning.RADIAL_SWING_UM,
                conversion("um", point.unit),
            )
            self._position, self._gap = Swings(swing_um * per_um), Swings(swing_um * PROBE_V_PER_UM)
            self._per_volt = per_um / PROBE_V_PER_UM

    def see(self, reading: Reading, time_s: float) -> Fault | None:
        """Gives the surge that is held."""
        self._now_s = time_s
        if self._fault and abs(time_s - self._seen_s) > tuning.SURGE_HOLD_S:
            self._fault = None
        swings, value = self._position, reading.position
        if swings and value is not None and not swings.low <= value <= swings.high:
            self._swung(swings, reading, swings.moved(value), "position")
        swings, value = self._gap, reading.gap_v
        if swings and value is not None and not swings.low <= value <= swings.high:
            self._swung(swings, reading, swings.moved(value) * self._per_volt, "gap")
        swings, faults = self._level, reading.faults
        if swings and not (faults and faults[0].type in _BURST_TOO):
            value = reading.overall.value if reading.overall else 0.0
            if not swings.low <= value <= swings.high and value > 0:
                self._swung(swings, reading, swings.moved(value) and value, "level")
        if self._bursting or (faults and (faults[0].type == "surge" or len(faults) > 1)):
            self._see_bursts(reading)
        return self._fault

    def _see_bursts(self, reading: Reading) -> None:
        line = sum(fault.evidence[0].amplitude for fault in reading.faults if fault.type == "surge")
        if reading.one_x and (line or self._bursting):
            if not self._bursting:
                self._bursts.moved(0.0)
            self._bursting = line > 0
            if share := self._bursts.moved(line / (reading.one_x.amplitude or inf)):
                self._swung(self._bursts, reading, share * reading.one_x.amplitude, "lowest line")

    def _swung(self, swings: Swings, reading: Reading, size: float, what: str) -> None:
        hz = size and swings.cycling_hz(self._now_s, reading.rpm or 0.0)
        # With neither times nor a machine type, swings are as likely to be unrelated records.
        if hz and (reading.measured_at or self._known_to_surge):
            evidence = Evidence("trend", round(60 * hz / (reading.rpm or inf), 4), round(hz, 2), size, None)
            note = f"Deep surge: the {what} swings from record to record."
            self._fault, self._seen_s = (
                Fault.by_rule("surge", tuning.SURGE_GRADE, evidence, note),
                self._now_s,
            )
